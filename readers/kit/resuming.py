"""Scans a transcript, unless its scan was saved. In a followed run, each scan goes on where the last one stopped."""

import os
import time
from collections.abc import Callable, Sequence
from typing import Any, BinaryIO, Generic

from supervise.readers.kit.compression import CHUNK_BYTES, PACKED_ENDINGS
from supervise.readers.kit.saved_scans import scan_or_load
from supervise.readers.kit.streaming import Found, Scanner
from supervise.readers.stores.base import Store
from supervise.readers.stores.followed import FollowedStore

# So much of the start and of the end of what was read must still be there for a file to count as the same one.
_EDGE_BYTES = 4096


def scan(
    store: Store, paths: Sequence[str], begin: Callable[[], Scanner[Any, Found]], *, purpose: str, given: object = None
) -> Found:
    """Scans the last of the paths. `begin` makes a scanner that has taken the others; `given` is what else it knows.

    A result that is given again is the same object, so it must not be changed.
    """
    *earlier, path = paths
    if not isinstance(store, FollowedStore):
        return scan_or_load(store, paths, begin, purpose, given)
    store.needed.update(paths)
    # It is put back only after a scan that went well.
    last: _Progress[Found] | None = store.kept.pop((purpose, path), None)
    try:
        basis, stamp = (given, [(other, store.stamp(other)) for other in earlier]), store.stamp(path)
        last = last if last and last.basis == basis else None
        if last is None or last.stamp != stamp:
            last = _go_on(store, path, last, lambda: _Progress(begin(), basis))
            last.stamp = stamp
    except OSError:
        # A plain scan puts the failure into its result.
        scanner = begin()
        found = scanner.read(store, path)
        store.failures += filter(None, [scanner.faults.failure])
        return found
    store.kept[purpose, path] = last
    return last.found


def scan_text(
    store: Store, paths: Sequence[str], begin: Callable[[], Scanner[Any, Found]], given: object = None
) -> Found:
    """`scan`, for a scanner that keeps text, which is never saved."""
    if isinstance(store, FollowedStore):
        return scan(store, paths, begin, purpose="text", given=given)
    return begin().read(store, paths[-1])


class _Progress(Generic[Found]):
    found: Found

    def __init__(self, scanner: Scanner[Any, Found], basis: object) -> None:
        self.scanner, self.basis = scanner, basis
        self.stamp: str | None = None
        self.size = 0
        self.marks: object = None


def _go_on(
    store: FollowedStore, path: str, last: _Progress[Found] | None, afresh: Callable[[], _Progress[Found]]
) -> _Progress[Found]:
    if path.endswith(PACKED_ENDINGS):
        progress = afresh()
        progress.found = progress.scanner.read(store, path)
        if failure := progress.scanner.faults.failure:
            raise OSError(failure)
        return progress
    with store.local_copy(path) as local, open(local, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        if last and last.marks != marks_of(file, last.size):
            store.replaced[path], last = time.monotonic(), None
        # A file that has changed and not grown was written in place.
        progress = last if last and size > last.size else afresh()
        progress.marks = marks_of(file, size)
        file.seek(progress.size)
        while chunk := file.read(min(CHUNK_BYTES, size - progress.size)):
            progress.scanner.feed(chunk)
            progress.size += len(chunk)
    progress.found = progress.scanner.snapshot()
    return progress


def marks_of(file: BinaryIO, size: int) -> tuple[int, bytes, bytes]:
    edge = min(size, _EDGE_BYTES)
    file.seek(0)
    start = file.read(edge)
    file.seek(size - edge)
    return os.fstat(file.fileno()).st_ino, start, file.read(edge)
