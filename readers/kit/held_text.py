"""Spares a transcript its second scan, where both a run's figures and its text are wanted."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from supervise.base import limits
from supervise.readers.kit.compression import PACKED_ENDINGS
from supervise.readers.kit.saved_scans import size_of
from supervise.readers.stores.base import Store

T = TypeVar("T")

_MOST_BYTES = 32 * limits.MIB
# By path and what else the scanner knew: the file's size, and what was found in it.
_held: ContextVar[dict[tuple[str, object], tuple[int, Any]] | None] = ContextVar("held", default=None)


@contextmanager
def holding_text() -> Iterator[None]:
    token = _held.set({})
    try:
        yield
    finally:
        _held.reset(token)


def scan_and_hold(store: Store, path: str, given: object, scan_with_text: Callable[[], T]) -> T | None:
    """None if no text is wanted, or there is no room for it."""
    held = _held.get()
    if held is None or not store.on_disk or path.endswith(PACKED_ENDINGS):
        return None
    size = size_of([path])
    if not size or size + sum(taken for taken, _ in held.values()) > _MOST_BYTES:
        return None
    held[store.ref(path), given] = size, (found := scan_with_text())
    return found


def take_held(store: Store, path: str, given: object, scan_with_text: Callable[[], T]) -> T:
    found: tuple[int, T] | None = (_held.get() or {}).pop((store.ref(path), given), None)
    return found[1] if found else scan_with_text()
