"""`-` gives what the same bytes give in a file."""

import gzip
import json
import lzma
import os
import pty
import shutil
import subprocess

import pytest

from kit import CLAUDE_SAMPLE, COMMAND, FIXTURES, as_json, error_of, figures, report, rollout, supervise, transcript
from runs import JOURNAL, lines


def piped(data, *args, code=0, **env):
    done = subprocess.run([*COMMAND, *map(str, args)], input=data, capture_output=True, env={**os.environ, **env})
    assert done.returncode == code, done.stderr
    return done


def smallest(pattern):
    return min(FIXTURES.glob(pattern), key=lambda path: path.stat().st_size)


@pytest.mark.parametrize(
    "file",
    [transcript(CLAUDE_SAMPLE), rollout(FIXTURES / "codex/v2-0.177.3"), smallest("**/*.traj.json")],
    ids=["transcript", "rollout", "trajectory"],
)
def test_a_file_reads_the_same_through_a_pipe(tmp_path, file):
    result = as_json("report", "-", stdin=file.read_text())
    assert result["runRef"].startswith("<stdin>#")
    assert figures(result) == figures(report(shutil.copy(file, tmp_path)))


@pytest.mark.parametrize("pack", [gzip.compress, lzma.compress])
def test_a_packed_journal_leaves_nothing_behind(tmp_path, pack):
    (scratch := tmp_path / "scratch").mkdir()
    done = piped(pack(lines(JOURNAL).encode()), "report", "-", "--format", "json", TMPDIR=str(scratch))
    assert json.loads(done.stdout)["orchestration"]["workersSpawned"] > 0 and not list(scratch.iterdir())


def test_a_packed_transcript_that_was_cut_gives_its_gap():
    data = gzip.compress(transcript(CLAUDE_SAMPLE).read_bytes())
    result = json.loads(piped(data[:-200], "report", "-", "--format", "json").stdout)
    assert "unreadable" in result["economics"]["brain"]["tokensIn"]["unavailable"]


def test_an_archive_brings_the_workers_files(tmp_path):
    shutil.copytree(FIXTURES / "round/rep-0/runs/acme__ledger-1000/SUP-STEER", tmp_path / "in/run")
    with open(shutil.make_archive(tmp_path / "run", "gztar", tmp_path / "in"), "rb") as archive:
        result = json.loads(piped(archive.read(), "report", "-", "--format", "json").stdout)
    assert result["orchestration"] == report(tmp_path / "in/run")["orchestration"]


def test_a_bundle_goes_through_pipes(tmp_path):
    text = transcript(CLAUDE_SAMPLE).read_text()
    supervise("bundle", "-", "-o", tmp_path / "b.json", stdin=text)
    again = as_json("report", "-", stdin=(tmp_path / "b.json").read_text())
    assert figures(again) == figures(as_json("report", "-", stdin=text))


def test_two_piped_runs_keep_their_own_reports(tmp_path):
    for text in (transcript(CLAUDE_SAMPLE).read_text(), lines(JOURNAL)):
        supervise("report", "-", "--report-dir", tmp_path / "out", "--html", "--log", tmp_path / "log", stdin=text)
    assert len(list(tmp_path.glob("out/*.html"))) == 2 and (tmp_path / "log").read_text()


def test_an_export_has_the_messages(tmp_path):
    supervise(
        "export", "-", "--to", "rollout", "-o", tmp_path / "rows.jsonl", stdin=transcript(CLAUDE_SAMPLE).read_text()
    )
    assert json.loads((tmp_path / "rows.jsonl").read_text().splitlines()[0])["messages"]


@pytest.mark.parametrize(
    "text, words", [("", "is empty"), ("\n", "holds no run"), ("oops\n", "holds no run"), ('{"a": 1}', "holds no run")]
)
def test_input_that_is_no_run(text, words):
    assert words in error_of("report", "-", stdin=text)


def test_a_terminal_is_not_waited_for():
    ours, theirs = pty.openpty()
    done = subprocess.run([*COMMAND, "report", "-"], stdin=theirs, capture_output=True, timeout=60)
    os.close(ours), os.close(theirs)
    assert done.returncode == 2 and b"nothing is piped in" in done.stderr


@pytest.mark.parametrize("command", ["watch", "status"])
def test_other_commands_ask_for_a_file(command):
    assert "standard input" in error_of(command, "-", code=2)
