"""The sessions on a machine."""

import shutil

from kit import CLAUDE_SAMPLE, FIXTURES, as_json


def test_sessions_and_last(tmp_path):
    shutil.copytree(CLAUDE_SAMPLE / "projects", tmp_path / ".claude/projects")
    shutil.copytree(FIXTURES / "codex/v1-0.128.0/sessions", tmp_path / ".codex/sessions")
    assert [s["harness"] for s in as_json("sessions", HOME=str(tmp_path))] == ["codex", "claude-code"]
    assert as_json("report", "--last", HOME=str(tmp_path))["harness"] == "codex"
