"""Spares the scan of a file that has not changed since an earlier command saved its result."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import sha256
from typing import Any, cast

from msgspec import ValidationError

from supervise.readers.kit.packed_scans import pack, unpack
from supervise.readers.kit.streaming import Found, Scanner
from supervise.readers.stores.base import Store
from supervise.readers.stores.caching import ScanCache
from supervise.readers.stores.watched import scan_cache_of

# A smaller file is scanned in about the time that its entry takes to load.
_SMALLEST_BYTES = 64 * 1024
# The purpose of the scans that `scan_all` runs.
_AGENTS = "agents"


def scan_or_load(
    store: Store, paths: Sequence[str], begin: Callable[[], Scanner[Any, Found]], purpose: str, given: object
) -> Found:
    cache = scan_cache_of(store)
    if cache is None or (size := size_of(paths)) < _SMALLEST_BYTES or (basis := _basis(store, paths)) is None:
        return begin().read(store, paths[-1])
    name = _name(paths, purpose)
    start = sha256(repr(given).encode()).digest()
    if (saved := cache.load(name, basis)) and saved.startswith(start):
        # A call's input may be a sum, and so too large to be decoded as a count.
        with suppress(ValidationError):
            return cast("Found", unpack(saved[len(start) :]))
    scanner = begin()
    found = scanner.read(store, paths[-1])
    if cache.takes(size) and not scanner.faults.failure and (packed := pack(found)):
        cache.save(name, basis, start + packed)
    return found


def bytes_to_scan(store: Store, paths: Sequence[str]) -> int:
    """0 for a transcript whose agents are saved."""
    size, cache = size_of(paths), scan_cache_of(store)
    return 0 if cache and size >= _SMALLEST_BYTES and _is_saved(cache, store, paths) else size


def _is_saved(cache: ScanCache, store: Store, paths: Sequence[str]) -> bool:
    basis = _basis(store, paths)
    return basis is not None and cache.has(_name(paths, _AGENTS), basis)


def size_of(paths: Sequence[str]) -> int:
    try:
        return sum(map(os.path.getsize, paths))
    except (OSError, ValueError):
        return 0


def _name(paths: Sequence[str], purpose: str) -> str:
    return repr((purpose, os.path.abspath(paths[-1])))


def _basis(store: Store, paths: Sequence[str]) -> str | None:
    """It is taken before the scan, so a file that grows meanwhile counts as changed."""
    try:
        return repr([(path, store.stamp(path)) for path in paths])
    except OSError:
        return None
