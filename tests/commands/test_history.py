"""Recorded sweeps."""

import csv
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from kit import Unknown, as_json, error_of, snapshot, start, supervise
from runs import plain, two_arms, write


def test_history_never_compares_across_suites(tmp_path):
    history = ("--history", tmp_path / "history.db")
    for name, instances, model in (("one", 2, "m1"), ("one", 2, "m1"), ("two", 2, "m2"), ("three", 3, "m2")):
        out = tmp_path / name if (tmp_path / name).exists() else two_arms(tmp_path / name, instances)
        supervise("round", out, "--record", "--dim", f"model={model}", *history)
    rows = as_json("history", "--arm", "A", *history)
    assert (
        len(rows) == 3 and rows[1]["delta"] == 0 and rows[1]["changed"] == ["model"] and rows[2]["delta"] == Unknown()
    )


def test_a_sweep_of_another_suite_does_not_hide_a_change(tmp_path):
    main, smoke = two_arms(tmp_path / "main", 2), two_arms(tmp_path / "smoke", 1)
    supervise("round", main, "--record", "--dim", "prompt=v1")
    supervise("round", smoke, "--record", "--dim", "prompt=v2")
    for instance in ("shop-0", "shop-1"):
        write(main, {f"runs/{instance}/B/judge.json": {"resolved": True}})
    supervise("round", main, "--record", "--dim", "prompt=v2")
    first, between, last = as_json("history", "--arm", "B")
    assert between["delta"] == Unknown()
    assert between["meanUsdDelta"] == Unknown()
    assert last["delta"] == 1 - first["successRate"] > 0
    assert (last["comparedWith"], last["meanUsdDelta"], last["changed"], last["controlled"]) == (1, 0, ["prompt"], True)
    assert supervise("history", "--arm", "B").stdout.startswith("In sweep 3, B passed 100%, at $")


@pytest.fixture
def out(tmp_path):
    return two_arms(tmp_path / "out", 2)


def test_filters_csv_and_sweeps_as_sources(out):
    for day, prompt in ((1_800_000_000, "old"), (1_900_000_000, "new")):
        supervise("round", out, "--record", "--dim", f"prompt=={prompt}", SOURCE_DATE_EPOCH=day)
    assert [row["sweepId"] for row in as_json("history", "--since", "2029-01-01", "--arm", "B")] == [2]
    assert [row["controlled"] for row in as_json("history", "--dim", "prompt==new")] == [True, True]
    assert as_json("history", "--suite", "zzz") == []
    rows = list(csv.DictReader(supervise("history", "--format", "csv").stdout.splitlines()))
    assert [(row["delta"], row["dimensions.prompt"]) for row in rows[::2]] == [("", "'=old"), ("0.0", "'=new")]
    assert as_json("compare", "history:1")["comparisons"] == as_json("compare", out)["comparisons"]
    assert "no sweep 9" in error_of("compare", "history:9")


def test_writers_at_once(out):
    writers = [start("round", out, "--no-write", "--record", "--dim", f"n={n}") for n in range(4)]
    assert [writer.communicate() and writer.returncode for writer in writers] == [0] * 4
    assert sorted(row["dimensions"]["n"] for row in as_json("history", "--arm", "A")) == list("0123")


KILLED_HALFWAY = """
import os, signal, sqlite3
from supervise.cli import main

connect = sqlite3.connect

def doomed(*args, **options):
    connection = connect(*args, **options)
    connection.execute("pragma cache_size = 1")
    connection.set_trace_callback(lambda sql: sql.lower().startswith("insert") and "cell" in sql and "shop-1" in sql
                                  and "results" not in sql and os.kill(os.getpid(), signal.SIGKILL))
    return connection

sqlite3.connect = doomed
main()
"""


def test_a_writer_killed_halfway_adds_nothing(out):
    supervise("round", out, "--record")
    killed = subprocess.run([sys.executable, "-c", KILLED_HALFWAY, "round", out, "--record", "--dim", "n=2", "--quiet"])
    assert killed.returncode == -signal.SIGKILL and len(as_json("history")) == 2
    supervise("round", out, "--record", "--dim", "n=2")
    assert len(as_json("history")) == 4


@pytest.mark.parametrize(
    "change, said", [("user_version = 2", "newer version"), ("application_id = 0", "not a history")]
)
def test_a_newer_or_foreign_file_is_refused_unchanged(out, home, change, said):
    supervise("round", out, "--record")
    with closing(sqlite3.connect(home / ".supervise/history.db")) as database:
        database.execute(f"pragma {change}")
    before = snapshot(home / ".supervise")
    assert said in error_of("round", out, "--record", "--dim", "n=2") and said in error_of("history")
    assert snapshot(home / ".supervise") == before


def test_status_says_what_is_new_changed_and_gone(out):
    assert "Run `supervise round` first" in error_of("status", out)
    supervise("round", out)
    assert supervise("status", out).stdout.endswith("The rollup is up to date.\n")
    plain(out, cell="runs/shop-9/A")
    write(out, {"runs/shop-0/B/judge.json": {"resolved": True}})
    shutil.rmtree(out / "runs/shop-1/B")
    before, status = snapshot(out), as_json("status", out)
    assert [[run[-8:] for run in status[key]] for key in ("new", "changed", "gone")] == [
        ["shop-9/A"],
        ["shop-0/B"],
        ["shop-1/B"],
    ]
    assert status["rollup"]["resolvedCount"] == 2 and snapshot(out) == before
