"""Tells when two rows are one call, within a session and between sessions."""

import zlib
from collections.abc import Hashable, Iterable
from hashlib import blake2b
from typing import TypeGuard

from supervise.record.journal import STEP_KINDS, Event

_MARK_BYTES, _DIGEST_BYTES = 8, 4
_FIRST_CALLS = 5


def is_call(row: object) -> TypeGuard[Event]:
    """A row with neither time nor id cannot be told from another, and is only ever taken with its agent's rest."""
    return type(row) is Event and row.kind == "metered" and not row.completes and bool(row.at or row.call_id)


def is_step(row: Event) -> bool:
    return row.kind in STEP_KINDS or is_call(row)


def step_key(row: Event) -> Hashable:
    """The same at every look at a session, even while the call's counts are still being written."""
    return row.kind, row.at, row.call_id or _input(row)


def call_key(row: Event) -> Hashable:
    """A gateway may reuse an id, but not for the same input at the same instant."""
    return _time(row), row.call_id, _input(row)


def nameless_key(row: Event) -> Hashable:
    """For a call whose id is written on a later line, which a look may not have seen."""
    return row.id, row.at, _input(row)


def _time(row: Event) -> object:
    """Milliseconds are an integer as a source gives them, and a float once they have been stored."""
    return int(row.at) if isinstance(row.at, float) else row.at


def _input(row: Event) -> int | None:
    return row.spend.tokens.input if row.spend and row.spend.tokens else None


def digest(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def call_digests(calls: Iterable[Event]) -> bytes:
    return b"".join([digest(f"{_time(row)} {row.call_id or _input(row)}").to_bytes(_DIGEST_BYTES) for row in calls])


def holds_all(digests: bytes, earlier: bytes) -> bool:
    return digests.startswith(earlier) or set(_as_numbers(digests)).issuperset(_as_numbers(earlier))


def _as_numbers(digests: bytes) -> Iterable[int]:
    return memoryview(digests)[: len(digests) - len(digests) % _DIGEST_BYTES].cast("I")


def first_marks(calls: Iterable[Event], root: str) -> bytes:
    counts: dict[str | None, int] = {}
    marks = []
    for row in calls:
        if (count := counts.get(row.id, 0)) < (_FIRST_CALLS if row.id == root else 1) and _input(row):
            counts[row.id] = count + 1
            marks.append(blake2b(repr(call_key(row)).encode(), digest_size=_MARK_BYTES).digest())
    return b"".join(marks)


def marks_in(marks: bytes) -> set[bytes]:
    return {marks[start : start + _MARK_BYTES] for start in range(0, len(marks), _MARK_BYTES)}
