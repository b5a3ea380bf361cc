"""A call that several entries hold, as a copy under a new id does, counts for the first of them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence

from msgspec.structs import replace

from supervise.readers.sources.logbook.entries import Entry, Facts, Logged, journal_of, pack, unpack
from supervise.readers.sources.logbook.marks import call_key, is_call, marks_in
from supervise.record.journal import Event


def counted_once(
    entries: Sequence[Entry], facts_of: Callable[[Entry], bytes], counted: Sequence[Entry] = ()
) -> Iterator[Logged]:
    """Each of `entries` without the calls that an earlier one has, or one that is `counted` from its own files.

    An entry that is left with no call is a copy, and is left out.
    """
    holders: dict[bytes, list[Entry]] = defaultdict(list)
    for entry in counted if entries else ():
        for mark in marks_in(entry.marks):
            holders[mark].append(entry)
    for entry in entries:
        marks, facts = marks_in(entry.marks), facts_of(entry)
        kin = {other.id: other for mark in marks for other in holders.get(mark, ())}
        rest = _without(facts, map(facts_of, kin.values())) if kin else facts
        if rest:
            yield Logged(entry, rest)
            for mark in marks:
                holders[mark].append(entry)


def left_workers(entries: Sequence[Entry], missing: Sequence[Entry], facts_of: Callable[[Entry], bytes]) -> set[int]:
    """The ids of those `entries` that are workers of a `missing` session, and have no call that it lacks.

    Where each agent has a file of its own, a worker whose session's file went is found as a session itself.
    """
    holders: dict[bytes, list[Entry]] = defaultdict(list)
    for entry in missing:
        for mark in marks_in(entry.marks):
            holders[mark].append(entry)

    def is_worker_of(entry: Entry, holder: Entry) -> bool:
        try:
            own, rows = unpack(facts_of(entry)), unpack(facts_of(holder)).rows()
        except ValueError:
            return False
        is_spawned = any(row.kind == "spawned" and row.parent and row.id == own.root for row in rows)
        calls = {call_key(row) for row in rows if is_call(row)}
        return is_spawned and all(call_key(row) in calls for row in own.rows() if is_call(row))

    def is_left(entry: Entry) -> bool:
        kin = {other.id: other for mark in marks_in(entry.marks) for other in holders.get(mark, ())}
        return any(is_worker_of(entry, other) for other in kin.values() if other.calls > entry.calls)

    return {entry.id for entry in entries if is_left(entry)}


def _without(packed: bytes, others: Iterator[bytes]) -> bytes | None:
    try:
        facts = unpack(packed)
        rows = facts.rows()
    except ValueError:
        # It is reported when it is read.
        return packed
    own = {call_key(row) for row in rows if is_call(row)}
    for other in others:
        if not (own := own - _calls_in(other)):
            return None
    return pack(_with_only(facts, rows, own))


def _calls_in(packed: bytes) -> set[Hashable]:
    try:
        return {call_key(row) for row in unpack(packed).rows() if is_call(row)}
    except ValueError:
        return set()


def _with_only(facts: Facts, rows: list[Event], own: set[Hashable]) -> Facts:
    """A worker whose calls all count elsewhere goes with them. A harness's total would pay for them again."""
    had = Counter(row.id for row in rows if is_call(row))
    rows = [row for row in rows if not is_call(row) or call_key(row) in own]
    has = Counter(row.id for row in rows if is_call(row))
    parents = {row.parent for row in rows if row.kind == "spawned"}
    moved = had.keys() - has.keys() - parents - {facts.root}
    rows = [replace(row, total=None) if row.total else row for row in rows if row.id not in moved]
    return replace(facts, journal=journal_of([_doubted(row) if row.completes else row for row in rows]))


def _doubted(rest: Event) -> Event:
    """What a total has beyond the calls may or may not be counted with the other session."""
    return Event("lost", rest.id, reason="a part of its total is shared with another session", hides=["spend"])
