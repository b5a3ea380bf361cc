"""The disk, with a place where the scans of its files are saved from one command to the next."""

from contextlib import AbstractContextManager
from typing import Protocol

from supervise.readers.stores.base import Listing
from supervise.readers.stores.disk import DiskStore


class ScanCache(Protocol):
    """`basis` stands for all that a scan rests on. An entry with another basis is as good as absent."""

    def has(self, name: str, basis: str) -> bool: ...

    def load(self, name: str, basis: str) -> bytes | None: ...

    def takes(self, file_bytes: int) -> bool:
        """Whether the scan of so large a file is to be saved."""

    def save(self, name: str, basis: str, content: bytes) -> None: ...


class CachingStore(DiskStore):
    def __init__(self, disk: DiskStore, scans: ScanCache) -> None:
        """`disk` may have kept copies."""
        self._disk, self.scans = disk, scans

    def list(self, folder: str) -> Listing | None:
        return self._disk.list(folder)

    def read_stamped(self, path: str, first: int | None = None) -> tuple[bytes, str]:
        return self._disk.read_stamped(path, first)

    def stamp(self, path: str) -> str | None:
        return self._disk.stamp(path)

    def local_copy(self, path: str) -> AbstractContextManager[str]:
        return self._disk.local_copy(path)
