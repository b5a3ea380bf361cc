"""The two seams of input: a store knows where bytes are kept, and a reader knows what they are called."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol, TypeAlias, runtime_checkable

from msgspec import Struct

from supervise.bundle import Bundle

Listing: TypeAlias = dict[str, bool]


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


@runtime_checkable
class Reader(Protocol):
    """One run, recognised and ready to be read."""

    def read(self) -> Bundle: ...


class ReadOptions(Struct, frozen=True, kw_only=True):
    reader: str | None = None
    ws: str | None = None
    patch: str | None = None
    ledger: str | None = None
    supervisor: str | None = None
    session: str | None = None
    opencode_db: str | None = None
    no_opencode: bool = False
    # The opencode stores of whoever runs the command.
    user_stores: tuple[str, ...] = ()
    # A session's other transcripts, where a search has already found them.
    members: tuple[str, ...] | None = None
    jobs: int = 1
    # Called once a reader has handed its work to other processes.
    meanwhile: Callable[[], object] | None = None


Recogniser: TypeAlias = Callable[[Store, str, ReadOptions], Reader | None]
