"""A store knows where bytes are kept, and nothing of what they mean."""

from contextlib import AbstractContextManager
from typing import Protocol, TypeAlias

Listing: TypeAlias = dict[str, bool]

# How a user names standard input, and what reports call it.
STDIN, STDIN_REF = "-", "<stdin>"
# An empty folder that a store lists in place of what it cannot read. A search takes it for one unreadable run.
LEFT_OUT = "<left out>"


class Store(Protocol):
    """Disk, a bucket or an archive. Paths are joined with `/`.

    Only a missing file raises FileNotFoundError; a denied, failed or cut-off read raises another OSError.
    """

    def __hash__(self) -> int: ...

    @property
    def on_disk(self) -> bool:
        """Whether its paths are this machine's own."""

    @property
    def remote(self) -> bool:
        """Whether each call crosses a network."""

    def list(self, folder: str) -> Listing | None:
        """The names in a folder, each with whether it is a folder itself; None if there is no such folder."""

    def read(self, path: str, first: int | None = None) -> bytes:
        """A regular file, or its first bytes."""

    def stamp(self, path: str) -> str | None:
        """Something that changes when the file does; None if there is no such file."""

    def local_copy(self, path: str) -> AbstractContextManager[str]:
        """A path on this machine with the file's bytes, and with its `-wal` beside it if it has one."""

    def ref(self, path: str) -> str:
        """What to call a path in a report."""


def is_sqlite(store: Store, path: str) -> bool:
    return store.stamp(path) is not None and store.read(path, 16) == b"SQLite format 3\0"
