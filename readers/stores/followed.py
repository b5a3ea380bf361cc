"""The disk, for a run that is read again and again. It tells cheaply whether another reading is needed."""

import os
import time
import zlib
from collections import deque
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

from supervise.readers.stores.base import Listing, Store
from supervise.readers.stores.disk import DISK, DiskStore, stamp_of
from supervise.readers.stores.watched import Inputs, WatchedStore

T = TypeVar("T")

# Until a stamp is this old, another write may leave it as it is. A database's commit also shows after its stamp does.
_SETTLES_IN_SECONDS = 2
# Finding a run may take a glance at thousands of files. A check takes the newest, and as many others in turn.
_FILES_A_TURN = 50


class FollowedStore(WatchedStore):
    def __init__(self, disk: DiskStore = DISK) -> None:
        super().__init__(disk)
        # What readers keep from one reading to the next, by its purpose and file.
        self.kept: dict[tuple[Hashable, str], Any] = {}
        # By file, when it was found to be no longer the one that had been read.
        self.replaced: dict[str, float] = {}
        # By file, how much of its start was asked for, and a digest of that.
        self._starts: dict[str, tuple[int, int]] = {}
        self.begin_reading()

    def begin_reading(self) -> None:
        self.inputs, self.faulted = Inputs(), False
        self.failures: list[str] = []
        # The files of which more than the start matters.
        self.needed: set[str] = set()
        self._began = time.time()
        self._folders: dict[str, str | None] = {}
        self._busy: list[str] = []
        self._quiet: deque[str] = deque()

    def end_reading(self) -> None:
        files = self.inputs.files
        times = {path: _changed_at(stamp) for path, stamp in files.items() if stamp and path not in self.needed}
        self._quiet = deque(sorted(times, key=times.__getitem__)[:-_FILES_A_TURN])
        self._busy = sorted(files.keys() - set(self._quiet))

    def forget_unused(self) -> None:
        self.kept = {key: kept for key, kept in self.kept.items() if self.inputs.files.get(key[1])}

    def list(self, folder: str) -> Listing | None:
        self._folders.setdefault(folder, _settled_stamp(folder))
        return super().list(folder)

    def read(self, path: str, first: int | None = None) -> bytes:
        if first is None:
            self.needed.add(path)
        data = super().read(path, first)
        if first is not None and first >= self._starts.get(path, (0, 0))[0]:
            self._starts[path] = first, zlib.crc32(data)
        return data

    def local_copy(self, path: str) -> AbstractContextManager[str]:
        self.needed.add(path)
        return super().local_copy(path)

    @property
    def may_be_behind(self) -> bool:
        """Whether a file was read so soon after a write that its stamp proves nothing. A transcript's size does."""
        stamps = (stamp for path in self._busy if ".jsonl" not in path and (stamp := self.inputs.files[path]))
        return any(abs(self._began - _changed_at(stamp)) < _SETTLES_IN_SECONDS for stamp in stamps)

    def has_changed(self) -> bool:
        self._quiet.rotate(_FILES_A_TURN)
        turn = (self._quiet[place] for place in range(min(_FILES_A_TURN, len(self._quiet))))
        try:
            return any(map(self._file_changed, (*self._busy, *turn))) or any(map(self._folder_changed, self._folders))
        except OSError:
            # Where the last reading failed too, it is tried again in its own time.
            return not self.faulted

    def _file_changed(self, path: str) -> bool:
        stamp = self._store.stamp(path)
        if stamp == self.inputs.files[path]:
            return False
        if stamp is None or path in self.needed or path not in self._starts:
            return True
        # Another session's file may grow as it likes.
        size, digest = self._starts[path]
        self.inputs.files[path] = stamp
        return zlib.crc32(self._store.read(path, size)) != digest

    def _folder_changed(self, folder: str) -> bool:
        stamp = _settled_stamp(folder)
        if stamp and stamp == self._folders[folder]:
            return False
        self._folders[folder] = stamp
        return folder in self.inputs.folders and not Inputs({folder: self.inputs.folders[folder]}).unchanged(
            self._store
        )


def _changed_at(stamp: str) -> float:
    return int(stamp.split(":")[1]) / 1e9


def _settled_stamp(folder: str) -> str | None:
    try:
        status = os.stat(folder)
    except OSError:
        return None
    return stamp_of(folder, status) if abs(time.time() - status.st_mtime) > _SETTLES_IN_SECONDS else None


def remembered(read: Callable[[Store, str], T], store: Store, path: str) -> T:
    """What `read` says of one file. While a run is followed, it is asked again only when the file has changed."""
    if not isinstance(store, FollowedStore):
        return read(store, path)
    stamp, kept = store.stamp(path), store.kept.get((read, path))
    if kept is None or kept[0] != stamp:
        kept = store.kept[read, path] = stamp, read(store, path)
    return cast("T", kept[1])
