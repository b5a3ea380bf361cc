"""`hook` never fails its caller."""

import json
import re
import shutil
import subprocess

import pytest

import supervise as library

from kit import CLAUDE_SAMPLE, FIXTURES, start, supervise, transcript
from runs import plain


def test_the_hook_never_fails_its_caller(tmp_path):
    supervise("hook", tmp_path / "missing", "--log", tmp_path / "run.log")
    assert (tmp_path / "run.log").read_text("utf-8").startswith("RUN-REPORT failed for")
    supervise("hook", plain(tmp_path), "--no-such-flag")


def test_hooks_at_once_keep_their_headlines_whole(tmp_path):
    runs = [plain(tmp_path, cell=f"runs/shop-{n}/SUP") for n in range(8)]
    hooks = [start("hook", run, "--log", tmp_path / "run.log", stdout=subprocess.DEVNULL, stderr=None) for run in runs]
    assert [hook.wait() for hook in hooks] == [0] * 8
    logged = (tmp_path / "run.log").read_text("utf-8").splitlines()
    assert len(logged) == 64 and sorted(logged[::8]) == [f"RUN-REPORT shop-{n} [SUP]" for n in range(8)]


def test_the_hook_reads_a_harness_payload(tmp_path):
    payload = {"hook_event_name": "SessionEnd", "session_id": "1", "transcript_path": str(transcript(CLAUDE_SAMPLE))}
    assert supervise("hook", "--log", tmp_path / "run.log", stdin=json.dumps(payload)).stdout == ""
    assert "workers=7" in (tmp_path / "run.log").read_text("utf-8") and not list(CLAUDE_SAMPLE.rglob("run-report*"))


def own_log(home):
    return (home / ".local/state/supervise/hook.log").read_text("utf-8")


@pytest.mark.parametrize("payload", ["", "{", "[]", '{"transcript_path": "/gone.jsonl"}', '{"transcript_path": 7}'])
def test_a_bad_payload_is_one_logged_line(home, payload):
    assert supervise("hook", stdin=payload).stdout == ""
    assert re.fullmatch("RUN-REPORT failed for .*\n", own_log(home))


def test_codex_notify_reports_a_root_and_passes_over_a_worker(home):
    shutil.copytree(FIXTURES / "codex/v1-0.128.0/sessions", home / ".codex/sessions")
    for path in sorted(home.glob(".codex/**/*.jsonl"))[:2]:
        assert supervise("hook", json.dumps({"type": "agent-turn-complete", "thread-id": path.stem[-36:]})).stdout == ""
    assert own_log(home).count("RUN-REPORT") == 1 and "workers=6" in own_log(home)


def test_wrong_usage_is_logged_where_asked(tmp_path):
    supervise("hook", "--log", tmp_path / "run.log", "--format", "xml", plain(tmp_path))
    assert (tmp_path / "run.log").read_text("utf-8").startswith("RUN-REPORT failed for")


def test_the_in_process_twin(tmp_path, caplog):
    assert library.write_report_safely(tmp_path / "gone", log=tmp_path / "run.log") is None and "gone" in caplog.text
    assert library.write_report_safely(plain(tmp_path), log=tmp_path / "run.log").instance_id == "shop-1"
    logged = (tmp_path / "run.log").read_text("utf-8").splitlines()
    assert logged[0].startswith("RUN-REPORT failed for") and logged[1] == "RUN-REPORT shop-1 [SUP]"
