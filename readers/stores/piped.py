"""Standard input as a store of one file. Sources read a file more than once, so it is kept in a scratch folder."""

import os
import shutil
import sys
import tempfile
import weakref
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import TextIO

from supervise.base import limits
from supervise.base.errors import SuperviseError, UsageError, reading
from supervise.readers.stores.base import STDIN_REF, Listing
from supervise.readers.stores.disk import DISK, no_such_file
from supervise.readers.stores.packing import PACKED_STARTS, START_BYTES, unpacked_chunks

FOLDER = "stdin"


class PipedStore:
    on_disk = False
    remote = False

    def __init__(self, file: str) -> None:
        self._file = file
        # Some sources go by a file's name, so it may be given another.
        self.path = f"{FOLDER}/stdin"

    def list(self, folder: str) -> Listing | None:
        return {self.path.removeprefix(f"{FOLDER}/"): False} if folder == FOLDER else None

    def read(self, path: str, first: int | None = None) -> bytes:
        return DISK.read(self._local(path), first)

    def stamp(self, path: str) -> str | None:
        return DISK.stamp(self._file) if path == self.path else None

    def local_copy(self, path: str) -> AbstractContextManager[str]:
        return DISK.local_copy(self._local(path))

    def ref(self, path: str) -> str:
        return STDIN_REF

    def _local(self, path: str) -> str:
        if path != self.path:
            raise no_such_file()
        return self._file


def standard_input() -> PipedStore:
    if sys.stdin is None or sys.stdin.isatty():
        raise UsageError("`-` means standard input, and nothing is piped in. Pipe a run in, or name its file.")
    with reading(STDIN_REF):
        return _kept(sys.stdin)


@lru_cache(maxsize=1)
def _kept(stream: TextIO) -> PipedStore:
    scratch = tempfile.TemporaryDirectory(prefix="supervise-")
    store = PipedStore(file := os.path.join(scratch.name, "stdin"))
    weakref.finalize(store, scratch.cleanup)
    with open(file, "wb") as copy:
        shutil.copyfileobj(stream.buffer, copy)
    if not (start := DISK.read(file, START_BYTES)):
        raise SuperviseError("Standard input is empty: the program before the pipe printed nothing.")
    if start.startswith(PACKED_STARTS) and not _unpack(file):
        # Under this ending, a source reads as much of it as it can and reports the rest as a gap.
        store.path += ".gz"
    return store


def _unpack(file: str) -> bool:
    """In place, if it is whole."""
    try:
        with open(file, "rb") as packed, open(f"{file}.plain", "wb") as plain:
            plain.writelines(unpacked_chunks(packed, limits.UNPACKED_BYTES))
    except OSError:
        return False
    os.replace(f"{file}.plain", file)
    return True
