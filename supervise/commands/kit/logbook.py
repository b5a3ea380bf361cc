"""This machine's logbook during one look at its sessions. No fault of it ever stops a command."""

import os
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from supervise.commands.kit.projects import project_of
from supervise.commands.kit.settings import Settings
from supervise.readers.source import HARNESS_NAMES, Run, built_in
from supervise.readers.sources.logbook.database import LogbookError, entries_in, facts_of, origin_of
from supervise.readers.sources.logbook.entries import Entry
from supervise.readers.sources.logbook.overlap import counted_once, left_workers
from supervise.readers.sources.logbook.source import run_of
from supervise.storage.logbook.sightings import Outline, Sighting, place_of, session_of, storable
from supervise.storage.logbook.transactions import logbook_path, reading, writing

if TYPE_CHECKING:
    from supervise.record.usage import Files


def homes_of(harness: str) -> list[str]:
    return list(map(storable, built_in(harness).home_folders()))


def home_of(run: Run) -> str | None:
    """The harness folder that a run lies in. None for a run that is no session of this machine."""
    homes = built_in(run.source).home_folders() if run.source in HARNESS_NAMES else []
    for resolve in (os.path.abspath, os.path.realpath):
        for home in homes:
            if os.path.join(resolve(run.path), "").startswith(os.path.join(resolve(home), "")):
                return home
    return None


class Recalled(NamedTuple):
    """What the logbook has of a session whose files have just been read."""

    entry: Entry
    # It was read from files of the same sizes, with the same calls.
    is_current: bool
    # The journal with the rows that the files have lost, if there are any. Their own keep their text.
    restored_journal: bytes | None


class Logbook:
    """`runs` are the sessions whose files are there."""

    def __init__(self, settings: Settings, runs: Sequence[Run]) -> None:
        self._warn, self.is_writable = settings.execution.warn, settings.execution.saves_results
        self.is_readable = True
        self._homes = cache(homes_of)
        self._keys = {run: (run.source, place_of(run)) for run in runs}
        self._places = {place for _, place in self._keys.values()}
        self._project_of = cache(project_of)
        self._entries: dict[int, Entry] = {}
        # By harness and place, and then by session: another one may have been written over a file.
        self._by_key: dict[tuple[str, int], dict[str, Entry]] = {}
        # By entry, what this look would have written if it could.
        self._unsaved: dict[int, Sighting] = {}
        # The entries with files that `runs` has counted as workers of a session without its own.
        self.left_workers: set[int] = set()
        self._new_ids = count(-1, -1)

    def load(self) -> None:
        with self._noting_faults(), reading() as database:
            self._load(database)

    def _load(self, database: sqlite3.Connection | None) -> None:
        stored = entries_in(database) if database else []
        self._entries, self._by_key = {}, {}
        for entry in stored:
            if entry.harness in HARNESS_NAMES and entry.home in self._homes(entry.harness):
                self._remember(entry)
        for seen in self._unsaved.values():
            self._remember(seen.entry, seen.parts)

    def _remember(self, entry: Entry, parts: Sequence[int] = ()) -> None:
        for key in (entry.id, *parts):
            if earlier := self._entries.pop(key, None):
                self._by_key[earlier.harness, earlier.place].pop(earlier.session, None)
        self._entries[entry.id] = entry
        self._by_key.setdefault((entry.harness, entry.place), {})[entry.session] = entry

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            yield
        except LogbookError as error:
            if self.is_readable:
                self._warn(f"{error}. Only the sessions whose files exist are counted.")
            self.is_readable = self.is_writable = False
            self._entries, self._by_key = {}, {}

    @property
    def entries(self) -> list[Entry]:
        """Those of the harness folders that are looked in."""
        return list(self._entries.values())

    @property
    def is_of_use(self) -> bool:
        return self.is_writable or bool(self._entries)

    def entry_of(self, run: Run) -> Entry | None:
        there = self._by_key.get(self._keys[run], {})
        return there.get(session_of(run)) if len(there) > 1 else next(iter(there.values()), None)

    def add(self, sightings: Sequence[Sighting]) -> None:
        """All in one transaction. What cannot be written still counts in this look."""
        for seen in sightings:
            seen.entry.project = self._project_of(seen.entry.cwd)
        if sightings and self.is_writable:
            try:
                return self._write(sightings)
            except LogbookError as error:
                self.is_writable = False
                self._warn(f"{error}. Nothing was added to it.")
        if sightings and self._entries:
            with self._noting_faults(), reading() as database:
                for seen in (self._joined(database, one) for one in sightings if database):
                    seen.entry.id = seen.entry.id or next(self._new_ids)
                    self._unsaved[seen.entry.id] = seen
                    self._remember(seen.entry, seen.parts)
        return None

    def _write(self, sightings: Sequence[Sighting]) -> None:
        from supervise.storage.logbook.adding import save

        with writing() as database:
            joined = (self._joined(database, seen) for seen in sightings)
            saved = [(save(database, seen), seen.parts) for seen in joined]
        for entry, parts in saved:
            self._remember(entry, parts)

    def _joined(self, database: sqlite3.Connection, seen: Sighting) -> Sighting:
        from supervise.storage.logbook.adding import earlier_entry, joined
        from supervise.storage.logbook.parts import with_parts

        homes = self._homes(seen.entry.harness)
        earlier = earlier_entry(database, seen.entry.harness, seen.entry.session, seen.entry.place, homes, self._places)
        seen = joined(database, earlier, seen) if earlier else replace(seen, entry=replace(seen.entry))
        return with_parts(database, seen, homes, self._places)

    def recall(self, run: Run, outline: Callable[[], Outline | None]) -> Recalled | None:
        """None for a session that it does not have, which then need not be outlined."""
        with self._noting_faults(), reading() as database:
            if database:
                from supervise.storage.logbook.adding import earlier_entry, restored_journal

                place, homes = place_of(run), self._homes(run.source)
                earlier = earlier_entry(database, run.source, session_of(run), place, homes, self._places)
                if earlier and (now := outline()):
                    is_current = earlier.place == place and origin_of(database, earlier) == now.origin
                    return Recalled(earlier, is_current, restored_journal(database, earlier, now))
        return None

    def runs(self, unreadable: Sequence[Run] = ()) -> "list[tuple[Run, Entry, Files]]":
        """The sessions that the files no longer tell in full, each as a run of the logbook."""
        found: list[tuple[Run, Entry, Files]] = []
        if not (self._missing(unreadable) or self._in_several_databases()):
            return found
        with self._noting_faults(), reading() as database:
            # Another process may have written since.
            self._load(database)
            missing, present = self._missing(unreadable), self._present()
            names = Counter(entry.session for entry in missing)

            def facts(entry: Entry) -> bytes:
                unsaved = self._unsaved.get(entry.id)
                return unsaved.facts if unsaved else facts_of(database, entry) if database else b""

            holders = [*missing, *self._in_several_databases()]
            self.left_workers = left_workers([self._entries[key] for key in present], holders, facts)
            missing = [entry for entry in missing if entry.id not in self.left_workers]
            counted = [self._entries[key] for key in present - self.left_workers - {entry.id for entry in missing}]
            for logged in counted_once(missing, facts, counted):
                run = run_of(logbook_path(), logged, has_namesake=names[logged.entry.session] > 1)
                found.append((run, logged.entry, "present" if logged.entry.id in present else "gone"))
        return found if self.is_readable else []

    def _in_several_databases(self) -> list[Entry]:
        """One database may have a worker without its session, and another have both."""
        runs = [run for run in self._keys if run.session]
        has_several = len({run.path for run in runs}) > 1
        return [entry for run in runs if has_several and (entry := self.entry_of(run))]

    def _present(self) -> set[int]:
        return {entry.id for run in self._keys if (entry := self.entry_of(run))}

    def _missing(self, unreadable: Sequence[Run]) -> list[Entry]:
        """In the order in which they lay claim to a call that several hold."""
        present, unread = self._present(), {entry.id for run in unreadable if (entry := self.entry_of(run))}
        missing = [one for one in self.entries if one.is_restored or one.id in unread or one.id not in present]
        return sorted(missing, key=lambda one: (one.id not in present, -one.calls, one.id))


def gone_sessions(settings: Settings, runs: Sequence[Run]) -> dict[str, Run]:
    """By id, those that only the logbook has. `runs` are the sessions whose files are there."""
    logbook = Logbook(settings, runs)
    logbook.load()
    return {entry.session: run for run, entry, files in reversed(logbook.runs()) if files != "present"}
