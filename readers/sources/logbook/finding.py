"""The sessions of logbooks that were given as a source. No byte of them changes, and no file appears beside them."""

import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from supervise.base.errors import SuperviseError, reading
from supervise.readers.source import Run
from supervise.readers.sources.logbook.database import check_whole, entries_in, facts_of, opened, origin_of, version_of
from supervise.readers.sources.logbook.entries import Entry, Logged
from supervise.readers.sources.logbook.overlap import counted_once
from supervise.readers.sources.logbook.source import run_of
from supervise.readers.stores.base import Store

_WAL_MODE = b"\x02\x02"


def run_called(store: Store, path: str, session: str | None) -> Run:
    """A logbook's session with all its calls. Without one of that name, the run has no contents."""
    named = [_run(path, *one) for one in _with_namesakes(sessions_in(store, path))]
    matches = [run for run in named if run.session == session]
    matches = matches or [run for run in named if (run.session or "").startswith(session or "")]
    return matches[0] if len(matches) == 1 else Run("logbook", path, session)


def _with_namesakes(sessions: list[Logged]) -> list[tuple[Logged, bool]]:
    names = Counter(one.entry.session for one in sessions)
    return [(one, names[one.entry.session] > 1) for one in sessions]


def _run(path: str, logged: Logged, has_namesake: bool) -> Run:
    """The path of its files was another machine's, so it goes by its place in the logbook."""
    return run_of(path, Logged(replace(logged.entry, path=None), logged.facts), has_namesake=has_namesake)


def runs_in(store: Store, paths: list[str]) -> list[Run]:
    """A call that several hold counts for the fullest session. A logbook that cannot be read stands as one run."""
    unreadable: list[Run] = []
    found: list[tuple[str, Logged, bool]] = []
    for path in paths:
        try:
            found += [(path, *one) for one in _with_namesakes(sessions_in(store, path, only_own=True))]
        except SuperviseError:
            unreadable.append(Run("logbook", path))
    found.sort(key=lambda one: (-one[1].entry.calls, -(one[1].entry.last_at or 0), -len(one[1].facts)))
    # Each logbook has ids of its own.
    entries = _without_bare_copies([replace(one.entry, id=number) for number, (_, one, _) in enumerate(found)])
    runs = []
    for counted in counted_once(list(entries), lambda entry: found[entry.id][1].facts):
        path, logged, has_namesake = found[counted.entry.id]
        runs.append(_run(path, Logged(logged.entry, counted.facts), has_namesake))
    return runs + unreadable


def _without_bare_copies(entries: list[Entry]) -> Iterator[Entry]:
    """A session with no call to know it by is known by its id."""
    seen = set()
    for entry in entries:
        if entry.marks or (entry.harness, entry.session) not in seen:
            seen.add((entry.harness, entry.session))
            yield entry


def sessions_in(store: Store, path: str, *, only_own: bool = False) -> list[Logged]:
    """Raises `SuperviseError` for one that is damaged or from a newer version."""
    ref = store.ref(path)
    with reading(ref), _untouched(store, path) as database:
        database.execute("begin")
        if not version_of(database, ref):
            return []
        check_whole(database)
        entries = entries_in(database)
        if only_own:
            entries = _own(entries, {entry.home for entry in entries if origin_of(database, entry).is_at_home})
        return [Logged(entry, facts_of(database, entry)) for entry in entries]


def _own(entries: list[Entry], at_home: set[str]) -> list[Entry]:
    """Without samples. A folder elsewhere is the user's own if work went on in it, or if its harness has no other."""
    began: dict[str, int] = {}
    for entry in entries:
        began[entry.home] = min(entry.first_look, began.get(entry.home, entry.first_look))
    own = at_home | {one.home for one in entries if began[one.home] < (one.last_at or 0) <= one.last_look}
    harnesses = {entry.harness for entry in entries if entry.home in own}
    return [entry for entry in entries if entry.home in own or entry.harness not in harnesses]


@contextmanager
def _untouched(store: Store, path: str) -> Iterator[sqlite3.Connection]:
    """One that was copied in the middle of a write has a side file, and SQLite writes to put the two together."""
    sides = [ending for ending in ("-journal", "-wal") if store.stamp(path + ending)]
    with store.local_copy(path) as local, tempfile.TemporaryDirectory(prefix="supervise-") as scratch:
        if sides or store.read(path, 20)[18:] == _WAL_MODE:
            copy = f"{scratch}/copy"
            for ending in sides:
                with open(copy + ending, "wb") as side:
                    side.write(store.read(path + ending))
            local = shutil.copyfile(local, copy)
        with opened(local, store.ref(path)) as database:
            yield database
