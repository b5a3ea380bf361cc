"""Tells whether anything changed below some folders. It asks the disk, since no watcher works on every kind of it."""

import os
import time
from contextlib import suppress
from stat import S_ISDIR
from typing import NamedTuple

# A file's times come from a clock that lags by up to a tick.
_TICK_NS = 20_000_000
# They hold no runs, and often most of a workspace's files.
_SKIPPED = {".git", ".venv", "node_modules", "__pycache__"}


class State(NamedTuple):
    digest: int
    # In nanoseconds. Times in the future do not count.
    last_change: int

    def changed_since(self, moment: int) -> bool:
        return self.last_change >= moment - _TICK_NS


def state_of(places: list[str]) -> State:
    """A place may be a SQLite file, whose news is in a log beside it."""
    digest, times = 0, list[int]()
    waiting = [path for place in places for path in (place, f"{place}-wal")]
    while waiting:
        path = waiting.pop()
        with suppress(OSError):
            status = os.stat(path)
            if S_ISDIR(status.st_mode):
                # A link in a workspace may lead anywhere, or round in a circle.
                if path in places or not os.path.islink(path):
                    waiting += [f"{path}/{name}" for name in os.listdir(path) if name not in _SKIPPED]
            # Merely reading a database makes an empty log, and touches its index.
            elif status.st_size and not path.endswith("-shm"):
                digest ^= hash((path, status.st_size, status.st_mtime_ns))
                # On Windows, the second is when the file was made.
                times += status.st_mtime_ns, status.st_ctime_ns
    now = time.time_ns()
    return State(digest, max((moment for moment in times if moment <= now), default=0))
