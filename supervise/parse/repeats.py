"""Rows that were written twice, as by a retried write or a file appended to itself."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from supervise.base.lines import Lines

T = TypeVar("T")


def may_repeat(stamps: Sequence[object]) -> bool:
    """Rows with different times are no repeats, and comparing times is cheaper than comparing lines."""
    return len(set(stamps)) < len(stamps)


def drop_repeats(lines: Lines[T], data: bytes, has_time: Callable[[T], bool]) -> Lines[T]:
    """Takes out the rows that repeat an earlier one byte for byte, and returns them.

    Rows with no time stay, since two events may well look alike but for that.
    """
    # A file past the limit has no rows, and is not worth splitting.
    texts = data.splitlines() if len(lines.rows) > 1 else []
    if len(set(texts)) == len(texts):
        return Lines([], [])
    seen = set[bytes]()
    kept: dict[int, T] = {}
    dropped: dict[int, T] = {}
    for number, row in zip(lines.numbers, lines.rows, strict=True):
        (dropped if texts[number - 1] in seen and has_time(row) else kept)[number] = row
        seen.add(texts[number - 1])
    lines.rows, lines.numbers = list(kept.values()), list(kept)
    return Lines(list(dropped.values()), list(dropped))
