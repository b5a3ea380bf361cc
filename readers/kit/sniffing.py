"""A look at the start of a file, to tell what it is."""

from collections.abc import Callable, Iterator
from posixpath import splitext
from typing import TypeVar

from supervise.base import limits
from supervise.base.lines import decode_or
from supervise.readers.kit.artifacts import for_each
from supervise.readers.kit.compression import look_at
from supervise.readers.kit.printed import as_printed
from supervise.readers.stores.base import Store

T = TypeVar("T")

FIRST_LOOK = 16 * 1024
_LINES_TRIED = 50
_STDERR_BYTES = 8 * limits.MIB


def look_at_each(store: Store, paths: list[str], look: Callable[[str], T | None]) -> dict[str, T]:
    """What `look` makes of each file that it takes.

    A file that cannot be read is kept if it ends as one of those does, so that its fault is told.
    """
    unreadable: set[str] = set()

    def outcome(path: str) -> T | None:
        try:
            return look(path)
        except OSError:
            unreadable.add(path)
            return None

    found = {path: seen for path, seen in for_each(store, paths, outcome).items() if seen is not None}
    by_ending = {splitext(path)[1]: seen for path, seen in found.items()} if unreadable else {}
    alike = (path for path in sorted(unreadable) if splitext(path)[1] in by_ending)
    return found | {path: by_ending[splitext(path)[1]] for path in alike}


def is_archive(start: bytes) -> bool:
    """An archive may hold a source's files, but is none of them."""
    return start.startswith(b"PK\x03\x04") or start[257:262] == b"ustar"


def first_rows(store: Store, path: str, shape: type[T]) -> Iterator[T]:
    """The first readable lines, reading no more of the file than it takes."""
    size, seen = FIRST_LOOK, 0
    while store.stamp(path) is not None:
        data, is_whole = look_at(store, path, size)
        lines = data.split(b"\n", _LINES_TRIED)[: _LINES_TRIED if is_whole else -1]
        for line in lines[seen:]:
            if (row := decode_or(line, shape, None)) is not None:
                yield row
        if is_whole or len(lines) == _LINES_TRIED or size >= limits.LINE_BYTES or b"{" not in data:
            return
        size, seen = size * 8, len(lines)


def printed_starts(store: Store, path: str) -> Iterator[tuple[bytes, bool]]:
    """Ever longer starts of what a program printed, as UTF-8, and whether each is the whole file.

    Much standard error may come before the first JSON. A search looks at files of every name, so it gives up on
    binary data at once.
    """
    size = FIRST_LOOK
    while store.stamp(path) is not None:
        data, is_whole = look_at(store, path, size)
        if is_archive(data):
            return
        yield data, is_whole
        is_in_json = as_printed(data.rpartition(b"\n")[2]).lstrip().startswith((b"{", b"[{", b'"'))
        if is_whole or b"\0" in data.strip(b"\0") or size >= (limits.LINE_BYTES if is_in_json else _STDERR_BYTES):
            return
        size *= 8
