"""pi sessions. The figures are those the model server sent, as each sample's truth.json has them."""

import gzip
import json
import shutil

import pytest
from scanned import said, tools_of, transcript_in, write_rows

from supervise.readers.source import built_in
from supervise.readers.stores.disk import DISK

from damage import damaged_forms, wrong_figures
from kit import FIXTURES, Unknown, as_json, check, codes, error_of, figures, known, report, snapshot

SAMPLE = FIXTURES / "pi/subagents-1.10.0"
SESSION, FORK = sorted(SAMPLE.rglob("*.jsonl"))
(INTERRUPTED,) = (FIXTURES / "pi/interrupted-1.10.0").rglob("*.jsonl")
USAGE = {"input": 100, "output": 10, "cacheRead": 20, "cacheWrite": 3, "cost": {"total": 0.5}}


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def saved(folder, rows):
    (path := folder / SESSION.name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def later(kind, key="new", **fields):
    return {"type": kind, "id": key, "parentId": None, "timestamp": "2026-12-25T16:27:00.000Z", **fields}


def first_worker(rows):
    return rows[6]["message"]["details"]["results"][0]


def chat(path, agent):
    return next(built_in("pi").transcripts(DISK, str(path), [agent])).messages


@pytest.mark.parametrize("path", [SESSION, FORK, INTERRUPTED], ids=["resumed", "fork", "interrupted"])
def test_each_sample_against_its_truth(path):
    files = json.loads((path.parents[2] / "truth.json").read_text())["recoverable_from_files"]
    truth, result = files["/".join(path.parts[-3:])], report(path)
    assert (result["harness"], result["outcome"]["supStatus"]) == ("pi", truth["supStatus"])
    for role in ("brain", "workers"):
        counts = {key: Unknown(n["at_least"]) if isinstance(n, dict) else n for key, n in truth[role].items()}
        check(result["economics"][role], **counts)


def test_the_tree():
    result = report(SESSION)
    check(result["orchestration"], workersSpawned=4, maxConcurrency=2, steers=0, followUps=0)
    check(result["decision"], settledByStatus={"done": 3, "down": 1})
    check(result["economics"], totalUsd=0.02704, allInUsd=0.02704)
    (alpha,) = (row for row in result["economics"]["perWorker"] if row["workerId"] == "call_0_001_0:0")
    check(alpha, tokensIn=4901, toolCalls=2, toolErrors=1, filesChanged=["notes.md"], model="demo-large")


@pytest.mark.parametrize("form, workers", [("tasks", 3), ("chain", 2)])
def test_a_call_with_no_result_stands_for_its_workers(tmp_path, form, workers):
    rows = rows_of(INTERRUPTED)
    call = rows[-1]["message"]["content"][0]
    call["arguments"] = {form: [call["arguments"]] * 2}
    result = report(saved(tmp_path, rows))
    assert result["orchestration"]["workersSpawned"] == workers and "never-settled" in codes(result)


def test_an_abort_cancels_the_workers_of_the_failed_call(tmp_path):
    failed = {"role": "toolResult", "toolCallId": "call_0_005_0", "toolName": "subagent", "isError": True}
    aborted = {"role": "assistant", "stopReason": "aborted"}
    ending = [later("message", "a", message=failed), later("message", "b", message=aborted)]
    result = report(saved(tmp_path, rows_of(INTERRUPTED) + ending))
    assert result["decision"]["settledByStatus"] == {"done": 1, "cancelled": 1}
    assert result["economics"]["workers"]["tokensIn"] == Unknown(4353)


@pytest.mark.parametrize(
    "reason, status", [("length", "completed"), ("error", "failed"), ("aborted", "cancelled"), ("toolUse", "running")]
)
def test_the_last_message_gives_the_status(tmp_path, reason, status):
    rows = rows_of(SESSION)
    rows[-1]["message"]["stopReason"] = reason
    result = report(saved(tmp_path, rows))
    assert result["outcome"]["supStatus"] == status
    assert known(result["economics"]["brainTruncations"]) == (reason == "length")


@pytest.mark.parametrize("kind", ["usage", "compaction", "branch_summary", "message"])
def test_calls_that_are_no_replies_are_the_roots(tmp_path, kind):
    fields = {"message": {"role": "toolResult", "usage": USAGE}} if kind == "message" else {"usage": USAGE}
    rows = rows_of(SESSION)
    rows.insert(-1, later(kind, **fields))
    spent = report(saved(tmp_path, rows))["economics"]
    assert (spent["brain"]["tokensIn"], spent["totalUsd"]) == (13912 + 123, 0.52704)


@pytest.mark.parametrize("line", [later("compaction"), later("novel", usage=USAGE), later("label", parentId="gone")])
def test_signs_of_unrecorded_spend_make_floors(tmp_path, line):
    assert report(saved(tmp_path, [*rows_of(SESSION), line]))["economics"]["brain"]["tokensIn"] == Unknown(13912)


def test_a_newer_format_gives_floors(tmp_path):
    rows = rows_of(SESSION)
    rows[0]["version"] = 4
    assert report(saved(tmp_path, rows))["economics"]["allInUsd"] == Unknown(0.02704, "version 4")


def test_no_dollars_beside_tokens_is_unpriced(tmp_path):
    rows = rows_of(SESSION)
    rows[-1]["message"]["usage"]["cost"]["total"] = 0
    assert report(saved(tmp_path, rows))["economics"]["allInUsd"] == Unknown(0.02426)


def test_a_worker_with_only_its_sum(tmp_path):
    rows = rows_of(SESSION)
    del first_worker(rows)["messages"]
    assert report(saved(tmp_path, rows))["economics"]["workers"]["tokensIn"] == 15855


def test_a_workers_own_workers(tmp_path):
    rows = rows_of(SESSION)
    first_worker(rows)["messages"][1:1] = [rows[7]["message"], rows[8]["message"]]
    path = saved(tmp_path, rows)
    check(report(path)["orchestration"], workersSpawned=5, delegationDepth=2)
    assert "[[gamma]]" in chat(path, "call_0_001_0:0/call_0_007_0:0")[0].said.text


def test_transcripts():
    assert [turn.kind for turn in chat(SESSION, "call_0_001_0:1")] == ["prompt", "reply", "tool", "reply"]
    assert [turn.said.text for turn in chat(FORK, "")] == ["Answer differently.", "A different answer."]


@pytest.mark.parametrize("variable, inside", [("PI_CODING_AGENT_DIR", ""), ("PI_CODING_AGENT_SESSION_DIR", "sessions")])
def test_sessions_are_listed_and_found_by_id(tmp_path, variable, inside):
    folder = shutil.copytree(SAMPLE, tmp_path / "agent")
    saved(folder / SESSION.parent.relative_to(SAMPLE), [*rows_of(SESSION), later("session_info", name="Named")])
    before, env = snapshot(folder), {variable: folder / inside}
    assert [row["title"] for row in as_json("sessions", **env)] == ["Answer differently.", "Named"]
    assert as_json("report", "01a2ae06-968b", **env)["orchestration"]["workersSpawned"] == 4
    assert snapshot(folder) == before


def test_a_round_counts_a_copied_session_once(tmp_path):
    saved(tmp_path, rows_of(SESSION)[:7])
    (tmp_path / "copy.jsonl.gz").write_bytes(gzip.compress(SESSION.read_bytes()))
    assert [cell["workers"] for cell in as_json("round", tmp_path, "--no-write")["perCell"]] == [4]


def test_files_that_hold_no_session(tmp_path):
    assert "--mode json" in error_of("report", saved(tmp_path, [rows_of(SESSION)[0], {"type": "agent_start"}]))
    assert "no line of a pi session" in error_of("report", saved(tmp_path, []))


@pytest.mark.parametrize("sample", [SESSION, FORK], ids=["resumed", "fork"])
def test_damage_leaves_true_figures_or_floors(tmp_path, sample):
    whole, data, path, wrong = report(sample), sample.read_bytes(), tmp_path / sample.name, {}
    last = len(data.splitlines())
    # The end of a file cannot be told from that of a session that is still being written.
    unseen = ("absent", "cut", f"line {last} deleted", f"line {last} garbled")
    for name, form in damaged_forms(data, seed=1, each=last):
        if not name.startswith(unseen):
            path.write_bytes(form)
            result = report(path)
            wrong[name] = wrong_figures(whole, result)
            assert figures(result) == figures(whole) or not name.endswith(("twice", "repeated"))
    assert len(wrong) > 50 and not {name: found for name, found in wrong.items() if found}


def test_a_message_in_a_line_of_unknown_type_leaves_true_figures_or_floors(tmp_path):
    whole, rows = report(SESSION), rows_of(SESSION)
    for index in (index for index, row in enumerate(rows) if row["type"] == "message"):
        changed = [*rows[:index], {**rows[index], "type": "novel"}, *rows[index + 1 :]]
        assert not wrong_figures(whole, report(saved(tmp_path, changed))), index


def test_a_torn_result_may_list_more_workers_than_its_call(tmp_path):
    rows = rows_of(SESSION)[:7]
    call = next(block for block in rows[5]["message"]["content"] if block["type"] == "toolCall")
    call["arguments"] = {"chain": call["arguments"]["tasks"]}
    path = saved(tmp_path, rows)
    path.write_bytes(path.read_bytes()[:-50])
    assert report(path)["orchestration"]["workersSpawned"] == Unknown(1, "cut off")


def test_a_pi_worker_is_the_sender_of_its_calls_result():
    call = next(row for row in tools_of("pi", SESSION) if row.sender)
    assert call.sender == f"{call.id}:0"
    assert "[[alpha]]" in said(transcript_in("pi", SESSION, call.sender), "prompt")[0]


def test_pis_pictures_summaries_and_refusals(tmp_path):
    picture = {"type": "image", "mimeType": "image/png", "data": "AAAA"}
    refused = {"role": "assistant", "content": [], "stopReason": "error", "errorMessage": "429 Slow down."}
    path = write_rows(
        tmp_path / "session.jsonl",
        json.loads(SESSION.read_text().partition("\n")[0]),
        {"type": "message", "message": {"role": "user", "content": [{"type": "text", "text": "Look."}, picture]}},
        {"type": "message", "message": refused},
        {"type": "custom_message", "content": "A worker has finished."},
        {"type": "compaction", "summary": "So far."},
    )
    assert [(one.kind, one.said.text, one.is_step) for one in transcript_in("pi", path).messages] == [
        ("prompt", "Look.\n\n[image/png, 3 bytes]", False),
        ("reply", "429 Slow down.", False),
        ("system", "A worker has finished.", False),
        ("compaction", "So far.", True),
    ]
