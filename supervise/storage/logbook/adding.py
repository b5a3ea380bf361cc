"""Adds a sighting to what the logbook has of its session."""

import sqlite3
from collections.abc import Collection, Sequence

from msgspec import msgpack
from msgspec.structs import asdict, replace

from supervise.readers.sources.logbook.database import entries_in, facts_of, origin_of
from supervise.readers.sources.logbook.entries import Entry, journal_of, pack, unpack
from supervise.readers.sources.logbook.marks import call_digests, first_marks, is_call, marks_in
from supervise.record.journal import Event
from supervise.storage.logbook.restoring import Reading, may_have_lost, restore
from supervise.storage.logbook.sightings import Outline, Sighting
from supervise.storage.logbook.textless import renumber


def earlier_entry(
    database: sqlite3.Connection,
    harness: str,
    session: str,
    place: int,
    homes: Collection[str],
    present: Collection[int],
) -> Entry | None:
    """The same session: in the same place, or else moved. `present` are the places that hold sessions now."""
    namesakes = entries_in(database, "session = ? and harness = ?", [session, harness])
    namesakes = [one for one in namesakes if one.home in homes]
    moved = max((one for one in namesakes if one.place not in present), key=lambda one: one.calls, default=None)
    return next((one for one in namesakes if one.place == place), None) or moved


def joined(database: sqlite3.Connection, earlier: Entry, seen: Sighting) -> Sighting:
    """What the logbook should hold after this sighting."""
    entry = replace(seen.entry, id=earlier.id, first_look=earlier.first_look)
    entry.path, entry.cwd = entry.path or earlier.path, entry.cwd or earlier.cwd
    # A worktree can be told only while its folder exists.
    if entry.cwd == earlier.cwd and earlier.project not in (None, earlier.cwd):
        entry.project = earlier.project
    entry.project = entry.project or earlier.project
    origin, lacks_names = origin_of(database, earlier), earlier.path is not None and not seen.has_names
    has_lost = may_have_lost(origin, seen.origin)
    if not (has_lost or lacks_names):
        return replace(seen, entry=entry)
    old, new = unpack(facts_of(database, earlier)), unpack(seen.facts)
    old_rows, rows, restored = old.rows(), new.rows(), list[str]()
    renumber(old_rows, rows)
    if lacks_names:
        _copy_names(old_rows, rows)
    if has_lost:
        rows, restored = restore(Reading(old.root, old_rows, origin), Reading(new.root, rows, seen.origin))
    calls = list(filter(is_call, rows))
    entry.calls, entry.marks, entry.is_restored = len(calls), first_marks(calls, new.root), bool(restored)
    if restored:
        entry.marks = b"".join(sorted(marks_in(seen.entry.marks + earlier.marks)))
        entry.started_at = min(filter(None, (entry.started_at, earlier.started_at)), default=None)
        entry.last_at = max(filter(None, (entry.last_at, earlier.last_at)), default=None)
    facts = replace(new, journal=journal_of(rows), harness_version=new.harness_version or old.harness_version)
    origin = replace(seen.origin, calls=call_digests(calls), restored=restored)
    return replace(seen, entry=entry, origin=origin, facts=pack(facts))


def restored_journal(database: sqlite3.Connection, earlier: Entry, now: Outline) -> bytes | None:
    if not may_have_lost(old_origin := origin_of(database, earlier), now.origin):
        return None
    old = unpack(facts_of(database, earlier))
    new = Reading(now.root, list(now.journal.rows()), now.origin)
    rows, restored = restore(Reading(old.root, old.rows(), old_origin), new)
    return journal_of(rows) if restored else None


def _copy_names(earlier: Sequence[Event], rows: Sequence[Event]) -> None:
    """`--no-text` adds none, and takes none away."""
    named = {(row.kind, row.id): row for row in earlier if row.title or row.label or row.cwd}
    for row in rows:
        if was := named.get((row.kind, row.id)):
            row.title, row.label, row.cwd = was.title, was.label, was.cwd


def save(database: sqlite3.Connection, seen: Sighting) -> Entry:
    for part in seen.parts:
        database.execute("delete from facts where id = ?", [part])
        database.execute("delete from sessions where id = ?", [part])
    columns = asdict(seen.entry) | {"id": seen.entry.id or None}
    statement = f"insert or replace into sessions ({', '.join(columns)}) values ({', '.join('?' * len(columns))})"
    key = database.execute(statement, list(columns.values())).lastrowid
    values = key, msgpack.encode(seen.origin), seen.facts
    database.execute("insert or replace into facts (id, origin, facts) values (?, ?, ?)", values)
    return replace(seen.entry, id=key or 0)
