"""`export`, read back with other people's readers."""

import csv
import json
import shutil
import sqlite3
from contextlib import closing
from unittest.mock import ANY

import duckdb
import pytest

import supervise as library

from kit import (
    CLAUDE_SAMPLE,
    FIXTURES,
    SAMPLE_RUN,
    check,
    error_of,
    in_a_process,
    rollout,
    supervise,
    transcript,
    validator,
)
from make_session import make_sessions
from runs import JOURNAL, ROOT, cancel, plain, root, run_with_opencode_workers, spawn, two_arms, write


def exported(source, kind, path, *args):
    supervise("export", source, "--to", kind, "-o", path, *args)
    return path


def rows(source, tmp_path, *args):
    """Each checked against the published schema."""
    found = list(map(json.loads, exported(source, "rollout", tmp_path / "rows.jsonl", *args).read_bytes().splitlines()))
    for row in found:
        validator("rollout").validate(row)
    return found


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


@pytest.mark.parametrize(
    "source, agents",
    [
        (transcript(CLAUDE_SAMPLE), 8),
        (rollout(FIXTURES / "codex/v2-0.177.3"), 8),
        (FIXTURES / "opencode/1.19.5-subagents/opencode.db", 4),
        (FIXTURES / "opencode/2.2.5-subagents/opencode.db", 4),
    ],
    ids=["claude-code", "codex", "opencode-1", "opencode-2"],
)
def test_rollout_rows_carry_their_transcripts(tmp_path, source, agents):
    found = rows(source, tmp_path)
    assert any("reasoning_content" in message for row in found for message in row["messages"])
    assert found == [
        row.model_dump(mode="json") | {"provenance": ANY} for row in library.rollout_rows(library.read(source))
    ]
    assert len(found) == agents and all(r["messages"] and "gap" not in r["provenance"] for r in found)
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


def test_a_loops_worker_carries_its_joined_session(tmp_path):
    found = rows(
        run_with_opencode_workers(tmp_path), tmp_path, "--opencode-db", FIXTURES / "opencode/1.19.5-workers/opencode.db"
    )
    assert [bool(row["messages"]) for row in found] == [False, True, True, True]
    assert sum(row["cost"]["usd"] for row in found) == pytest.approx(0.076475)


def test_an_unreadable_transcript_is_a_gap_row(tmp_path):
    session = transcript(shutil.copytree(CLAUDE_SAMPLE, tmp_path / "copy"))
    worker = min(session.with_suffix("").glob("subagents/*.jsonl"))
    worker.write_bytes(worker.read_bytes().replace(b"\n", b"\n{oops\n", 1))
    (row,) = [row for row in rows(session, tmp_path) if not row["messages"]]
    assert "not JSON at line 2" in row["provenance"]["gap"] and row["cost"]["tokens_in"] is None


def test_every_option_is_settable_and_a_misspelled_one_is_refused(tmp_path):
    run, options = (
        plain(tmp_path),
        ("--split", "holdout", "--suite", "shop", "--set", "seed=7", "--set", "worker_model=m"),
    )
    root_row, worker, *_ = rows(run, tmp_path, *options)
    check(worker["task"], split="holdout", suite="shop", seed=7)
    assert (root_row["policy"]["model"], worker["policy"]["model"]) == (None, "m")
    for wrong in (("--split", "hold-out"), ("--set", "spilt=holdout"), ("--split", "holdout", "--set", "split=dev")):
        supervise("export", run, "--to", "rollout", "-o", tmp_path / "wrong.jsonl", *wrong, code=2)
    assert not (tmp_path / "wrong.jsonl").exists()


def test_a_gated_run_has_no_reward(tmp_path):
    run = plain(tmp_path, {"judge.json": {"resolved": True, "score": 1, "realness": {"gated": True}}})
    check(rows(run, tmp_path)[0]["outcome"], reward=0, realness_gated=True)


@pytest.mark.parametrize("table", ["runs", "workers"])
def test_parquet_in_duckdb_is_the_table_of_to_polars(tmp_path, table, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1800000000")
    out = two_arms(tmp_path / "out", 1)
    write(out / "runs/empty/A", {})
    read = duckdb.read_parquet(str(exported(out, "parquet", tmp_path / "t.parquet", "--table", table)))
    frame = library.to_polars(map(library.report, library.find_runs(out)), table)
    assert (read.columns, read.fetchall()) == (frame.columns, frame.rows())
    assert frame.schema == library.to_polars([], table).schema


def test_sqlite_has_floors_gaps_findings_and_keys(tmp_path):
    run = plain(tmp_path, {"@journal.jsonl": [*JOURNAL[:-1], cancel(2, 90)], "judge.json": {"resolved": False}})
    with closing(sqlite3.connect(exported(run, "sqlite", tmp_path / "runs.db"))) as database:
        assert database.execute("select allInUsd, allInUsdAtLeast from runs").fetchall() == [(None, 0.03)]
        assert database.execute("select code from findings natural join runs").fetchall() == [("false-accept",)]
        assert "patch" in {metric for (metric,) in database.execute("select metric from gaps")}
        for table in ("workers", "findings", "gaps"):
            assert database.execute(f"pragma foreign_key_list({table})").fetchone()[2:5] == ("runs", "runRef", "runRef")


def test_a_database_that_we_did_not_write_is_refused(tmp_path):
    run, path = plain(tmp_path / "out"), tmp_path / "runs.db"
    exported(run, "sqlite", exported(run, "sqlite", path))
    with closing(sqlite3.connect(path)) as database:
        database.execute("create table my_notes (text)")
    before = path.read_bytes()
    assert "did not write" in error_of("export", run, "--to", "sqlite", "-o", path) and path.read_bytes() == before


def test_perfetto_has_steers_and_a_counter(tmp_path):
    events = json.loads(exported(SAMPLE_RUN, "perfetto", tmp_path / "trace.json").read_bytes())["traceEvents"]
    live = [event["args"]["workers"] for event in events if event["ph"] == "C"]
    assert sum(event["ph"] == "i" for event in events) == 4 and (live[0], max(live), live[-1]) == (0, 3, 0)


@pytest.mark.parametrize("hides, category", [([], "unsettled"), (["outcome"], "unknown")])
def test_perfetto_tells_no_end_from_an_unknown_one(tmp_path, hides, category):
    rows = [root(), spawn(0, 1), {"kind": "lost", "id": f"{ROOT}:s0", "hides": hides}]
    trace = exported(plain(tmp_path, {"@journal.jsonl": rows}), "perfetto", tmp_path / "trace.json")
    assert [event["cat"] for event in json.loads(trace.read_bytes())["traceEvents"] if event["ph"] == "X"] == [category]


@pytest.mark.parametrize("kind", ["rollout", "sqlite", "perfetto", "otlp"])
def test_two_processes_write_what_one_does(tmp_path, monkeypatch, kind):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1780000000")
    make_sessions(home := tmp_path / "claude", sessions=16, workers=1, calls=2)
    in_a_process("export", home, "--to", kind, "-o", tmp_path / "two", "--jobs", 2)
    assert exported(home, kind, tmp_path / "one", "--jobs", 1).read_bytes() == (tmp_path / "two").read_bytes()


def test_a_session_has_the_same_rows_alone_and_among_others(tmp_path, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1780000000")
    first = make_sessions(home := tmp_path / "claude", sessions=2, workers=1, calls=3)["transcript"]
    alone = rows(first, tmp_path)
    assert alone[0]["steps"]
    assert rows(home, tmp_path)[: len(alone)] == alone
