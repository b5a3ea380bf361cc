"""Two ways to the same figure agree, and nothing that was written stays behind to contradict a newer result."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from kit import SAMPLE_ROUND, SAMPLE_RUN, as_json, error_of, placeless, supervise
from runs import plain, state, write


@pytest.fixture
def patchy(tmp_path):
    """A pass, a crash with no verdict, a judge's error, and a run with no journal, under two tags."""
    changes = [
        {},
        {"judge.json": None, "@state.json": {**state(0, 100), "status": "running"}},
        {"judge.json": {"resolved": False, "error": "timeout"}},
        {"@journal.jsonl": None},
    ]
    for number, change in enumerate(changes * 2):
        plain(tmp_path / "out", change, cell=f"arm-runs/{'ab'[number % 3 % 2]}/rep-0/runs/shop-{number}/SUP")
    return tmp_path / "out"


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_an_exported_table_compares_as_its_round(patchy, tmp_path, kind):
    supervise("export", patchy, "--to", kind, "-o", tmp_path / "runs")
    names = ("attempts", "graded", "successRate", "meanReward", "meanUsd", "meanWallMs")
    table, whole = (
        {arm: [figures[name] for name in names] for arm, figures in as_json("compare", source)["arms"].items()}
        for source in (tmp_path / "runs", patchy)
    )
    assert table == whole and list(table) == ["a/SUP", "b/SUP"]


def test_a_total_over_some_runs_is_a_floor_to_a_gate(patchy):
    supervise("round", patchy, "--require", "usdTotal >= 0.1")
    for requirement in ("usdTotal <= 1", "wavesMean > 0"):
        assert "of 8 runs" in error_of("round", patchy, "--require", requirement, code=3)


@pytest.mark.parametrize(
    "listed", ["shop-1\nshop-2", "repo;instance_id\nx;shop-1\nx;shop-2", '{"iid": "shop-1"}\n{"iid": "shop-2"}']
)
def test_expected_instances_in_any_form(tmp_path, listed):
    write(tmp_path, {"expected": listed})
    arm = as_json("compare", plain(tmp_path), "--expect", tmp_path / "expected")["arms"]["SUP"]
    assert (arm["attempts"], arm["graded"]) == (2, 1)


def test_other_json_lists_no_instances(tmp_path):
    write(tmp_path, {"expected": '{\n"submitted_ids": ["a"]\n}'})
    assert "is neither a list of ids" in error_of("compare", plain(tmp_path), "--expect", tmp_path / "expected")


def test_status_sees_a_changed_ledger(tmp_path):
    out, ledger = tmp_path / "out", tmp_path / "ledger.jsonl"
    run = plain(out, {"judge.json": None})
    write(tmp_path, {ledger.name: [{"runDir": str(run), "resolved": True}]})
    supervise("round", out, "--ledger", ledger)
    assert as_json("status", out)["changed"] == []
    write(tmp_path, {ledger.name: [{"runDir": str(run), "resolved": False}]})
    assert as_json("status", out)["changed"] == [str(run)]


@pytest.mark.parametrize("command", ["round", "report"])
def test_a_page_that_is_there_is_kept_up_to_date(tmp_path, command):
    run = plain(tmp_path)
    supervise("round", tmp_path, "--html")
    write(run, {"judge.json": {"resolved": False}})
    supervise(command, tmp_path if command == "round" else run)
    assert "Not resolved" in (run / "run-report.html").read_text("utf-8")


def test_a_link_within_an_archive_is_followed(tmp_path):
    run = plain(tmp_path / "out", {"judge.json": None, "../../../verdict.json": {"resolved": False}})
    (run / "judge.json").symlink_to("../../../verdict.json")
    archive = shutil.make_archive(tmp_path / "out", "gztar", tmp_path / "out")
    assert placeless(as_json("round", archive)) == placeless(as_json("round", tmp_path / "out"))


def test_a_column_that_was_added_to_an_export_is_not_lost(tmp_path):
    export = ("export", SAMPLE_RUN, "--to", "sqlite", "-o", tmp_path / "runs.db")
    supervise(*export)
    with closing(sqlite3.connect(tmp_path / "runs.db")) as database:
        database.execute("alter table runs add column remark text")
    assert "has been changed since" in error_of(*export)


def test_one_runs_options_do_not_turn_a_round_into_a_run(tmp_path):
    arguments = ("--ws", SAMPLE_RUN / "ws", "--to", "csv", "-o", tmp_path / "runs.csv")
    assert "is a round" in error_of("export", SAMPLE_ROUND, *arguments, code=2)
