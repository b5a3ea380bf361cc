"""The sessions on a machine."""

import re
import shutil

import pytest

from kit import CLAUDE_SAMPLE, FIXTURES, as_json, error_of, snapshot, supervise, transcript


def test_sessions_and_last(tmp_path):
    shutil.copytree(CLAUDE_SAMPLE / "projects", tmp_path / ".claude/projects")
    shutil.copytree(FIXTURES / "codex/v1-0.128.0/sessions", tmp_path / ".codex/sessions")
    assert [s["harness"] for s in as_json("sessions", HOME=str(tmp_path))] == ["codex", "claude-code"]
    assert as_json("report", "--last", HOME=str(tmp_path))["harness"] == "codex"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Each program's sessions, where its own setting says they are."""
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(shutil.copytree(CLAUDE_SAMPLE, tmp_path / "claude")))
    monkeypatch.setenv("CODEX_HOME", str(shutil.copytree(FIXTURES / "codex/v1-0.128.0", tmp_path / "codex")))
    monkeypatch.setenv("OPENCODE_DB", str(shutil.copy(FIXTURES / "opencode/2.2.5-subagents/opencode.db", tmp_path)))
    return tmp_path


def harnesses(*args):
    return [row["harness"] for row in as_json("sessions", *args)]


def test_filters(machine):
    assert harnesses() == ["codex", "opencode", "claude-code"] and harnesses("--limit", 1) == ["codex"]
    assert harnesses("--harness", "opencode") == ["opencode"] and harnesses("--cwd", "/tmp/demo/cc") == ["claude-code"]
    assert harnesses("--until", "2026-12-25T09:36Z") == ["claude-code"] and harnesses("--since", "2027-01-01") == []


def test_each_listed_id_opens_its_session_and_nothing_is_written(machine):
    before = snapshot(machine)
    for line, row in zip(supervise("sessions").stdout.splitlines()[1:-2], as_json("sessions"), strict=True):
        result = as_json("report", line.split()[2], "--html")
        assert (result["supervisorId"], result["economics"]["allInUsd"]) == (row["sessionId"], row["allInUsd"])
    assert as_json("round", machine)["cells"] == 3 and snapshot(machine) == before


def test_last_prefers_this_folder_and_says_which(machine, home):
    assert "This folder has no session" in supervise("report", "--last").stderr
    session = transcript(machine / "claude")
    session.write_bytes(session.read_bytes().replace(b"/tmp/demo/cc/shop", bytes(home)))
    assert "of this folder is claude-code 11111111" in supervise("report", "--last").stderr


def test_a_second_listing_reads_no_transcript_again(machine, monkeypatch):
    first = as_json("sessions")
    monkeypatch.setattr("supervise.commands.kit.parsing.read_each", None)
    assert as_json("sessions") == first


def test_no_session_says_where_it_looked():
    assert ".claude/projects" in error_of("report", "--last") and as_json("sessions") == []


def test_one_worker_in_full(machine):
    assert "Changelog added." in supervise("report", "1111", "--worker", "docs").stdout
    assert as_json("report", "1111", "--worker", "a54188ec")["status"] == "cancelled"
    assert "2 workers match" in error_of("report", "1111", "--worker", "Fix the linter")


def test_a_step_whose_output_count_is_unfinished_shows_a_floor():
    shown = supervise("report", transcript(CLAUDE_SAMPLE), "--worker", "Profile", "--format", "markdown").stdout
    assert re.search(r" in, (≥ ?\d+|\?) out", shown)
