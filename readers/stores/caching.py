"""The disk, with a place where the scans of its files are saved from one command to the next."""

from typing import Protocol

from supervise.readers.stores.disk import DiskStore


class ScanCache(Protocol):
    """`basis` stands for all that a scan rests on. An entry with another basis is as good as absent."""

    def has(self, name: str, basis: str) -> bool: ...

    def load(self, name: str, basis: str) -> bytes | None: ...

    def takes(self, file_bytes: int) -> bool:
        """Whether the scan of so large a file is to be saved."""

    def save(self, name: str, basis: str, content: bytes) -> None: ...


class CachingStore(DiskStore):
    def __init__(self, scans: ScanCache) -> None:
        self.scans = scans
