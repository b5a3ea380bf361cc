"""This machine's files together with the copies that `supervise keep` made, which stand in under the originals' paths.

The copy of `/a/b.jsonl` is `kept/files/a/b.jsonl.zst` in the logbook. It is read where the original is gone or cut
short, so every source finds and reads a kept session as it would any other.
"""

import errno
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from functools import cache
from typing import NamedTuple

from platformdirs.unix import Unix

from supervise.base import limits
from supervise.readers.stores.base import Listing
from supervise.readers.stores.copies import scratch_copy
from supervise.readers.stores.disk import DISK, DiskStore
from supervise.readers.stores.packing import unpacked_chunks, unpacked_size, unpacking

ENDING = ".zst"
# A file that differs from its copy within so many bytes was written anew.
_START_BYTES = 1024


class Extract(NamedTuple):
    """What a source took out of a file that sessions share, to be kept at a path of its own."""

    path: str
    # None if its copy is up to date.
    content: bytes | None


class KeptStore(DiskStore):
    def __init__(self, logbook: str) -> None:
        self.folder = os.path.join(logbook, "kept")
        self.files = os.path.join(self.folder, "files")

    def mirror_of(self, path: str) -> str:
        drive, rest = os.path.splitdrive(os.path.abspath(path))
        return os.path.join(self.files, drive.strip(":\\/"), rest.lstrip("\\/"))

    def copy_of(self, path: str) -> str:
        return self.mirror_of(path) + ENDING

    def list(self, folder: str) -> Listing | None:
        present, kept = super().list(folder), DISK.list(self.mirror_of(folder))
        if kept is None:
            return present
        folders = {name: True for name, is_folder in kept.items() if is_folder}
        files = {name.removesuffix(ENDING): False for name in kept.keys() - folders if name.endswith(ENDING)}
        return folders | files | (present or {})

    def stamp(self, path: str) -> str | None:
        """Like a file's own, it begins with the size of the content."""
        if present := super().stamp(path):
            return present
        kept = DISK.stamp(self.copy_of(path))
        return kept and f"{self.kept_size(path) or 0}:{kept}"

    def read_stamped(self, path: str, first: int | None = None) -> tuple[bytes, str]:
        if not self._stands_in(path):
            return super().read_stamped(path, first)
        stamp = self.stamp(path) or ""
        return self._start(path, first) if first else b"".join(self._chunks(path, limits.ARTIFACT_BYTES)), stamp

    def local_copy(self, path: str) -> AbstractContextManager[str]:
        return scratch_copy(path, self._chunks) if self._stands_in(path) else super().local_copy(path)

    def kept_size(self, path: str) -> int | None:
        """The size that a file had when it was kept. None if it has no copy, or a damaged one."""
        with suppress(OSError):
            return unpacked_size(self.copy_of(path))
        return None

    def begins_as_kept(self, path: str) -> bool:
        with suppress(OSError):
            present, kept = DISK.read(path, _START_BYTES), self._start(path, _START_BYTES)
            return present.startswith(kept) or kept.startswith(present)
        return False

    def _stands_in(self, path: str) -> bool:
        if not os.path.isfile(self.copy_of(path)):
            return False
        try:
            size = os.path.getsize(path)
        except (FileNotFoundError, NotADirectoryError):
            return True
        return size < (self.kept_size(path) or 0) and self.begins_as_kept(path)

    def _start(self, path: str, size: int) -> bytes:
        with open(self.copy_of(path), "rb") as file, unpacking(file) as content:
            return content.read(size)

    def _chunks(self, path: str, limit: int = limits.UNPACKED_BYTES) -> Iterator[bytes]:
        with open(self.copy_of(path), "rb") as file:
            if self.kept_size(path) is None:
                raise OSError(errno.EILSEQ, "its kept copy is damaged")
            yield from unpacked_chunks(file, limit)


def logbook_folder() -> str:
    named = os.environ.get("SUPERVISE_LOGBOOK") or os.path.join(Unix("supervise").user_data_dir, "logbook")
    return os.path.abspath(os.path.expanduser(named))


_kept_in = cache(KeptStore)


def kept_store() -> KeptStore:
    return _kept_in(logbook_folder())


def local_store(near: str | None = None) -> DiskStore:
    """The plain disk, which is quicker, unless something was kept: anywhere, or in or beside the path `near`."""
    store = kept_store()
    folder = store.files if near is None else store.mirror_of(near if os.path.isdir(near) else os.path.dirname(near))
    return store if os.path.isdir(folder) else DISK
