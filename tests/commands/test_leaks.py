"""Secrets in paths and reasons, who may read what is written, and control codes on a terminal."""

import json
import os
import pty
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from urllib.parse import unquote

import pytest

import supervise as library
from supervise.base.text import excerpt, shorten

from kit import CLAUDE_SAMPLE, SAMPLE_RUN, as_json, error_of, report, start, supervise, transcript

TOKEN, OTHER_TOKEN = ("ghp_" + letters * 6 for letters in ("a1B2c3", "d4E5f6"))
JOURNAL = [
    {"kind": "spawned", "id": "boss", "at": 1000},
    {"kind": "spawned", "id": "a", "parent": "boss", "at": 2000, "label": "Clear \x9b2J \x7f \u202e \u200f it"},
    {"kind": "settled", "id": "a", "at": 3000, "status": "done"},
]


def plain_run(folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "journal.jsonl").write_text("".join(json.dumps(row) + "\n" for row in JOURNAL))
    return folder


@pytest.fixture
def secret_round(tmp_path):
    root = tmp_path / f"out-{TOKEN}"
    for instance in (TOKEN, OTHER_TOKEN, "API_KEY=swordfish"):
        for arm in "AB":
            plain_run(root / "rep-0/runs" / instance / arm)
    return root


def assert_masked(text):
    assert not re.findall(f".{{0,60}}(?:{TOKEN[:12]}|{OTHER_TOKEN[:12]}|swordfish)", text)


def assert_files_masked(files):
    assert files
    for file in files:
        assert_masked(file.name + file.read_bytes().decode(errors="replace"))


@pytest.mark.parametrize("kind", ["json", None])
@pytest.mark.parametrize("command", ["round", "runs", "compare", "status", "usage --by session", "watch --once"])
def test_no_command_prints_a_secret_of_a_rounds_paths(secret_round, command, kind):
    supervise("round", secret_round)
    plain_run(secret_round / "rep-1/runs" / TOKEN / "A")
    done = supervise(*command.split(), secret_round, *(["--format", kind] if kind else []))
    assert done.stdout
    assert_masked(done.stdout + done.stderr)


@pytest.mark.parametrize("elsewhere", [False, True])
def test_runs_with_masked_paths_stay_apart_and_their_pages_stay_linked(secret_round, tmp_path, elsewhere):
    folder = tmp_path / "reports" if elsewhere else secret_round
    options = ["--report-dir", folder] if elsewhere else []
    for _ in range(2):
        cells = as_json("round", secret_round, "--html", *options)["perCell"]
    assert len({cell["runRef"] for cell in cells}) == 6
    assert len({cell["instanceId"] for cell in cells}) == 3
    for cell in cells:
        page = folder / f"{cell['report']}.html"
        (link,) = set(re.findall(r'href="([^"]*run-report-round.html)', page.read_text()))
        assert (page.parent / unquote(link)).exists()
    assert_files_masked([file for file in folder.iterdir() if file.is_file()])
    status = as_json("status", secret_round, *options)
    assert [status[key] for key in ("new", "changed", "gone", "unchecked")] == [[], [], [], []]


@pytest.mark.parametrize("sample", [CLAUDE_SAMPLE, SAMPLE_RUN])
def test_no_file_holds_a_secret_of_a_runs_path(tmp_path, sample):
    copy, out = shutil.copytree(sample, tmp_path / TOKEN), tmp_path / "out"
    run = transcript(copy) if sample == CLAUDE_SAMPLE else copy
    for _ in range(2):
        supervise("report", run, "--html", "--report-dir", out, "--log", out / "log")
    assert len(list(out.glob("*.json"))) == 1
    supervise("bundle", run, "-o", out / "bundle")
    for kind in ("rollout", "csv", "sqlite", "perfetto", "otlp", *["atif"] * (sample == CLAUDE_SAMPLE)):
        supervise("export", run, "--to", kind, "-o", out / kind)
    supervise("hook", copy / "gone", "--log", out / "log")
    assert_files_masked(list(out.iterdir()))
    assert_masked(supervise("diff", run, run, "--format", "json").stdout)


def test_transcripts_are_read_from_a_path_that_is_masked(tmp_path):
    run = transcript(shutil.copytree(CLAUDE_SAMPLE, tmp_path / TOKEN))
    assert next(library.rollout_rows(library.read(run))).messages


def test_a_sessions_path_is_masked(tmp_path):
    home = shutil.copytree(CLAUDE_SAMPLE, tmp_path / TOKEN)
    rows = as_json("sessions", CLAUDE_CONFIG_DIR=home)
    assert "[masked]" in rows[0]["path"]


def test_errors_are_masked(tmp_path):
    assert_masked(error_of("report", tmp_path / TOKEN))
    assert_masked(supervise("report", tmp_path, "--format", TOKEN, code=2).stderr)
    with pytest.raises(library.SuperviseError, match="masked"):
        library.report(tmp_path / TOKEN)


@pytest.mark.parametrize("field", ["journal", "state", "judge", "patch", "worker_files", "steer_files", "brain_log"])
def test_a_readers_reason_is_masked(tmp_path, field):
    journal = (plain_run(tmp_path) / "journal.jsonl").read_bytes()
    why = library.Unavailable(f"GET https://ci:{TOKEN}@grader.invalid/ gave 401")
    bundle = library.Bundle(**{"run_ref": "https://ci:swordfish@runs.invalid/1", "journal": journal, field: why})
    assert_masked(library.analyze(bundle).to_json().decode())
    assert_masked(repr(library.read(bundle)))


def test_the_name_of_a_changed_file_is_masked(tmp_path):
    name = f"tests/test_{TOKEN}.py"
    (patch := tmp_path / "patch").write_text(f"--- a/{name}\n+++ b/{name}\n@@ -1 +1 @@\n-a\n+b\n")
    touched = report(SAMPLE_RUN, "--patch", patch)["outcome"]["patch"]["testFilesTouched"]
    assert touched == ["tests/test_[masked].py"]


@pytest.fixture
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode(path):
    return path.stat().st_mode & 0o777


def test_what_holds_whole_texts_is_private(tmp_path, usual_umask):
    run = transcript(CLAUDE_SAMPLE)
    supervise("bundle", run, "-o", tmp_path / "bundle")
    for kind in ("rollout", "atif", "csv"):
        supervise("export", run, "--to", kind, "-o", tmp_path / kind)
    supervise("export", run, "--to", "atif", "-o", f"{tmp_path}/many/")
    modes = {path.name: mode(path) for path in tmp_path.iterdir()}
    assert modes == {"bundle": 0o600, "rollout": 0o600, "atif": 0o600, "csv": 0o644, "many": 0o700}
    assert list(map(mode, (tmp_path / "many").iterdir())) == [0o600]


@pytest.mark.parametrize("wanted", [0o600, 0o664, 0o440])
def test_a_replaced_file_keeps_its_permissions(tmp_path, usual_umask, wanted):
    run, out = plain_run(tmp_path / "run"), tmp_path / "out"

    def write_all():
        supervise("report", run, "--html", "--report-dir", out)
        supervise("bundle", run, "-o", out / "bundle")
        for kind in ("rollout", "sqlite", "parquet"):
            supervise("export", run, "--to", kind, "-o", out / kind)

    write_all()
    for file in out.iterdir():
        file.chmod(wanted)
    write_all()
    assert set(map(mode, out.iterdir())) == {wanted}


@pytest.mark.parametrize("kind", ["json", "markdown", "html", "headline", None])
def test_a_terminal_gets_no_control_code(tmp_path, kind):
    ours, theirs = pty.openpty()
    arguments = ["report", plain_run(tmp_path), *(["--format", kind] if kind else [])]
    shown = b""
    with start(*arguments, stdout=theirs, env={"LC_ALL": "C.UTF-8"}):
        os.close(theirs)
        with suppress(OSError):
            while piece := os.read(ours, 65536):
                shown += piece
    os.close(ours)
    assert shown
    assert not re.findall("[\x7f-\x9f\u202e\u200f]", shown.decode())
    if kind == "json":
        assert json.loads(shown)["economics"]["perWorker"][0]["label"] == JOURNAL[1]["label"]


def test_the_command_returns_to_its_caller():
    program = """
import atexit, sys
from supervise.cli import main
atexit.register(print, "cleared up")
sys.argv = ["supervise", "--version"]
try:
    main()
except SystemExit:
    sys.exit(7)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert done.returncode == 7
    assert "cleared up" in done.stdout


@pytest.mark.parametrize("start", ["/home/dev/", "", "cat ", "C:\\My Files\\", "/Users/ann/My Files/"])
@pytest.mark.parametrize("depth", [8, 40])
def test_a_long_path_keeps_its_end(start, depth):
    path = start + "a-deep-folder/" * depth + "ledger_live.ex"
    short = shorten(path if start == "cat " else excerpt(path), 70)
    assert len(short) == 70
    assert short.endswith("/ledger_live.ex")


def test_other_text_keeps_its_start():
    assert shorten("/review the change and say yes/no", 12) == "/review the…"


def test_an_arm_that_is_named_after_its_file_is_masked(tmp_path):
    tables = [tmp_path / f"{token}.csv" for token in (TOKEN, OTHER_TOKEN)]
    for table in tables:
        table.write_text("instance_id,resolved\nshop-1,true\nshop-2,\n")
    compared = as_json("compare", *tables)
    assert len(compared["arms"]) == 2
    assert_masked(json.dumps(compared))
