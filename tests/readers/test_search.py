"""The search for runs finds each one, once."""

import gzip
import json
import shutil
import sys
import tarfile

import pytest

from kit import CLAUDE_SAMPLE, FIXTURES, as_json, check, error_of, in_a_process, transcript
from runs import JOURNAL, plain, two_arms, write

zstd = pytest.importorskip("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")


def rollup(path):
    return as_json("round", path, "--no-write")


@pytest.mark.parametrize("name", ["failure.json", "journal.jsonl"])
@pytest.mark.parametrize("folder", [".", "rep-0", "rep-0/runs", "rep-0/runs/a"])
def test_a_stray_file_hides_no_run(tmp_path, folder, name):
    for cell in ("rep-0/runs/a/X", "rep-0/runs/a/Y", "rep-1/runs/a/X"):
        plain(tmp_path, cell=cell)
    write(tmp_path / folder, {name: [{"error": "out of disk"}]})
    check(rollup(tmp_path), cells=3, allInUsdTotal=pytest.approx(0.12))


def test_a_wide_round_is_searched_in_another_process_with_the_same_result(tmp_path):
    out = two_arms(tmp_path / "out", 210)
    plain(tmp_path / "elsewhere", cell="runs/linked/A")
    (out / "runs/linked").symlink_to(tmp_path / "elsewhere/runs/linked")
    (out / "runs/twice").symlink_to(out / "runs/shop-0")
    alone, together = (in_a_process("round", out, "--no-write", "--format", "json", "--jobs", n).stdout for n in (1, 2))
    assert alone == together and json.loads(together)["cells"] == 421


def test_a_run_with_folders_of_its_own_is_still_one_run(tmp_path):
    write(tmp_path, {"a/journal.jsonl": JOURNAL, "a/nested/journal.jsonl": JOURNAL})
    write(tmp_path, {"b/failure.json": {"error": "no model"}, "b/logs/driver.txt": "started"})
    assert rollup(tmp_path)["cells"] == 2


def test_sessions_under_a_folder_called_runs_get_no_report_among_them(tmp_path):
    home = write(tmp_path / "runs/monday", {"todos/list.json": "[]"})
    shutil.copytree(CLAUDE_SAMPLE / "projects", home / "projects")
    check(as_json("round", tmp_path), cells=1, allInUsdTotal=rollup(CLAUDE_SAMPLE / "projects")["allInUsdTotal"])
    assert not list(home.rglob("run-report*"))


def test_a_graded_cell_that_holds_a_transcript_stays_a_cell(tmp_path):
    write(
        tmp_path / "runs/a/solo", {"judge.json": {"resolved": True}, "s.jsonl": transcript(CLAUDE_SAMPLE).read_bytes()}
    )
    assert as_json("compare", tmp_path)["arms"]["solo"]["successes"] == 1


def test_a_link_to_a_run_is_not_another(tmp_path):
    (plain(tmp_path).parent / "newest").symlink_to("SUP")
    assert rollup(tmp_path)["cells"] == 1


def test_a_worker_named_like_our_reports_ends_a_saved_result(tmp_path):
    run, before = plain(tmp_path), as_json("round", tmp_path)["steersTotal"]
    write(
        run, {"@workers/run-report-x.ndjson": [], "@workers/run-report-x.inbox.ndjson": [{"id": "m", "message": "hi"}]}
    )
    assert before != as_json("round", tmp_path)["steersTotal"] == as_json("round", tmp_path, "--force")["steersTotal"]


@pytest.mark.parametrize("packer", ["xz", "bz2", "zst"])
@pytest.mark.parametrize("name", ["out.tar.{}", "download"])
def test_other_archives(tmp_path, packer, name):
    archive = tmp_path / name.format(packer)
    with tarfile.open(archive, "w" if packer == "zst" else f"w:{packer}") as tar:
        tar.add(plain(tmp_path / "out"), "runs/a/X")
    if packer == "zst":
        archive.write_bytes(zstd.compress(archive.read_bytes()))
    assert rollup(archive)["allInUsdTotal"] == 0.04
    archive.write_bytes(archive.read_bytes()[:-3])
    assert archive.name in error_of("round", archive)


def test_a_gzipped_table_is_a_table(tmp_path):
    packed = gzip.compress(b"instance_id,arm,resolved\na,X,true\nb,X,false\n")
    write(tmp_path, {"t.csv.gz": packed, "cut.csv.gz": packed[:-9]})
    check(as_json("compare", tmp_path / "t.csv.gz")["arms"]["X"], attempts=2, successes=1)
    assert "cut.csv.gz" in error_of("compare", tmp_path / "cut.csv.gz")


@pytest.mark.parametrize("sample", ["claude-stream/stream-2.1.75", "codex-stream/v1-0.177.3"])
def test_a_folder_with_a_stream_is_told_from_one_with_no_run(tmp_path, sample):
    shutil.copy(FIXTURES / sample / "stream.jsonl", tmp_path)
    assert "is a folder with 1 run, in stream.jsonl. Name the file" in error_of("report", tmp_path)
