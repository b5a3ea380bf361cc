"""Workers whose files were seen without their session's have entries of their own, until the session takes them up."""

import sqlite3
from collections.abc import Collection

from msgspec import json
from msgspec.structs import replace

from supervise.readers.sources.logbook.database import entries_in, facts_of, origin_of
from supervise.readers.sources.logbook.entries import Entry, journal_of, pack, unpack
from supervise.readers.sources.logbook.marks import call_digests, first_marks, is_call, marks_in, step_key
from supervise.record.journal import Event
from supervise.storage.logbook.restoring import Reading, restore
from supervise.storage.logbook.sightings import Sighting
from supervise.storage.logbook.textless import renumber

_TOLD_BY_PARENT = ("spawned", "settled", "cancelled")


def with_parts(
    database: sqlite3.Connection, seen: Sighting, homes: Collection[str], present: Collection[int]
) -> Sighting:
    """`present` are the places that hold sessions now."""
    ids = json.encode([seen.entry.session, *seen.workers]).decode()
    where = "session in (select value from json_each(?)) and harness = ? and id != ?"
    for part in entries_in(database, where, [ids, seen.entry.harness, seen.entry.id]):
        if part.home in homes and part.place not in present:
            seen = _with_part(database, seen, part)
    return seen


def _with_part(database: sqlite3.Connection, seen: Sighting, part: Entry) -> Sighting:
    old, new = unpack(facts_of(database, part)), unpack(seen.facts)
    old_rows, rows = old.rows(), new.rows()
    is_namesake = part.session == seen.entry.session
    if is_namesake and any(is_call(row) and row.id == old.root for row in old_rows):
        return seen
    renumber(old_rows, rows)
    if is_namesake:
        old_rows = [row for row in old_rows if row.id != old.root]
    workers = {row.id for row in old_rows if row.kind == "spawned" and row.id}
    earlier = Reading(new.root, _in_place_of(rows, old_rows, workers), origin_of(database, part))
    earlier.origin.restored = sorted(workers)
    rows, restored = restore(earlier, Reading(new.root, rows, seen.origin))
    calls = list(filter(is_call, rows))
    restored = sorted({*seen.origin.restored, *restored})
    entry = replace(seen.entry, calls=len(calls), is_restored=bool(restored))
    entry.marks = b"".join(sorted(marks_in(entry.marks + first_marks(calls, new.root))))
    entry.first_look = min(entry.first_look, part.first_look)
    entry.last_at = max(filter(None, (entry.last_at, part.last_at)), default=None)
    origin = replace(seen.origin, calls=call_digests(calls), restored=restored)
    facts = pack(replace(new, journal=journal_of(rows)))
    return replace(seen, entry=entry, origin=origin, facts=facts, parts=(*seen.parts, part.id))


def _in_place_of(rows: list[Event], part: list[Event], workers: set[str]) -> list[Event]:
    """The session's rows, with the part's for each worker of which that has more."""
    has = {(row.id, step_key(row)) for row in rows if is_call(row)}
    fuller = {row.id for row in part if row.id in workers and is_call(row) and (row.id, step_key(row)) not in has}
    kept = [row for row in rows if row.id not in fuller or row.kind in _TOLD_BY_PARENT]
    told = {(row.id, row.kind) for row in kept}
    own = [row for row in part if row.id in fuller and row.kind != "run-summary" and (row.id, row.kind) not in told]
    return kept + [replace(row, completes="node") if row.completes else row for row in own]
