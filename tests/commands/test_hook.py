"""`hook` never fails its caller."""

import json
import subprocess

from kit import CLAUDE_SAMPLE, start, supervise, transcript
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
