"""`round`: discovery, the rollup and saved results."""

import json

import pytest

import supervise as library

from kit import Unknown, as_json, check, in_a_process, snapshot, supervise, validator
from make_round import make_round
from runs import diff, plain, two_arms, write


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


def analysed_again(out, *args):
    before = snapshot(out)
    supervise("round", out, *args)
    return sorted(
        path.parent.name
        for path, stamp in snapshot(out).items()
        if path.name == "run-report.json" and stamp != before.get(path)
    )


def test_only_what_changed_is_analysed_again(tmp_path):
    out = two_arms(tmp_path / "out", 1)
    assert [analysed_again(out), analysed_again(out), analysed_again(out, "--force")] == [["A", "B"], [], ["A", "B"]]
    write(out, {"patches/shop-0.b.patch": diff("a.py")})
    assert analysed_again(out) == ["B"]
    (out / "runs/shop-0/A/run-report.md").unlink()
    assert analysed_again(out) == ["A"]
    prices = write(tmp_path, {"prices.toml": "[models.x]\ninput = 1\noutput = 1"}) / "prices.toml"
    assert analysed_again(out, "--prices", prices) == ["A", "B"]


@pytest.mark.parametrize(
    "damage", [lambda data: data[:5000], lambda data: data.replace(b"0.04", b"9.99"), lambda data: b"junk" * 999]
)
def test_a_damaged_cache_is_rebuilt_and_never_trusted(mixed, home, damage):
    before = as_json("round", mixed)
    (cache,) = home.glob(".cache/supervise/*/*.db")
    cache.write_bytes(damage(cache.read_bytes()))
    assert as_json("round", mixed) == before and analysed_again(mixed) == []


def test_saved_results_serve_the_next_process(mixed):
    in_a_process("round", mixed)
    before = snapshot(mixed / "rep-0")
    in_a_process("round", mixed)
    assert before and snapshot(mixed / "rep-0") == before


def test_a_cache_that_cannot_be_written_is_no_error(mixed):
    assert as_json("round", mixed, XDG_CACHE_HOME=write(mixed, {"file": "x"}) / "file")["cells"] == 3


def test_processes_give_what_one_process_gives(tmp_path):
    make_round(tmp_path, 20)
    pooled = json.loads(in_a_process("round", tmp_path, "--jobs", 3, "--format", "json").stdout)
    assert pooled == as_json("round", tmp_path, "--jobs", 1, "--force")
    validator("rollup").validate(pooled)
    validator("compare").validate(as_json("compare", tmp_path))


def test_the_rollup_agrees_with_the_typescript_reference(tmp_path):
    """The figures are those of @tangle-network/agent-eval 0.124.0 on this simulated round."""
    make_round(tmp_path, instances=20, reps=1, seed=7)
    rollup = as_json("round", tmp_path, "--jobs", 1)
    check(rollup, cells=40, steersTotal=103, cellsWithSteers=19, wavesMean=2.225, maxConcurrencyMax=5, resolvedCount=20)
    check(rollup, utilizationMean=1.149, idlePctMean=21.865, workersSpawnedTotal=162, acceptedTotal=65)
    assert rollup["usdTotal"] == pytest.approx(11.921332, abs=2e-6)


def test_a_run_that_breaks_the_analyzer_stays_in_the_round(mixed, monkeypatch):
    def parse_tree(bundle):
        return 1 / 0 if bundle.rep == 1 else library.parse_tree(bundle)

    monkeypatch.setattr("supervise.commands.kit.loading.parse_tree", parse_tree)
    cells = as_json("round", mixed)["perCell"]
    assert [cell["workers"] for cell in cells] == [3, Unknown(), Unknown(saying="division by zero")]


def test_a_link_to_runs_already_found_counts_nothing_twice(tmp_path):
    plain(tmp_path, cell="rep-0/runs/a/SUP")
    (tmp_path / "latest").symlink_to("rep-0")
    (tmp_path / "loop").symlink_to(".")
    assert as_json("round", tmp_path)["cells"] == 1


def test_tags_are_different_arms_and_pages_are_written_only_when_asked(tmp_path):
    for tag in ("old", "new"):
        plain(tmp_path, cell=f"arm-runs/{tag}/rep-0/runs/a/SUP")
    assert list(as_json("round", tmp_path)["arms"]) == ["new/SUP", "old/SUP"] and not list(tmp_path.rglob("*.html"))
    supervise("round", tmp_path, "--html")
    assert len(list(tmp_path.rglob("*.html"))) == 3
