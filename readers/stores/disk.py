"""This machine's own files."""

import errno
import os
import stat
from collections import defaultdict
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext, suppress

from supervise.base import limits
from supervise.base.text import encodable
from supervise.readers.stores.base import Listing, Store

# Without O_NONBLOCK, opening a named pipe would wait for a writer.
_READ_ONLY = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_NOT_THERE = (FileNotFoundError, NotADirectoryError, ValueError)
_WORTH_A_LISTING = 16


def too_large(limit: int = limits.ARTIFACT_BYTES) -> OSError:
    return OSError(errno.EFBIG, f"it is over the limit of {limits.in_words(limit)}")


def no_such_file() -> FileNotFoundError:
    return FileNotFoundError(errno.ENOENT, "No such file")


def stamp_of(path: str, status: os.stat_result) -> str:
    """A program can put a file's size and time back, as `cp -p` does, but not the time at which its inode changed."""
    # Run by root, SQLite sets the owner of a `-wal` even to read it, which moves that time.
    inode_changed = 0 if path.endswith("-wal") else status.st_ctime_ns
    return f"{status.st_size}:{status.st_mtime_ns}:{inode_changed}:{status.st_ino}"


def size_in(stamp: str) -> int:
    return int(stamp.partition(":")[0])


def wal_of(store: Store, path: str) -> str:
    """SQLite keeps it beside a link's target."""
    return (os.path.realpath(path) if store.on_disk and os.path.islink(path) else path) + "-wal"


def links_among(paths: Iterable[str]) -> set[str]:
    """Where many are in one folder, it is listed again. Asking about each took an eighth of a search for sessions."""
    by_folder: dict[str, list[str]] = defaultdict(list)
    for path in paths:
        by_folder[path.rpartition("/")[0]].append(path)
    links: set[str] = set()
    for folder, own in by_folder.items():
        if folder and len(own) >= _WORTH_A_LISTING:
            with suppress(OSError), os.scandir(folder) as entries:
                listed = {f"{folder}/{entry.name}" for entry in entries if entry.is_symlink()}
                own = [path for path in own if path in listed]
        links.update(filter(os.path.islink, own))
    return links


class DiskStore:
    on_disk = True
    remote = False

    def list(self, folder: str) -> Listing | None:
        try:
            entries = list(os.scandir(folder))
        except _NOT_THERE:
            return None
        try:
            return {entry.name: entry.is_dir() for entry in entries}
        except OSError:
            # A link that loops, or leads where we may not look.
            return {entry.name: os.path.isdir(entry.path) for entry in entries}

    def read(self, path: str, first: int | None = None) -> bytes:
        return self.read_stamped(path, first)[0]

    def read_stamped(self, path: str, first: int | None = None) -> tuple[bytes, str]:
        """Raw descriptors, as a round reads tens of thousands of small files."""
        try:
            descriptor = os.open(path, _READ_ONLY)
        except _NOT_THERE:
            raise no_such_file() from None
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise OSError(errno.EINVAL, "it is not a regular file")
            size = status.st_size if first is None else min(first, status.st_size)
            if size > limits.ARTIFACT_BYTES:
                raise too_large()
            data = os.read(descriptor, size)
            while len(data) < size and (more := os.read(descriptor, size - len(data))):
                data += more
            return data, stamp_of(path, status)
        finally:
            os.close(descriptor)

    def stamp(self, path: str) -> str | None:
        try:
            status = os.stat(path)
        except _NOT_THERE:
            return None
        return stamp_of(path, status) if stat.S_ISREG(status.st_mode) else None

    def local_copy(self, path: str) -> AbstractContextManager[str]:
        if self.stamp(path) is None:
            raise no_such_file()
        return nullcontext(path)

    def ref(self, path: str) -> str:
        return encodable(path)


DISK = DiskStore()
