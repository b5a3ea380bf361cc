"""Zeroed counts, empty replies and lines of unknown type never read as a run that ended for free."""

import json

import pytest

from kit import FIXTURES, Unknown, as_json, check, codes, report

AT = "2026-07-01T00:00:00Z"
SESSION = "5e551011-0000-4000-8000-000000000001"


def saved(path, *rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def brain(path):
    return report(path)["economics"]["brain"]


def stream_rows(name="stream"):
    lines = (FIXTURES / f"claude-stream/stream-2.1.358/{name}.jsonl").read_text().splitlines()
    return list(map(json.loads, lines))


def test_a_crashed_claude_result(tmp_path):
    rows = stream_rows()
    crash = {"type": "result", "subtype": "error_during_execution", "is_error": False, "total_cost_usd": 0}
    crash |= {"session_id": rows[0]["session_id"], "modelUsage": {}}
    alone = report(saved(tmp_path / "a.jsonl", crash))
    assert alone["economics"]["allInUsd"] == Unknown(saying="crash")
    assert alone["outcome"]["supStatus"] == "failed"
    after = report(saved(tmp_path / "b.jsonl", *rows, crash))
    assert after["economics"]["allInUsd"] == Unknown(rows[-1]["total_cost_usd"], "crash")


def test_a_claude_streams_other_messages(tmp_path):
    rows = stream_rows()
    goal = {"type": "active_goal", "session_id": rows[0]["session_id"]}
    assert "unknown-lines" not in codes(report(saved(tmp_path / "a.jsonl", *rows, goal)))
    advice = goal | {"type": "advice", "usage": {"input_tokens": 5}}
    usd = report(saved(tmp_path / "a.jsonl", *rows, advice))["economics"]["allInUsd"]
    assert usd == Unknown(rows[-1]["total_cost_usd"])


def test_a_lone_result_after_a_resume_stands_for_the_one_before(tmp_path):
    for name in ("stream", "resume"):
        last = stream_rows(name)[-1]
        del last["model_usage_since_last_result"]
        saved(tmp_path / f"{name}.json", last)
    check(as_json("usage", tmp_path)["total"], sessions=1, allInUsd=pytest.approx(last["total_cost_usd"], abs=1e-6))


@pytest.mark.parametrize(("totals", "floor"), [([0], None), ([0, 900], 900), ([900, 900], 900)])
def test_a_codex_stream_with_a_turn_of_zeros(tmp_path, totals, floor):
    rows = [{"type": "thread.started", "thread_id": SESSION}]
    for total in totals:
        usage = {"input_tokens": total, "output_tokens": total // 10}
        rows += [{"type": "turn.started"}, {"type": "turn.completed", "usage": usage}]
    assert brain(saved(tmp_path / "stream.jsonl", *rows))["tokensIn"] == Unknown(floor)


def codex(kind, **payload):
    return {"type": kind, "timestamp": AT, "payload": payload}


def counted(total, last):
    usages = [{"input_tokens": count, "output_tokens": count // 10} for count in (total, last)]
    return codex("event_msg", type="token_count", info={"total_token_usage": usages[0], "last_token_usage": usages[1]})


def rollout(folder, *rows):
    answer = codex("response_item", type="message", role="assistant", content=[{"text": "Done."}])
    opening = [codex("session_meta", id=SESSION, timestamp=AT), codex("event_msg", type="task_started")]
    end = codex("event_msg", type="task_complete", last_agent_message="Done.")
    return saved(folder / "renamed.jsonl", *opening, *rows, answer, counted(900, 900), end)


CALL = codex("response_item", type="function_call", name="shell", call_id="c")
OUTPUT = codex("response_item", type="function_call_output", call_id="c", output="ok")
ZEROS = {"input_tokens": 0, "output_tokens": 0}


@pytest.mark.parametrize(
    ("rows", "tokens"),
    [
        ([], 900),
        ([CALL, counted(0, 0), OUTPUT], Unknown(900, "zeros")),
        ([CALL, codex("token_usage_record", usage=ZEROS), OUTPUT], Unknown(saying="zeros")),
        ([codex("advice", usage={"input_tokens": 5})], Unknown(900, "unknown type")),
    ],
)
def test_a_codex_rollout(tmp_path, rows, tokens):
    assert brain(rollout(tmp_path, *rows))["tokensIn"] == tokens


def claude(kind, key, parent=None):
    message = {"id": key, "model": "claude-sonnet-4-6", "content": "So.", "stop_reason": "end_turn"}
    message |= {} if kind == "user" else {"usage": {"input_tokens": 900, "output_tokens": 9}}
    return {"type": kind, "uuid": key, "parentUuid": parent, "sessionId": SESSION, "timestamp": AT, "message": message}


TURN = [claude("user", "u"), claude("assistant", "a", "u")]


def test_a_claude_code_line_of_unknown_type(tmp_path):
    assert brain(saved(tmp_path / "s.jsonl", *TURN, claude("advice", "b", "a")))["tokensIn"] == Unknown(900)


@pytest.mark.parametrize(("parent", "tokens"), [("cu", 1800), ("lost", Unknown(1800, "is missing"))])
def test_a_compactions_prompt_follows_a_line_of_the_session(tmp_path, parent, tokens):
    rows = claude("user", "cu", "a"), claude("assistant", "ca", parent)
    saved(tmp_path / "s/subagents/agent-acompact-1.jsonl", *rows)
    assert brain(saved(tmp_path / "s.jsonl", *TURN))["tokensIn"] == tokens


@pytest.mark.parametrize(
    "write",
    [
        lambda home: saved(home / f".claude/projects/p/{SESSION}/subagents/agent-a1.jsonl", *TURN),
        lambda home: saved(home / ".claude/projects/p/agent-a1.jsonl", *TURN),
        lambda home: saved(home / ".claude/projects/p/renamed.jsonl", *TURN),
        lambda home: rollout(home / ".codex/sessions"),
        lambda home: gemini(home / ".cache", typed("Go."), answered("Done.")),
    ],
)
def test_every_listed_id_can_be_reported(tmp_path, write):
    write(tmp_path)
    assert [row["sessionId"] for row in as_json("sessions", HOME=tmp_path)] == [SESSION]
    assert report(SESSION[:8], HOME=tmp_path)["supervisorId"] == SESSION


def typed(text):
    return {"type": "user", "content": [{"text": text}]}


def answered(text, **counts):
    return {
        "type": "gemini",
        "content": text,
        "model": "gemini-2.5-flash",
        "tokens": {"input": 900, "output": 9} | counts,
    }


def gemini(home, *messages):
    header = {"sessionId": SESSION, "projectHash": "ab" * 32, "startTime": AT, "kind": "main"}
    rows = [{"id": str(index), "timestamp": AT, **message} for index, message in enumerate(messages)]
    return saved(home / ".gemini/tmp/shop/chats/session-2026-07-01T00-00-5e551011.jsonl", header, *rows)


def test_a_gemini_reply_with_no_text_is_no_end(tmp_path):
    assert report(gemini(tmp_path, typed("Go."), answered("")))["outcome"]["supStatus"] == "running"


def test_a_shell_command_in_gemini_is_no_prompt(tmp_path):
    shell = typed("I ran the following shell command:\n```sh\nls\n```")
    result = report(gemini(tmp_path, shell, typed("Go."), answered("Done."), shell))
    assert result["outcome"]["supStatus"] == "completed"
    assert result["title"] == "Go."
    assert result["economics"]["brain"]["tokensIn"] == 900


@pytest.mark.parametrize(("total", "output"), [(914, 14), (909, 9)])
def test_geminis_total_shows_where_the_thoughts_lie(tmp_path, total, output):
    assert brain(gemini(tmp_path, typed("Go."), answered("Done.", thoughts=5, total=total)))["tokensOut"] == output
