"""A followed run has, at every moment, the figures that a fresh report gives."""

import gzip
import os
import shutil
import sqlite3
import time
from contextlib import closing
from itertools import islice
from pathlib import Path
from unittest import mock

import pytest
from replay import replay

import supervise
from supervise.commands.kit import following
from supervise.commands.kit.analysis import analyse
from supervise.commands.kit.following import Follower
from supervise.commands.kit.settings import resolve_settings
from supervise.readers.kit.streaming import Scanner

from kit import CLAUDE_SAMPLE, FIXTURES, SAMPLE_ROUND, SAMPLE_RUN, rollout, transcript

HARNESSES = ("claude-code", "codex", "opencode", "pi")
CAPTURED = sorted(path.parent for name in HARNESSES for path in FIXTURES.glob(f"{name}/*/truth.json"))
CODEX_SAMPLE = FIXTURES / "codex/v2-0.177.3"
OPENCODE_SAMPLE = FIXTURES / "opencode/1.19.5-subagents"


@pytest.fixture(autouse=True)
def _one_instant(home, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1900000000")


class Watch:
    def __init__(self, path, **options):
        self.path, self.options, self.settings = path, options, resolve_settings(options)
        self.follower = Follower(str(path), self.settings)
        self.report = analyse(self.follower.look(), self.settings)

    def look(self):
        if tree := self.follower.look():
            self.report = analyse(tree, self.settings)
        return bool(tree)

    def agrees(self):
        self.look()
        return self.report == supervise.report(self.path, **self.options)

    def until(self, is_so):
        deadline = time.monotonic() + 30
        while not is_so():
            assert time.monotonic() < deadline
            time.sleep(0.05)
            self.look()

    @property
    def notes(self):
        return "\n".join(self.follower.notes)


@pytest.fixture
def session(tmp_path):
    return transcript(shutil.copytree(CLAUDE_SAMPLE, tmp_path / "claude"))


@pytest.fixture
def worker(session):
    return min(session.parent.rglob("agent-*.jsonl"))


@pytest.fixture
def fed(monkeypatch):
    """Every chunk that a scanner is given."""
    chunks, feed = [], Scanner.feed
    monkeypatch.setattr(Scanner, "feed", lambda scanner, data: chunks.append(data) or feed(scanner, data))
    return chunks


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def hold_back(path, count):
    """Takes the last lines off a file."""
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[:-count]))
    return b"".join(lines[-count:])


def age(folder):
    for path in (folder, *folder.rglob("*")):
        os.utime(path, (1e9, 1e9))


@pytest.mark.parametrize("sample", CAPTURED, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_piece_by_piece_the_figures_are_the_reports(sample, tmp_path):
    pieces = replay(sample, tmp_path)
    watch = Watch(next(pieces))
    first = watch.report
    for number, _ in enumerate(pieces):
        # Each look reads more, so a long session is looked at ever less often.
        if number % (1 + number // 25) == 0:
            assert watch.agrees() and not watch.notes, number
    assert watch.agrees() and watch.report != first


def test_a_run_folder_is_followed(tmp_path):
    run = shutil.copytree(SAMPLE_ROUND, tmp_path / "out") / SAMPLE_RUN.relative_to(SAMPLE_ROUND)
    rest = hold_back(journal := next(run.rglob("journal.jsonl")), 4)
    watch = Watch(run)
    for start in range(0, len(rest), 90):
        append(journal, rest[start : start + 90])
        assert watch.look() and watch.agrees()


def test_an_archive_is_read_as_it_is(session, tmp_path):
    archive = shutil.make_archive(tmp_path / "packed", "zip", session.parent)
    watch = Watch(f"{archive}/{session.name}")
    assert watch.agrees() and not watch.look()


def test_what_is_no_run_is_refused(tmp_path):
    with pytest.raises(supervise.SuperviseError, match="absent"):
        Watch(tmp_path / "absent")


def test_only_what_was_appended_is_read(session, worker, fed):
    rest = hold_back(worker, 3)
    watch = Watch(session)
    fed.clear()
    assert not watch.look()
    append(worker, rest)
    assert watch.look() and fed == [rest] and watch.agrees()


def test_a_packed_file_is_read_again_only_when_it_changes(session, worker, fed):
    whole, packed = worker.read_bytes(), worker.with_suffix(".jsonl.gz")
    rest = hold_back(session, 3)
    hold_back(worker, 3)
    packed.write_bytes(gzip.compress(worker.read_bytes()))
    worker.unlink()
    watch = Watch(session)
    fed.clear()
    append(session, rest)
    assert watch.look() and fed == [rest]
    packed.write_bytes(gzip.compress(whole)[:-200])
    assert watch.agrees() and f"{packed.name} is unreadable" in watch.notes
    packed.write_bytes(gzip.compress(whole))
    assert watch.agrees() and not watch.notes


def test_a_codex_worker_is_noticed_in_a_new_days_folder(tmp_path):
    root = rollout(shutil.copytree(CODEX_SAMPLE, tmp_path / "codex"))
    late = sorted(root.parent.iterdir())[1]
    data = late.read_bytes()
    late.unlink()
    age(tmp_path)
    watch = Watch(root)
    before, moved = watch.report, tmp_path / "codex/sessions/2027/01/01" / late.name
    moved.parent.mkdir(parents=True)
    for piece in (b"", data[:40], data[40:]):
        append(moved, piece)
        assert watch.agrees()
    assert watch.report.economics != before.economics


def test_another_session_that_grows_beside_it_causes_no_reading(tmp_path, monkeypatch):
    root = rollout(shutil.copytree(CODEX_SAMPLE, tmp_path / "codex"))
    other = Path(shutil.copy(rollout(FIXTURES / "codex/v1-0.128.0"), root.parent))
    rest, own = hold_back(other, 3), hold_back(root, 3)
    watch = Watch(root)
    monkeypatch.setattr(following, "read_tree", spy := mock.Mock(wraps=following.read_tree))
    append(other, rest)
    assert not watch.look() and not spy.called
    append(root, own)
    assert watch.look() and spy.called


def test_a_workers_file_that_vanishes_gives_a_note_until_it_is_back(session, worker, tmp_path):
    watch, data = Watch(session), worker.read_bytes()
    whole = watch.report
    # Kept elsewhere, so that the file which comes back is another one.
    worker.rename(tmp_path / "aside")
    assert watch.look() and watch.agrees() and watch.notes == f"{worker} has vanished"
    worker.write_bytes(data)
    assert watch.look() and watch.report == whole and not watch.notes


def test_what_is_known_stands_while_the_session_is_gone(session):
    rest = hold_back(session, 5)
    watch, data = Watch(session), session.read_bytes()
    shutil.rmtree(session.parent)
    assert not watch.look() and f"{session} has vanished" in watch.notes
    session.parent.mkdir()
    session.write_bytes(data + rest)
    # Whether it also counts as replaced depends on whether the disk reuses its inode.
    assert watch.look() and watch.agrees() and f"{session} has vanished" not in watch.notes


@pytest.mark.parametrize("how", ["shortened", "rotated", "rewritten"])
def test_a_file_that_is_no_longer_the_same_is_read_afresh(how, session, worker):
    watch, data = Watch(session), worker.read_bytes()
    if how == "shortened":
        hold_back(worker, 4)
    else:
        if how == "rotated":
            worker.rename(f"{worker}.1")
        worker.write_bytes(data.replace(b'"output_tokens":', b'"output_tokens":1'))
    assert watch.look() and watch.agrees() and watch.notes == f"{worker} was replaced or shortened, and read afresh"


def test_a_locked_store_gives_a_note_and_is_read_once_it_is_free(tmp_path):
    path = shutil.copy(OPENCODE_SAMPLE / "opencode.db", tmp_path)
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("pragma journal_mode = delete")
        watch = Watch(path)
        writer.execute("update session set title = 'renamed'")
        writer.execute("begin exclusive")
        assert not watch.look() and "locked" in watch.notes
        writer.execute("rollback")
        watch.until(lambda: not watch.notes)
        assert watch.agrees()


def test_a_session_is_followed_by_its_id(home):
    pieces = replay(CLAUDE_SAMPLE, home / ".claude")
    watch = Watch(next(pieces).stem[:8])
    assert len(list(islice(pieces, 100))) == 100 and watch.look() and watch.agrees()
