"""A second look at a session scans only the files that changed, and gives what a first look would."""

import os
import shutil
from pathlib import Path

import pytest
from stuck_session import line, reply, stuck_session

import supervise as library
from supervise.readers.kit import saved_scans, streaming
from supervise.storage.cache import scans
from supervise.storage.folders import cache_folder

from kit import FIXTURES, as_json, figures, supervise, transcript
from runs import write


@pytest.fixture(autouse=True)
def scanned(monkeypatch, tmp_path):
    """The names of the files that were scanned. However small they are, the cache takes them."""
    names, read = [], streaming.Scanner.read
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(saved_scans, "_SMALLEST_BYTES", 0)
    monkeypatch.setattr("supervise.commands.kit.scan_cache._SAVED_AMONG_MANY_BYTES", 0)
    monkeypatch.setattr(
        streaming.Scanner, "read", lambda self, store, path: names.append(Path(path).name) or read(self, store, path)
    )
    return names


def entries():
    return sorted(Path(cache_folder(), "scans").glob("*"))


def grow(path, row):
    extra = write(path.parent.parent / "extra", {"row.jsonl": [row]})
    path.write_bytes(path.read_bytes() + (extra / "row.jsonl").read_bytes())
    shutil.rmtree(extra)


@pytest.mark.parametrize(
    "pattern",
    [
        "claude-code/full-2.1.358/projects/*/*.jsonl",
        "codex/v2-0.177.3/**/rollout-*.jsonl",
        "copilot-cli/fleet-1.0.102/**/events.jsonl",
        "gemini-cli/subagents-0.72.0/**/session-*.jsonl",
        "pi/subagents-1.10.0/sessions/*/*.jsonl",
    ],
)
def test_a_saved_scan_gives_the_same_journal(pattern, scanned):
    path = min(FIXTURES.glob(pattern))
    first = library.read(path).journal
    assert entries() == []
    supervise("report", path)
    scanned.clear()
    assert library.read(path).journal == first
    assert scanned == []


@pytest.mark.parametrize("command", ["report", "usage"])
def test_only_the_file_that_grew_is_scanned(command, tmp_path, scanned):
    path = stuck_session(tmp_path)
    before = as_json(command, path)
    row = {**reply(36, {"type": "text", "text": "More."}, read=9000), "isSidechain": True, "agentId": "a1"}
    grow(next(tmp_path.rglob("agent-a1.jsonl")), row)
    scanned.clear()
    after = as_json(command, path)
    assert scanned == ["agent-a1.jsonl"]
    scans.forget_scans()
    key = "economics" if command == "report" else "total"
    assert after[key] != before[key]
    assert after[key] == as_json(command, path, *["--force"] * (command == "usage"))[key]


def test_force_scans_every_file(tmp_path, scanned):
    path = stuck_session(tmp_path)
    supervise("report", path)
    scanned.clear()
    supervise("usage", path, "--force")
    assert len(scanned) == 3


@pytest.mark.parametrize("command", ["report", "hook"])
@pytest.mark.parametrize("flag", ["--no-write", "--no-text"])
def test_some_looks_save_nothing(command, flag, tmp_path):
    supervise(command, stuck_session(tmp_path), flag)
    assert entries() == []


def test_entries_are_private_and_hold_no_secret_or_whole_text(tmp_path):
    secret = "ghp_" + "a1B2" * 9
    path = stuck_session(tmp_path, f"deploy {secret}", "x " * 400 + "the middle" + " y" * 400)
    grow(path, {"type": "custom-title", "customTitle": f"Use {secret}"})
    grow(path, line("user", 600, {"content": "Go on."}))
    supervise("report", path)
    held = b"".join(entry.read_bytes() for entry in entries())
    assert b"deploy [masked]" in held
    assert secret.encode() not in held
    assert b"the middle" not in held
    assert {entry.stat().st_mode & 0o077 for entry in (*entries(), entries()[0].parent)} == {0}


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:-1] + b"\xff"])
def test_a_damaged_entry_is_replaced(damage):
    path = transcript(FIXTURES / "claude-code/full-2.1.358")
    first = figures(as_json("report", path))
    for entry in entries():
        entry.write_bytes(damage(entry.read_bytes()))
    damaged = {entry.read_bytes() for entry in entries()}
    assert figures(as_json("report", path)) == first
    assert damaged.isdisjoint(entry.read_bytes() for entry in entries())


def test_old_entries_go_and_the_size_is_bounded(monkeypatch):
    monkeypatch.setattr(scans, "_KEPT_BYTES", 2500)
    monkeypatch.setattr(scans, "_BYTES_BETWEEN_CLEARING", 0)
    monkeypatch.setattr(scans.SavedScans, "_until_clearing", 0)
    cache = scans.SavedScans(0)
    cache.save("old", "", b"x")
    os.utime(entries()[0], (0, 0))
    for name in "abcd":
        cache.save(name, "", b"x" * 1000)
    assert len(entries()) == 2
    assert not cache.has("old", "")
