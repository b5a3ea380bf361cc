"""A store that remembers what was asked of it, so that a saved result can be checked without reading the run."""

import zlib
from contextlib import AbstractContextManager
from typing import TypeAlias

from msgspec import Struct

from supervise.readers.stores.base import Listing, Store
from supervise.readers.stores.caching import CachingStore, ScanCache
from supervise.readers.stores.disk import DiskStore, wal_of

Stamps: TypeAlias = dict[str, str | None]

# Our own reports and their drafts are written among a run's files, and are no input.
_OWN_STEM = "run-report"
_OWN_FILES = {f"{_OWN_STEM}{stem}.{kind}" for stem in ("", "-round") for kind in ("json", "md", "html")}
_OWN_DRAFTS = f".{_OWN_STEM}"


class Inputs(Struct, array_like=True):
    """Every folder and file that a result rests on, absent ones too."""

    folders: Stamps = {}
    files: Stamps = {}

    def unchanged(self, store: Store) -> bool:
        try:
            digests = [_digest(store.list(folder)) for folder in self.folders]
            return digests == [*self.folders.values()] and [*map(store.stamp, self.files)] == [*self.files.values()]
        except OSError:
            return False


def _digest(listing: Listing | None) -> str | None:
    if listing is None:
        return None
    names = "/".join(sorted(listing))
    if _OWN_STEM in names:
        names = "/".join(sorted([name for name in listing.keys() - _OWN_FILES if not name.startswith(_OWN_DRAFTS)]))
    return str(zlib.crc32(names.encode(errors="replace")))


class WatchedStore:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.on_disk, self.remote = store.on_disk, store.remote
        self.scans: ScanCache | None = scan_cache_of(store)
        self.inputs = Inputs()
        # A read failed for another reason than absence, so the result says nothing lasting about the run.
        self.faulted = False
        # The folders that were listed, and held no draft of a report.
        self.without_drafts: set[str] = set()

    def __reduce__(self) -> "tuple[type[WatchedStore], tuple[Store]]":
        """It goes to another process with each file of a session, so it leaves behind what it knows of them all."""
        return WatchedStore, (self._store,)

    def list(self, folder: str) -> Listing | None:
        try:
            listing = self._store.list(folder)
        except OSError:
            self.faulted = True
            raise
        self.inputs.folders.setdefault(folder, _digest(listing))
        if listing and _OWN_DRAFTS not in "".join(listing):
            self.without_drafts.add(folder)
        return listing

    def read(self, path: str, first: int | None = None) -> bytes:
        """The stamp is taken first: a file that changes while it is read then counts as changed."""
        try:
            if isinstance(self._store, DiskStore):
                data, stamp = self._store.read_stamped(path, first)
                self.inputs.files.setdefault(path, stamp)
                return data
            self.stamp(path)
            return self._store.read(path, first)
        except OSError as error:
            is_absent = isinstance(error, FileNotFoundError) and self.inputs.files.setdefault(path, None) is None
            self.faulted |= not is_absent
            raise

    def stamp(self, path: str) -> str | None:
        try:
            stamp = self._store.stamp(path)
        except OSError:
            self.faulted = True
            raise
        self.inputs.files.setdefault(path, stamp)
        return stamp

    def local_copy(self, path: str) -> AbstractContextManager[str]:
        self.stamp(path)
        # A database can have any name.
        if ".jsonl" not in path.rpartition("/")[2]:
            self.stamp(wal_of(self._store, path))
        return self._store.local_copy(path)

    def ref(self, path: str) -> str:
        return self._store.ref(path)


def scan_cache_of(store: Store) -> ScanCache | None:
    return store.scans if isinstance(store, CachingStore | WatchedStore) else None


def report_fault(store: Store) -> None:
    """For a failure that the store cannot see, such as a locked database in a local copy."""
    if isinstance(store, WatchedStore):
        store.faulted = True
