"""A logbook of release 3. It has a Claude Code session with kept files, and a Codex session whose files are gone."""

import shutil

import pytest

from kit import FIXTURES, as_json, known, supervise, tokens

STORED = FIXTURES / "stored/3/logbook"


@pytest.fixture
def as_own(tmp_path, monkeypatch):
    monkeypatch.setenv("SUPERVISE_LOGBOOK", str(shutil.copytree(STORED, tmp_path / "logbook")))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", "/tmp/samples/home/.claude")
    monkeypatch.setenv("CODEX_HOME", "/tmp/samples/home/.codex")


def test_it_opens_whole_as_a_source():
    [row] = as_json("usage", STORED, "--by", "machine")["rows"]
    assert row["machine"] == "laptop"
    assert row["sessions"] == 2
    assert [known(row[name]) for name in ("calls", "tokensIn", "tokensOut")] == [38, 114136, 3283]


def test_it_opens_whole_as_this_machines_own(as_own):
    listed = [(one["harness"], one["files"], one["workers"]) for one in as_json("sessions")]
    assert listed == [("claude-code", "kept", 3), ("codex", "gone", 6)]
    assert known(as_json("usage")["total"]["tokensIn"]) == 114136
    assert tokens(as_json("report", "01a2ac92")) == (93500, 2535)


def test_its_kept_text_can_be_read(as_own):
    assert "Tidy up the shop project." in supervise("show", "bffb1264").stdout
    assert as_json("search", "Tidy up the shop")["hits"]
