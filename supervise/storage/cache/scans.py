"""What the scan of each large transcript gave, so that a second look at a session reads only the files that changed.

An entry is a file: a digest of what it rests on and of our code, a checksum, and the content. It is written whole
or not at all, and a damaged or outdated one reads as absent. A cache that cannot be written only makes a look slower.
"""

import os
import shutil
import sys
import time
import zlib
from contextlib import suppress
from functools import cache
from hashlib import sha256
from typing import BinaryIO

import msgspec

import supervise
from supervise.base import limits
from supervise.base.errors import SuperviseError
from supervise.readers.stores.disk import DISK
from supervise.storage.files import cannot_write, remove_stale_drafts, replace_file
from supervise.storage.folders import cache_folder

_KEPT_BYTES = 256 * limits.MIB
_KEPT_SECONDS = 14 * 24 * 3600
# A process clears up as it saves its first entry, and again whenever it has saved this much.
_BYTES_BETWEEN_CLEARING = 16 * limits.MIB
_DIGEST_BYTES = sha256().digest_size
_SCANNING_CODE = ("base", "record", "readers")


class SavedScans:
    _until_clearing = 0

    def __init__(self, saves_from_bytes: int | None) -> None:
        """Saves the scans of files that are so large, or with None only reads."""
        self._saves_from_bytes = saves_from_bytes

    def has(self, name: str, basis: str) -> bool:
        with suppress(OSError), open(_path(name), "rb") as file:
            return _is_current(file, basis)
        return False

    def load(self, name: str, basis: str) -> bytes | None:
        with suppress(OSError), open(_path(name), "rb") as file:
            if _is_current(file, basis):
                checksum, content = file.read(4), file.read()
                return content if checksum == _checksum(content) else None
        return None

    def takes(self, file_bytes: int) -> bool:
        return self._saves_from_bytes is not None and file_bytes >= self._saves_from_bytes

    def save(self, name: str, basis: str, content: bytes) -> None:
        with suppress(OSError, SuperviseError):
            os.makedirs(_folder(), 0o700, exist_ok=True)
            replace_file(_path(name), _digest(basis) + _checksum(content) + content, private=True)
            SavedScans._until_clearing -= len(content)
            if SavedScans._until_clearing < 0:
                SavedScans._until_clearing = _BYTES_BETWEEN_CLEARING
                _remove_oldest()


def forget_scans() -> None:
    """All go, since a fork's or a moved file's entry may quote any session."""
    try:
        shutil.rmtree(_folder())
    except OSError as error:
        if os.path.isdir(_folder()):
            raise cannot_write(_folder(), error) from None


def _folder() -> str:
    return os.path.join(cache_folder(), "scans")


def _path(name: str) -> str:
    return os.path.join(_folder(), sha256(name.encode()).hexdigest()[:32])


def _is_current(file: BinaryIO, basis: str) -> bool:
    # Entries are unpickled, so another user's must never be read.
    is_own = sys.platform == "win32" or os.fstat(file.fileno()).st_uid == os.geteuid()
    return is_own and file.read(_DIGEST_BYTES) == _digest(basis)


def _digest(basis: str) -> bytes:
    return sha256(_code() + basis.encode()).digest()


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)


@cache
def _code() -> bytes:
    package = os.path.dirname(supervise.__file__)
    walks = (step for name in _SCANNING_CODE for step in os.walk(os.path.join(package, name)))
    files = sorted(f"{folder}/{name}" for folder, _, names in walks for name in names if name.endswith(".py"))
    versions = supervise.__version__, sys.version, msgspec.__version__
    return sha256(repr((versions, list(map(DISK.stamp, files)))).encode()).digest()


def _remove_oldest() -> None:
    remove_stale_drafts(_folder())
    entries = []
    for entry in os.scandir(_folder()):
        # Another process may have removed or renamed it.
        with suppress(FileNotFoundError):
            entries.append((entry.stat().st_mtime, entry.stat().st_size, entry.path))
    held, oldest = 0, time.time() - _KEPT_SECONDS
    for saved_at, size, path in sorted(entries, reverse=True):
        held += size
        if held > _KEPT_BYTES or saved_at < oldest:
            with suppress(FileNotFoundError):
                os.unlink(path)
