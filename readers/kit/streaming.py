"""A transcript, read from chunks of any size, in memory that does not grow with it."""

import copyreg
import io
import pickle
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from typing import Any, Generic, TypeVar, cast

from msgspec import Struct, field

from supervise.base import limits
from supervise.base.errors import cause
from supervise.base.lines import Damage, Utf8Stream, decode_all
from supervise.readers.kit.compression import chunks
from supervise.readers.kit.printed import json_in
from supervise.readers.stores.base import Store
from supervise.record.text import Said

T = TypeVar("T")
Found = TypeVar("Found")


class FileFaults(Struct):
    """What could not be read of one file."""

    damage: Damage
    unknown_types: Counter[str] = field(default_factory=Counter)
    failure: str | None = None

    @property
    def loss(self) -> str | None:
        """Why lines are missing, be it only a torn last one."""
        return self.failure or self.damage.reason or (self.damage.cut_off if self.damage.torn else None)

    def fail(self, error: OSError) -> None:
        self.failure = f"{self.damage.name} is unreadable ({cause(error)})"


class LineDecoder(Generic[T]):
    """Bytes in, rows out. A half-written line waits for its end.

    With `has_stderr`, the file is what a program printed: a line with no JSON object is no damage.
    """

    def __init__(self, shape: type[T], damage: Damage, *, has_stderr: bool = False) -> None:
        self._shape, self._damage, self._has_stderr = shape, damage, has_stderr
        self._utf8 = Utf8Stream()
        self._unfinished = bytearray()
        self._lines_seen = 0

    def feed(self, data: bytes, *, is_last: bool = False) -> list[T]:
        lines = io.BytesIO(self._utf8.feed(data, is_last=is_last)).readlines() or [b""]
        rest = b"" if is_last or lines[-1].endswith(b"\n") else lines.pop()
        if lines:
            lines[0], self._unfinished = b"".join((self._unfinished, lines[0])), bytearray()
        # Of a line over the limit, only enough is kept to show that it is.
        self._unfinished += rest[: limits.LINE_BYTES + 1 - len(self._unfinished)]
        first, self._lines_seen = self._lines_seen + 1, self._lines_seen + len(lines)
        return decode_all(self._records(lines, is_last=is_last), self._shape, self._damage, first)

    def _records(self, lines: list[bytes], *, is_last: bool) -> list[bytes]:
        """Override it for a format in which a record need not be one line."""
        if not self._has_stderr:
            return lines
        # Blanked and not dropped, so that the other lines keep their numbers.
        return list(map(json_in, lines))


class Scanner(ABC, Generic[T, Found]):
    """Gathers what a file's rows say. Snapshots copy it, so it must hold only plain data."""

    def __init__(self, name: str, shape: type[T], *, has_stderr: bool = False) -> None:
        self.faults = FileFaults(Damage(name))
        self._decoder = LineDecoder(shape, self.faults.damage, has_stderr=has_stderr)

    def feed(self, data: bytes) -> None:
        self._take(self._decoder.feed(data))

    def snapshot(self) -> Found:
        """What a file of the bytes so far would give. It changes nothing, so more may be fed."""
        copy: Scanner[T, Found] = _copied(self)
        return copy._finish()

    def read(self, store: Store, path: str) -> Found:
        """Scans a whole file, without the cost of a snapshot's copy. The scanner is spent after it."""
        self._scan(store, path)
        return self._finish()

    def _scan(self, store: Store, path: str) -> None:
        try:
            for chunk in chunks(store, path):
                self.feed(chunk)
        except OSError as error:
            self.faults.fail(error)

    def _next_file(self, name: str, shape: type[T]) -> None:
        """For a transcript that goes on in another file, which has faults of its own."""
        self._take(self._decoder.feed(b"", is_last=True))
        self.faults = FileFaults(Damage(name))
        self._decoder = LineDecoder(shape, self.faults.damage)

    def _finish(self) -> Found:
        self._take(self._decoder.feed(b"", is_last=True))
        return self._found()

    @abstractmethod
    def _take(self, rows: list[T]) -> None: ...

    @abstractmethod
    def _found(self) -> Found: ...


def _copied(value: T) -> T:
    """Several times as fast as `deepcopy`. Whole texts are never changed, so the copy shares them."""
    shared: list[Said] = []

    def share(said: Said) -> tuple[type[Said], tuple[int]]:
        shared.append(said)
        return Said, (len(shared) - 1,)

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            found = super().find_class(module, name)
            return shared.__getitem__ if found is Said else found

    pickler = pickle.Pickler(packed := io.BytesIO())
    pickler.dispatch_table = {**copyreg.dispatch_table, Said: share}
    pickler.dump(value)
    packed.seek(0)
    try:
        return cast("T", Unpickler(packed).load())
    finally:
        # A class is freed only by the garbage collector, and this one would hold the texts until then.
        shared.clear()


def stream_rows(store: Store, path: str, shape: type[T], damage: Damage, *, has_stderr: bool = False) -> Iterator[T]:
    decoder = LineDecoder(shape, damage, has_stderr=has_stderr)
    for chunk in chunks(store, path):
        yield from decoder.feed(chunk)
    yield from decoder.feed(b"", is_last=True)
