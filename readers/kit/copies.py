"""A run that was saved twice counts once."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import TypeVar

from supervise.readers.kit.compression import fullest_first
from supervise.readers.source import Run
from supervise.readers.stores.base import Store

T = TypeVar("T")


def one_run_per_session(source: str, store: Store, sessions: Mapping[str, Hashable]) -> list[Run]:
    """`sessions` says which one each file holds. A run is read from its fullest file, and the others are members."""
    copies: dict[Hashable, list[str]] = defaultdict(list)
    for path, session in sessions.items():
        copies[session].append(path)
    ranked = (fullest_first(store, same) for same in copies.values())
    return [Run(source, path, members=tuple(others)) for path, *others in ranked]


def without_copies(marks: dict[str, set[T]]) -> list[str]:
    """The files that tell something new, given what marks each one's parts. Of two alike, the first stays."""
    seen: set[T] = set()
    kept = []
    for path in sorted(marks, key=lambda path: -len(marks[path])):
        if not (marks[path] and marks[path] <= seen):
            seen |= marks[path]
            kept.append(path)
    return kept
