"""Forks, rewinds, exits and other lines that no Copilot CLI sample has."""

import json
from datetime import UTC, datetime

import pytest
from scanned import said, tools_of, transcript_in

from supervise.readers.source import built_in
from supervise.readers.stores.disk import DISK

from kit import Unknown, as_json, check, codes, report

DAY = 86_400


def event(second, kind, **data):
    at = datetime.fromtimestamp(1_790_000_000 + second, UTC).isoformat()
    return {"type": kind, "data": data, "id": f"{kind}-{second}", "timestamp": at}


def start(second=0, session="one"):
    return event(second, "session.start", sessionId=session)


def turn(second, output, recorded_input=None, tool=None):
    usage = {"model": "gpt-4o", "inputTokens": recorded_input, "outputTokens": output}
    requests = [{"toolCallId": "call", "name": tool}] if tool else []
    return [
        event(second, "user.message", content=f"Prompt {second}"),
        *([event(second + 1, "session.usage_record", usage=usage)] if recorded_input else []),
        event(
            second + 1, "assistant.message", model="gpt-4o", content="So.", outputTokens=output, toolRequests=requests
        ),
    ]


def checkpoint(second, usd):
    return event(second, "session.usage_checkpoint", totalNanoAiu=usd * 1e11)


def shutdown(second, calls, sent, output, usd=0):
    metrics = {"requests": {"count": calls}, "usage": {"inputTokens": sent, "outputTokens": output}}
    return event(second, "session.shutdown", totalNanoAiu=usd * 1e11, modelMetrics={"gpt-4o": metrics})


def saved(folder, *rows):
    (folder / "events.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder / "events.jsonl"


NOTICE = event(100, "session.info", infoType="fork", message="Forked from one as two.")


@pytest.mark.parametrize(("started", "notice"), [(100, [NOTICE]), (0, [NOTICE]), (100, [])])
def test_a_fork_has_only_its_own_calls(tmp_path, started, notice):
    copied = [*turn(1, 10, 1000), checkpoint(3, 0.25)]
    path = saved(tmp_path, start(started), *copied, *notice, *turn(110, 20, 2000), shutdown(120, 2, 3000, 30, 0.75))
    result = report(path)
    check(result["economics"]["brain"], tokensIn=2000, tokensOut=20)
    assert result["economics"]["allInUsd"] == 0.5
    assert result["title"] == "Prompt 110"
    assert len(next(built_in("copilot-cli").transcripts(DISK, str(path), [""])).messages) == 2


def test_a_fork_takes_its_parents_exit_off_its_totals(tmp_path):
    copied = [*turn(1, 10), shutdown(5, 1, 1000, 10)]
    path = saved(tmp_path, start(100), *copied, NOTICE, *turn(110, 20), shutdown(120, 2, 3000, 30))
    check(report(path)["economics"]["brain"], tokensIn=2000, tokensOut=20)


def test_a_forks_input_is_unknown_if_only_a_total_with_its_parents_has_it(tmp_path):
    path = saved(tmp_path, start(100), *turn(1, 10), NOTICE, *turn(110, 20), shutdown(120, 2, 3000, 30, 0.75))
    economics = report(path)["economics"]
    check(economics["brain"], tokensIn=Unknown(), tokensOut=20)
    assert economics["allInUsd"] == Unknown(0.0002)


def test_the_parent_of_a_fork_keeps_its_calls(tmp_path):
    notice = event(9, "session.info", infoType="fork", message="Forked this session into two.")
    assert report(saved(tmp_path, start(), *turn(1, 10, 1000), notice))["economics"]["brain"]["tokensIn"] == 1000


@pytest.mark.parametrize("recorded", [None, 2000])
def test_a_rewind_leaves_floors(tmp_path, recorded):
    rewind = event(9, "session.info", infoType="rewind")
    economics = report(saved(tmp_path, start(), rewind, *turn(10, 20, recorded), shutdown(20, 1, 2000, 20, 0.5)))[
        "economics"
    ]
    assert economics["brain"]["tokensIn"] == Unknown(2000, "rewind")
    assert economics["allInUsd"] == Unknown(0.5, "rewind")


def test_each_exit_dates_what_it_added(tmp_path):
    later = [event(DAY, "session.resume"), *turn(DAY + 1, 20), shutdown(DAY + 5, 2, 3000, 30)]
    path = saved(tmp_path, start(), *turn(1, 10), shutdown(5, 1, 1000, 10), *later)
    assert [row["tokensIn"] for row in as_json("usage", path, "--timezone", "UTC")["rows"]] == [1000, 2000]


@pytest.mark.parametrize(
    ("rows", "usd"),
    [
        ([*turn(1, 10), checkpoint(3, 0.5)], Unknown(0.5)),
        ([*turn(1, 10, 1000), checkpoint(3, 0.5)], 0.5),
        ([*turn(1, 10, 1000), checkpoint(3, 0.5), *turn(5, 10, 1000)], 0.0052),
        ([*turn(1, 10), shutdown(3, 1, 1000, 10, 0.5), *turn(5, 10), checkpoint(7, 0.75)], Unknown(0.75)),
    ],
)
def test_the_charge_at_a_checkpoint(tmp_path, rows, usd):
    assert report(saved(tmp_path, start(), *rows))["economics"]["allInUsd"] == usd


@pytest.mark.parametrize(("success", "status"), [(True, "completed"), (False, "running")])
def test_autopilot_ends_with_task_complete(tmp_path, success, status):
    end = event(3, "session.task_complete", summary="Done.", success=success)
    path = saved(tmp_path, start(), *turn(1, 10, 1000, "task_complete"), end)
    assert report(path)["outcome"]["supStatus"] == status


BEGUN = event(2, "tool.execution_start", toolCallId="call", toolName="bash")
RESULT = event(10, "tool.execution_complete", toolCallId="call", success=False)


@pytest.mark.parametrize(
    "rows",
    [
        [*turn(1, 10, 1000), event(9, "tool.user_requested", toolCallId="call"), RESULT],
        [*turn(1, 10, 1000, "bash"), BEGUN, event(9, "session.resume"), RESULT, event(10, "abort")],
    ],
    ids=["the user's command", "killed in a tool"],
)
def test_a_result_that_shows_no_lost_line(tmp_path, rows):
    result = report(saved(tmp_path, start(), *rows, *turn(20, 20, 2000)))
    assert result["orchestration"]["workersSpawned"] == 0
    assert result["economics"]["brain"]["tokensIn"] == 3000


def test_an_unknown_line_is_free_only_if_it_has_no_usage(tmp_path):
    rows = [start(), *turn(1, 10, 1000), event(3, "external_tool.requested")]
    assert "unknown-lines" not in codes(report(saved(tmp_path, *rows)))
    advice = event(4, "advisor.reply", usage={"inputTokens": 5})
    assert report(saved(tmp_path, *rows, advice))["economics"]["brain"]["tokensIn"] == Unknown(1000)


def ran(second, name, arguments, **result):
    return [
        event(second, "tool.execution_start", toolCallId=f"c{second}", toolName=name, arguments=arguments),
        event(second + 1, "tool.execution_complete", toolCallId=f"c{second}", success=True, result=result),
    ]


def test_a_system_prompt_that_is_written_again_is_there_once(tmp_path):
    rules = [event(second, "system.message", content="Be brief.") for second in (1, 9)]
    path = saved(tmp_path, start(), rules[0], *turn(2, 10), rules[1], *turn(10, 10))
    assert said(transcript_in("copilot-cli", path), "system") == ["Be brief."]


def test_a_refused_request_is_shown(tmp_path):
    path = saved(tmp_path, start(), *turn(1, 10), event(5, "session.error", message="400 Refused."))
    last = transcript_in("copilot-cli", path).messages[-1]
    assert (last.kind, last.said.text, last.status, last.is_step) == ("reply", "400 Refused.", "error", False)


def test_a_picture_is_named_and_not_sized(tmp_path):
    picture = {"type": "image", "mimeType": "image/png", "data": "AAAAAA=="}
    path = saved(tmp_path, start(), *turn(1, 10), *ran(3, "view", {}, content="Seen.", binaryResultsForLlm=[picture]))
    assert said(transcript_in("copilot-cli", path), "tool") == ["Seen.\n\n[image/png, 4 bytes]"]
    assert tools_of("copilot-cli", path)[0].chars is None


def test_waits_say_what_they_found(tmp_path):
    rows = [
        *ran(3, "read_bash", {"shellId": "0"}, content="building"),
        *ran(5, "read_bash", {"shellId": "0"}, content="built\n<shellId: 0 completed with exit code 0>"),
        event(7, "subagent.started") | {"agentId": "w"},
        *ran(8, "read_agent", {"agent_id": "w"}, content="Running."),
        event(10, "subagent.completed") | {"agentId": "w"},
        *ran(11, "read_agent", {"agent_id": "w"}, content="All done."),
    ]
    tools = tools_of("copilot-cli", saved(tmp_path, start(), *turn(1, 10), *rows))
    assert [row.wait for row in tools] == ["pending", "over", "pending", "over"]
    assert [row.sender for row in tools] == [None, None, None, "w"]
