"""pi workers that have session files of their own."""

import json

import pytest

from kit import Unknown, as_json, check, report, supervise

SCOUT = {"agent": "scout", "task": "Look."}


def line(second, role, **fields):
    message = {"role": role, "content": [{"type": "text", "text": "So."}], **fields}
    return {"type": "message", "id": str(second), "timestamp": f"2026-07-01T00:00:{second:02}Z", "message": message}


def reply(second, usd, role="assistant", **fields):
    usage = {"input": 1000, "output": 10, "cost": {"total": usd}}
    return line(second, role, **{"usage": usage, "model": "gpt-4o", "stopReason": "stop", **fields})


def saved(path, key, *rows, **fields):
    header = {"type": "session", "version": 3, "id": key, "timestamp": rows[0]["timestamp"], **fields}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in (header, *rows)))
    return path


def delegating(path, key, **details):
    call = {"type": "toolCall", "id": "call", "name": "subagent", "arguments": SCOUT}
    result = line(8, "toolResult", toolCallId="call", toolName="subagent", details=details)
    asks = reply(2, 0.25, content=[call], stopReason="toolUse")
    return saved(path, key, line(1, "user"), asks, result, reply(9, 0.25))


def scout(folder):
    return saved(folder / "ab12/run-0/session.jsonl", "scout", line(3, "user"), reply(4, 2))


def summed(output=10, **fields):
    return {**SCOUT, "usage": {"input": 1000, "output": output, "cost": 2}, **fields}


@pytest.mark.parametrize(
    "details",
    [
        {"results": [summed(sessionFile="C:\\moved\\lead\\ab12\\run-0\\session.jsonl")]},
        {"results": [summed()], "runId": "ab12"},
        {"results": [summed(messages=[reply(4, 2)["message"]])]},
        {"results": [], "asyncId": "ab12"},
    ],
)
def test_a_worker_with_a_file_counts_once(tmp_path, details):
    scout(tmp_path / "lead")
    result = report(delegating(tmp_path / "lead.jsonl", "lead", **details))
    assert result["orchestration"]["workersSpawned"] == 1
    check(result["economics"]["workers"], tokensIn=1000, allInUsd=2)
    check(as_json("usage", tmp_path)["total"], sessions=1, allInUsd=2.5)


def test_a_worker_that_was_forked_beside_its_parent_counts_once(tmp_path):
    name = "2026-07-01T00-00-03-000Z_scout.jsonl"
    saved(tmp_path / name, "scout", line(3, "user"), reply(4, 2), parentSession="/moved/lead.jsonl")
    delegating(tmp_path / "lead.jsonl", "lead", results=[summed(sessionFile=f"/moved/{name}")])
    check(as_json("usage", tmp_path)["total"], sessions=1, allInUsd=2.5)


def test_a_worker_whose_file_lies_elsewhere_counts_once(tmp_path):
    delegating(tmp_path / "lead.jsonl", "lead", results=[summed(sessionFile=str(scout(tmp_path / "workers")))])
    check(as_json("usage", tmp_path)["total"], sessions=1, allInUsd=2.5)


def test_a_workers_own_worker(tmp_path):
    delegating(tmp_path / "lead/cd34/run-0/session.jsonl", "middle", results=[summed()])
    scout(tmp_path / "lead/cd34/run-0/session")
    lead = delegating(tmp_path / "lead.jsonl", "lead", results=[], asyncId="cd34")
    check(report(lead)["orchestration"], workersSpawned=2, delegationDepth=2)
    check(as_json("usage", tmp_path)["total"], sessions=1, allInUsd=3)
    supervise("export", lead, "--to", "rollout", "-o", tmp_path / "rows")
    assert [bool(json.loads(row)["messages"]) for row in (tmp_path / "rows").read_text().splitlines()] == [True] * 3


def test_a_background_worker_with_no_file_is_not_free(tmp_path):
    result = report(delegating(tmp_path / "lead.jsonl", "lead", results=[], asyncId="ab12"))
    assert result["economics"]["allInUsd"] == Unknown(0.5)
    assert result["orchestration"]["workersSpawned"] == Unknown(1)


def test_a_file_with_less_than_the_parent_was_told_gives_a_floor(tmp_path):
    scout(tmp_path / "lead")
    lead = delegating(tmp_path / "lead.jsonl", "lead", results=[summed(output=20)])
    assert report(lead)["economics"]["allInUsd"] == Unknown(2.5)


def test_a_message_of_unknown_role_is_not_free(tmp_path):
    path = saved(tmp_path / "lead.jsonl", "lead", line(1, "user"), reply(2, 0.25), reply(3, 1, "advisor"))
    assert report(path)["economics"]["allInUsd"] == Unknown(0.25)
