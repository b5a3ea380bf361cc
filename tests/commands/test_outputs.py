"""No output lands on an input, a history or a harness's folder, and one failed write cancels no other."""

import json
import shutil
import tarfile

import pytest

import supervise as library

from kit import CLAUDE_SAMPLE, as_json, error_of, snapshot, supervise, transcript
from runs import STORE, plain, write

WRITERS = {
    "junit": ["round", "out", "--no-write", "--strict", "--junit"],
    "log": ["round", "out", "--no-write", "--log"],
    "log-of-a-run": ["report", "out/runs/shop-1/SUP", "--no-write", "--log"],
    "table": ["export", "out", "--to", "csv", "-o"],
    "rollouts": ["export", "out", "--to", "rollout", "-o"],
    "bundle": ["bundle", "out/runs/shop-1/SUP", "-o"],
}
JUDGE = "out/runs/shop-1/SUP/judge.json"
PRECIOUS = [JUDGE, f"out/runs/shop-1/SUP/{STORE}/workers/w-0.ndjson", "link", "hard-link", "ledger.jsonl"]
PRECIOUS += [".supervise/history.db", ".claude/settings.json", ".claude/projects/new.txt", "downloaded.jsonl"]


@pytest.fixture
def desk(home):
    plain(home / "out")
    write(home, {"ledger.jsonl": [{"iid": "x", "resolved": True}], ".claude/settings.json": {}})
    shutil.copy(transcript(CLAUDE_SAMPLE), home / "downloaded.jsonl")
    (home / "link").symlink_to(JUDGE)
    (home / "hard-link").hardlink_to(home / JUDGE)
    supervise("round", "out", "--record", "--ledger", "ledger.jsonl")
    return home


def files(home):
    return {path: content for path, content in snapshot(home).items() if ".cache" not in path.parts}


@pytest.mark.parametrize("writer", WRITERS.values(), ids=WRITERS)
def test_nothing_precious_is_written_over(desk, writer):
    before = files(desk)
    for path in [*PRECIOUS, "s3://bench/file"]:
        assert "Cannot write" in error_of(*writer, path, "--ledger", "ledger.jsonl"), path
    assert files(desk) == before and not (desk / "s3:").exists()


def test_nor_a_named_table_or_archive(desk):
    write(desk, {"t.csv": "instance,resolved\na,true\n"})
    with tarfile.open("out.tgz", "w:gz") as archive:
        archive.add("out")
    assert "reads it" in error_of("compare", "A=t.csv", "--junit", "t.csv")
    assert "reads it" in error_of("export", "out.tgz/out", "--to", "csv", "-o", "out.tgz")
    assert "two outputs" in error_of("round", "out", "--log", "both", "--junit", "both")
    assert "claude-code" in error_of("report", "downloaded.jsonl", "--report-dir", ".claude/projects/reports")


def test_a_refused_log_does_not_get_the_hooks_failure_either(desk):
    before = files(desk)
    assert "failed for" in supervise("hook", "out/runs/shop-1/SUP", "--log", JUDGE).stdout
    assert library.write_report_safely("out/runs/shop-1/SUP", log=JUDGE) is None
    assert files(desk) == before


def test_outputs_may_lie_among_the_runs_and_be_written_again(desk):
    for _ in range(2):
        supervise("round", "out", "--log", "out/run.log", "--strict", "--junit", "out/gates.xml")
        supervise("export", "out", "--to", "sqlite", "-o", "out/runs.sqlite")
    assert (desk / "out/run.log").stat().st_mode & 0o077 == 0


def test_a_report_does_not_take_a_bundles_name(desk):
    supervise("bundle", "out/runs/shop-1/SUP", "-o", "shop-1.SUP.json")
    supervise("report", "shop-1.SUP.json", "--report-dir", ".")
    assert json.loads((desk / "shop-1.SUP.json").read_text("utf-8"))["schema"] == "supervise.bundle@2"


@pytest.mark.parametrize("broken", ["--log", "--junit", "--history", "--report-dir"])
def test_one_failed_write_cancels_no_other(desk, broken):
    outputs = {"--log": "a.log", "--junit": "a.xml", "--history": "a.db", "--report-dir": "reports"}
    given = [word for flag, path in outputs.items() for word in (flag, "link/x" if flag == broken else path)]
    assert "Cannot write" in supervise("round", "out", "--record", *given, code=1).stderr
    assert [flag for flag, path in outputs.items() if not (desk / path).exists()] == [broken]


def test_a_failed_command_leaves_no_passing_junit_file(desk):
    supervise("round", "out", "--strict", "--junit", "gates.xml")
    supervise("round", "gone", "--strict", "--junit", "gates.xml", code=1)
    assert not (desk / "gates.xml").exists()


def test_the_latest_sweep_is_the_one_recorded_last(desk):
    plain(desk / "other", {"judge.json": {"resolved": False}})
    for out in ("other", "out", "out"):
        supervise("round", out, "--record")
    assert [row["successRate"] for row in as_json("history")] == [1, 0, 1]


def test_the_hooks_own_log_is_private(home):
    supervise("hook", stdin=json.dumps({"transcript_path": str(transcript(CLAUDE_SAMPLE))}))
    log = home / ".local/state/supervise/hook.log"
    assert (log.stat().st_mode | log.parent.stat().st_mode) & 0o077 == 0


def test_an_unknown_options_value_is_not_the_hooks_run(desk):
    assert "failed for out/runs" in supervise("hook", "--unknown", "value", "out/runs/shop-1/SUP").stdout
