"""`round`: discovery, the rollup and saved results."""

import pytest

from kit import Unknown, as_json, check, supervise
from runs import plain, write


@pytest.fixture
def mixed(tmp_path):
    plain(tmp_path, cell="rep-0/runs/a/SUP")
    plain(tmp_path, {"judge.json": {"resolved": None}}, cell="rep-1/runs/a/SUP")
    write(tmp_path / "rep-0/runs/b/SUP", {})
    write(tmp_path, {"rep-0/runs/a/SUP/ws/runs/x/y/result.json": {}, "node_modules/runs/x/y/result.json": {}})
    return tmp_path


def test_the_rollup_says_what_it_covers(mixed):
    rollup = as_json("round", mixed)
    check(
        rollup,
        schema="tangle.supervisor-run-rollup@1",
        cells=3,
        steersTotal=0,
        cellsWithUnavailableSteers=1,
        wavesMean=2,
        usdTotal=0.08,
        resolvedCount=1,
        allInUsdTotal=Unknown(0.08),
    )
    check(rollup["coverage"], wavesMean=2, usdTotal=2, resolvedCount=1)
    assert [(c["instanceId"], c["rep"]) for c in rollup["perCell"]] == [("a", 0), ("b", 0), ("a", 1)]
    assert "2 of 3" in (mixed / "run-report-round.md").read_text("utf-8")


def test_nothing_measured_is_not_a_zero_total(tmp_path):
    write(tmp_path / "runs/a/SUP", {"judge.json": {"resolved": None}})
    check(as_json("round", tmp_path), cells=1, steersTotal=Unknown(), usdTotal=Unknown(), resolvedCount=Unknown())


def test_a_folder_without_runs_is_an_error(tmp_path):
    supervise("round", write(tmp_path / "out", {"notes.txt": "x"}), code=1)


def test_runs_never_share_a_report_name(tmp_path):
    for cell in ("monday/runs/a/SUP", "tuesday/runs/a/SUP", "monday/runs/a b/SUP", "monday/runs/a_b/SUP"):
        plain(tmp_path / "out", cell=cell)
    supervise("round", tmp_path / "out", "--report-dir", tmp_path / "reports")
    assert len([p for p in (tmp_path / "reports").glob("*.md") if p.name != "run-report-round.md"]) == 4


def test_a_second_round_sees_a_late_verdict(mixed):
    assert as_json("round", mixed)["resolvedCount"] == 1
    write(mixed / "rep-1/runs/a/SUP", {"judge.json": {"resolved": True}})
    assert as_json("round", mixed)["resolvedCount"] == 2
