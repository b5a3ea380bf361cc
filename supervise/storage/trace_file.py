"""The file that `collect` fills: each request as a 4-byte big-endian length and a protobuf body.

It only ever grows, and by whole requests. Several processes may append to it at once.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from io import FileIO

from supervise.storage.files import cannot_write, make_folder, write_all
from supervise.storage.guard import RefusedOutputError, refuse_place

_LENGTH_BYTES = 4
# The tag of `resource_spans` or `resource_logs`.
_BODY_START = b"\x0a"


class TraceFile:
    def __init__(self, path: str) -> None:
        refuse_place(path)
        self._path = path
        self._file = self._open()
        # Counts the files that have been at the path.
        self.number = 1
        self._least_size = 0

    def _open(self) -> FileIO:
        if os.path.exists(self._path) and not os.path.isfile(self._path):
            raise RefusedOutputError(self._path, "it is not a regular file")
        make_folder(os.path.dirname(self._path))
        try:
            # Spans hold prompts, so a new file is the user's alone.
            file = FileIO(self._path, "a+", opener=partial(os.open, mode=0o600))
            with _locked(file):
                is_whole = _holds_whole_requests(file)
        except OSError as error:
            raise cannot_write(self._path, error) from None
        if not is_whole:
            file.close()
            why = "it holds something other than whole requests that `collect` kept. Name another file"
            raise RefusedOutputError(self._path, why)
        return file

    def append(self, body: bytes) -> None:
        """On the disk when this returns. If it raises, the file is as it was."""
        try:
            with _locked(self._file):
                size = self._file.seek(0, os.SEEK_END)
                try:
                    write_all(self._file.fileno(), len(body).to_bytes(_LENGTH_BYTES) + body)
                    os.fsync(self._file.fileno())
                except OSError:
                    self._file.truncate(size)
                    raise
                self._least_size = size + _LENGTH_BYTES + len(body)
        except OSError as error:
            raise cannot_write(self._path, error) from None

    def is_moved(self) -> bool:
        """Whether what was written is gone from the path: removed, renamed, or copied away and emptied."""
        try:
            there = os.stat(self._path)
        except OSError:
            return True
        return not os.path.samestat(there, os.fstat(self._file.fileno())) or there.st_size < self._least_size

    def follow_path(self) -> int:
        """Call it before `append`, as a log may be rotated or its folder cleared. Returns the file's number."""
        if self._file.closed:
            raise RefusedOutputError(self._path, "collecting has ended")
        if self.is_moved():
            old, self._file = self._file, self._open()
            old.close()
            self.number, self._least_size = self.number + 1, 0
        return self.number

    def close(self) -> None:
        self._file.close()


@contextmanager
def _locked(file: FileIO) -> Iterator[None]:
    if sys.platform == "win32":
        yield
        return
    import fcntl

    # Some network file systems have no locks.
    with suppress(OSError):
        fcntl.flock(file, fcntl.LOCK_EX)
    try:
        yield
    finally:
        with suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_UN)


def _holds_whole_requests(file: FileIO) -> bool:
    """Whatever followed a request that is cut off would be read as its rest."""
    size, position = file.seek(0, os.SEEK_END), 0
    while position < size:
        file.seek(position)
        head = file.read(_LENGTH_BYTES + 1)
        if head[_LENGTH_BYTES:] != _BODY_START:
            return False
        position += _LENGTH_BYTES + int.from_bytes(head[:_LENGTH_BYTES])
    return position == size
