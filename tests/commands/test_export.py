"""`export`, read back with other people's readers."""

import csv
import json
import sqlite3

import pytest

from kit import CLAUDE_SAMPLE, supervise, transcript
from runs import ROOT, plain, write


def exported(source, kind, path, *args):
    supervise("export", source, "--to", kind, "-o", path, *args)
    return path


def rows(source, tmp_path):
    return [
        json.loads(line)
        for line in exported(source, "rollout", tmp_path / "rows.jsonl").read_text("utf-8").split("\n")
        if line
    ]


def test_rollout_rows_add_up_to_the_run(tmp_path):
    found = rows(plain(tmp_path, {"judge.json": None}), tmp_path)
    assert [(r["role"], r["parent_rollout_id"], r["outcome"]["reward"]) for r in found] == [
        ("supervisor", None, None),
        ("worker", ROOT, 1),
        ("worker", ROOT, 0),
        ("worker", ROOT, 1),
    ]
    assert sum(r["cost"]["usd"] for r in found) == pytest.approx(0.04)
    assert all(r["schema"] == "tangle.rollout.v1" and r["messages"] == [] and r["provenance"]["gap"] for r in found)


def test_rollout_rows_carry_their_transcripts(tmp_path):
    found = rows(transcript(CLAUDE_SAMPLE), tmp_path)
    assert len(found) == 8 and all(r["messages"] and "gap" not in r["provenance"] for r in found)
    for row in found:
        calls = {call["id"] for message in row["messages"] for call in message.get("tool_calls", [])}
        assert {m["tool_call_id"] for m in row["messages"] if m["role"] == "tool"} <= calls


def test_tables_keep_unknown_apart_from_zero(tmp_path):
    out = tmp_path / "out"
    plain(out, {"result.json": {"iid": "=cmd()"}}, cell="runs/a/SUP")
    write(out / "runs/b/SUP", {})
    with exported(out, "csv", tmp_path / "runs.csv").open(encoding="utf-8-sig", newline="") as file:
        table = list(csv.DictReader(file))
    assert [row["steers"] for row in table] == ["0", ""] and not table[0]["instanceId"].startswith("=")
    db = sqlite3.connect(exported(out, "sqlite", tmp_path / "runs.db"))
    assert db.execute("select count(*), count(steers) from runs").fetchone() == (2, 1)
    assert db.execute("select count(*) from workers").fetchone() == (3,)


def test_perfetto_has_a_slice_per_worker(tmp_path):
    events = json.loads(exported(plain(tmp_path), "perfetto", tmp_path / "trace.json").read_text("utf-8"))[
        "traceEvents"
    ]
    assert {e["name"]: e["dur"] for e in events if e["ph"] == "X" and e["name"].startswith("task-")} == {
        "task-0": 40e6,
        "task-1": 40e6,
        "task-2": 20e6,
    }
