"""A run that was saved twice counts once, from its fullest copy.

A name that is cheap to get says which runs may be copies, and only those are looked into. One of them is a copy if
another has all its marks. So a backup made half way is a copy, and a repetition under the same name is not.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Set
from typing import NamedTuple, TypeVar

from supervise.readers.kit.compression import fullest_first
from supervise.readers.source import Run
from supervise.readers.stores.base import Store

K = TypeVar("K", bound=Hashable)


class Holding(NamedTuple):
    """What one copy has of its run."""

    # Such as its calls' ids and times. Without any, it is never taken for a copy.
    marks: Set[Hashable]
    # Decides between copies with the same marks.
    size: tuple[int, ...] = ()


def namesakes(names: Mapping[K, Hashable]) -> list[K]:
    """Those whose name another has too. None is no name."""
    counts = Counter(names.values())
    return [key for key, name in names.items() if name is not None and counts[name] > 1]


def find_copies(held: Mapping[K, Holding]) -> dict[K, K]:
    """From each copy to the fuller one that stands for it. Of two alike, the first stays."""
    holders: dict[Hashable, list[K]] = defaultdict(list)
    copies = {}
    for key in sorted(held, key=lambda key: (len(held[key].marks), held[key].size), reverse=True):
        marks = held[key].marks
        candidates = min((holders[mark] for mark in marks), key=len, default=[])
        if fuller := [other for other in candidates if marks <= held[other].marks]:
            copies[key] = fuller[0]
        else:
            for mark in marks:
                holders[mark].append(key)
    return copies


def nearest_first(paths: Iterable[str]) -> list[str]:
    """A backup tends to lie deeper than its original, or to have a longer name."""
    return sorted(paths, key=lambda path: (path.count("/"), len(path), path))


def joined_batches(
    batches: Mapping[str, list[str]], copies: Mapping[str, str], name_of: Callable[[str], str]
) -> dict[str, list[str]]:
    """The runs of each folder, without the copies. Folders that share a run are one batch, under the fullest's path.

    A run stays in its own folder if that batch has another of its name, as when it was done again.
    """
    if not copies:
        return dict(batches)
    replaced = set(copies.values())

    def fullness(folder: str) -> tuple[int, int]:
        return len(batches[folder]), sum(path in replaced for path in batches[folder])

    homes: dict[str, str] = {}
    joined: dict[str, list[str]] = defaultdict(list)
    for folder in sorted(nearest_first(batches), key=fullness, reverse=True):
        runs = list(dict.fromkeys(copies.get(path, path) for path in batches[folder]))
        home = next((homes[path] for path in runs if path in homes), folder)
        taken = set(map(name_of, joined[home]))
        for path in runs:
            if path not in homes:
                homes[path] = folder if name_of(path) in taken else home
                joined[homes[path]].append(path)
    return {folder: joined[folder] for folder, runs in batches.items() if joined[folder] or not runs}


def one_run_per_session(source: str, store: Store, sessions: Mapping[str, Hashable]) -> list[Run]:
    """`sessions` says which one each file holds. A run is read from its fullest file, and the others are members."""
    copies: dict[Hashable, list[str]] = defaultdict(list)
    for path, session in sessions.items():
        copies[session].append(path)
    ranked = (fullest_first(store, same) for same in copies.values())
    return [Run(source, path, members=tuple(others)) for path, *others in ranked]


def without_copies(marks: dict[str, set[K]]) -> list[str]:
    """For files that may be pieces of one another: those that tell something new. Of two alike, the first stays."""
    seen: set[K] = set()
    kept = []
    for path in sorted(marks, key=lambda path: -len(marks[path])):
        if not (marks[path] and marks[path] <= seen):
            seen |= marks[path]
            kept.append(path)
    return kept
