"""Kills, full disks, closed pipes and Ctrl-C: nothing is lost or half-written, and the next run finishes the job."""

import ctypes
import json
import os
import resource
import shutil
import signal
import sys
from pathlib import Path

import pytest

from supervise.base import limits

from kit import (
    FIXTURES,
    Unknown,
    check,
    error_of,
    in_a_process,
    report,
    snapshot,
    start,
    supervise,
    transcript,
)
from loopback import wait_for
from runs import plain, two_arms

RUNS = 750


@pytest.fixture
def out(tmp_path):
    return two_arms(tmp_path / "out", RUNS // 2)


def written(out):
    return list(out.glob("runs/*/*/run-report.json"))


def midway(out, *args, jobs=2):
    process = start("round", out, "--jobs", jobs, *args, start_new_session=True)
    wait_for(lambda: written(out)[RUNS // 4])
    return process


def assert_the_next_round_finishes(out):
    assert all(json.loads(path.read_bytes())["economics"]["totalUsd"] == 0.04 for path in written(out))
    check(json.loads(in_a_process("round", out, "--jobs", 1, "--format", "json").stdout), cells=RUNS, usdTotal=30)
    assert len(written(out)) == RUNS and not list(out.rglob("*.draft"))


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_round_stops_cleanly(out, signal_number):
    process = midway(out)
    os.killpg(process.pid, signal_number)
    assert process.communicate(timeout=60)[1].strip() == b"Interrupted." and process.returncode == 130
    assert not list(out.rglob("*.draft"))
    assert_the_next_round_finishes(out)


def test_a_killed_round_carries_on_where_it_was(out):
    process = midway(out, jobs=1)
    process.kill()
    process.communicate()
    before = {path: path.stat().st_mtime_ns for path in written(out)}
    assert_the_next_round_finishes(out)
    assert sum(path.stat().st_mtime_ns == at for path, at in before.items()) >= RUNS // 10


def test_a_killed_writers_draft_is_cleared_up(tmp_path):
    draft = plain(tmp_path / "out") / ".run-report.json.999999999-0123abcd.draft"
    draft.write_text("{")
    supervise("round", tmp_path / "out")
    assert not draft.exists()


def test_a_killed_round_leaves_no_worker_behind(out):
    process = midway(out)
    process.kill()
    # The workers hold the pipes too, so this returns only once they have gone.
    process.communicate(timeout=60)
    assert_the_next_round_finishes(out)


@pytest.mark.skipif(sys.platform != "linux", reason="finds the workers in /proc")
def test_a_killed_worker_loses_no_run(out):
    process = midway(out, "--format", "json")
    os.kill(int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()[0]), signal.SIGKILL)
    check(json.loads(process.communicate(timeout=120)[0]), cells=RUNS, usdTotal=30)


def room_for(size):
    """To the command, a disk on which no file can grow past this size."""
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


@pytest.mark.parametrize("kind", ["rollout", "csv", "parquet", "sqlite", "perfetto", "otlp"])
def test_a_full_disk_leaves_an_earlier_export_whole(tmp_path, kind):
    run, folder = plain(tmp_path), tmp_path / "exports"
    supervise("export", run, "--to", kind, "-o", folder / "runs")
    before = snapshot(folder)
    failed = in_a_process("export", run, "--to", kind, "-o", folder / "runs", code=1, **room_for(500))
    assert failed.stderr.decode().startswith(f"Error: Cannot write {folder / 'runs'}: ")
    assert failed.stderr.count(b"\n") == 1 and snapshot(folder) == before


def test_a_full_disk_leaves_reports_log_and_history_whole(tmp_path):
    out = two_arms(tmp_path / "out", 2)
    recording = ("--record", "--history", out / "history.db")
    supervise("round", out, *recording, "--log", out / "run.log")
    before, log_size = snapshot(out), (out / "run.log").stat().st_size
    for args in (("--force",), ("--no-write", *recording, "--dim", "a=b"), ("--no-write", "--log", out / "run.log")):
        failed = in_a_process("round", out, *args, code=1, **room_for(log_size + 20))
        assert failed.stderr.startswith(b"Error: Cannot write") and failed.stderr.count(b"\n") == 1
    assert {path: content for path, (content, _) in snapshot(out).items()} == {p: c for p, (c, _) in before.items()}


def test_a_run_that_cannot_be_written_to_stays_in_the_round(tmp_path):
    out = two_arms(tmp_path, 2)
    (out / "runs/shop-0/A/run-report.json").mkdir()
    done = supervise("round", out, code=1)
    assert "runs=4" in done.stdout and "shop-0/A/run-report.json" in done.stderr
    assert json.loads((out / "run-report-round.json").read_text())["usdTotal"] == 0.16


def without_roots_rights():
    """Root may write anywhere, unless it gives up CAP_DAC_OVERRIDE (1) with PR_CAPBSET_DROP (24)."""
    if os.getuid() == 0:
        ctypes.CDLL(None).prctl(24, 1, 0, 0, 0)


def test_a_read_only_source_is_reported_and_the_error_says_what_to_do(tmp_path):
    out, as_a_user = two_arms(tmp_path / "out", 2), {"preexec_fn": without_roots_rights}
    for path in (out, *out.rglob("*")):
        path.chmod(0o555)
    before, failed = snapshot(out), in_a_process("round", out, code=1, **as_a_user)
    assert b"runs=4" in failed.stdout and b"Permission denied" in failed.stderr and b"--report-dir" in failed.stderr
    assert b"--report-dir" in in_a_process("report", out / "runs/shop-0/A", code=1, **as_a_user).stderr
    in_a_process("round", out, "--report-dir", tmp_path / "reports", **as_a_user)
    assert len(list(tmp_path.glob("reports/*.json"))) == 5 and snapshot(out) == before


def test_a_closed_pipe_is_no_error_and_a_gate_still_decides(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    assert in_a_process("report", plain(tmp_path), stdout=writer).stderr == b""
    in_a_process("report", plain(tmp_path), "--require", "economics.allInUsd > 1", stdout=writer, code=3)
    os.close(writer)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_standard_output_on_a_full_disk(tmp_path):
    with open("/dev/full", "wb") as full:
        assert b"Cannot write standard output" in in_a_process("report", plain(tmp_path), stdout=full, code=1).stderr
        assert in_a_process("hook", plain(tmp_path), stdout=full).stderr == b""


def test_a_named_pipe_in_place_of_an_artifact_does_not_hang(tmp_path):
    run = plain(tmp_path, {"judge.json": None})
    os.mkfifo(run / "judge.json")
    assert report(run)["outcome"]["judgeResolved"] == Unknown(saying="not a regular file")


def within(size):
    """With this much memory to write to."""
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, (size, size))}


def test_an_artifact_past_the_limit_is_not_read(tmp_path):
    run = plain(tmp_path)
    os.truncate(run / "driver.log", limits.ARTIFACT_BYTES + 1)
    result = json.loads(in_a_process("report", run, "--format", "json", **within(300 * limits.MIB)).stdout)
    assert result["orchestration"]["driverSteerCalls"] == Unknown(saying="limit of 512 MiB")


def test_a_journal_with_too_many_lines_is_not_decoded(tmp_path):
    run = plain(tmp_path, {"@journal.jsonl": b"{}\n" * (limits.LINES + 1)})
    result = json.loads(in_a_process("report", run, "--format", "json", **within(300 * limits.MIB)).stdout)
    assert result["orchestration"]["workersSpawned"] == Unknown(saying="limit of 5,000,000 lines")


def test_a_line_past_the_limit_is_skipped_without_being_held(tmp_path):
    session = transcript(shutil.copytree(FIXTURES / "claude-code/folder-2.1.75", tmp_path / "session"))
    os.truncate(session, 6 * limits.LINE_BYTES)
    result = json.loads(in_a_process("report", session, "--format", "json", **within(300 * limits.MIB)).stdout)
    assert result["economics"]["brain"]["tokensIn"]["unavailable"].count("64 MiB limit") == 1


def test_folders_nested_past_the_limit(tmp_path):
    tmp_path.joinpath(*"d" * (limits.FOLDER_DEPTH + 2)).mkdir(parents=True)
    assert "limit of 64 folders" in error_of("round", tmp_path)
