"""The part of a trace file that a decoder has in hand, and the log of how far it got."""

from collections.abc import Iterator

from msgspec import Struct

from supervise.readers.kit.streaming import FileFaults

# Small enough to stay in the processor's cache while it is decoded.
_REFILL_BYTES = 256 * 1024


class Unreadable(Exception):
    """A record is damaged, or cut off."""


class Window:
    """`data[at:]` is unread. Reading more drops what lies before `at`, so other places in `data` do not last."""

    def __init__(self, chunks: Iterator[bytes], offset: int = 0) -> None:
        self.data, self.at = b"", 0
        self._chunks, self._dropped = chunks, offset

    @property
    def offset(self) -> int:
        """Of `at` in the file's content."""
        return self._dropped + self.at

    @property
    def left(self) -> int:
        return len(self.data) - self.at

    def has(self, size: int) -> bool:
        """Reads until so many bytes are in hand, if the file has them."""
        while self.left < size:
            if not self.read_more():
                return False
        return True

    def read_more(self) -> bool:
        """Doubles what is in hand, so that a long record is not copied over and over. False at the end."""
        parts, wanted = [], max(self.left, _REFILL_BYTES)
        while wanted > 0 and (chunk := next(self._chunks, None)) is not None:
            parts.append(chunk)
            wanted -= len(chunk)
        if parts:
            self._drop(parts)
        return bool(parts)

    def _drop(self, parts: list[bytes]) -> None:
        self._dropped += self.at
        self.data, self.at = b"".join([memoryview(self.data)[self.at :], *parts]), 0


class Progress(Struct):
    """How far a file was read well. If it grows, reading can go on from there."""

    faults: FileFaults
    offset: int = 0
    # The number of the line or request at `offset`.
    number: int = 1
    # The number at the end of the file, which may lie past blank lines or a program's prints.
    last_number: int = 1
    skipped_before: int = 0
    # The trace and span ids that can be made out in a record that is cut off.
    torn_spans: list[tuple[str, str]] = []

    def reached(self, offset: int, number: int) -> None:
        self._not_torn()
        self.offset, self.number, self.skipped_before = offset, number, len(self.faults.damage.skipped)

    def lost(self, number: int, *, may_be_torn: bool) -> None:
        """A record is torn, and not damaged, only if nothing follows it."""
        self._not_torn()
        self.faults.damage.torn = number
        if not may_be_torn:
            self._not_torn()

    def rewind(self) -> None:
        """Forgets the faults after `offset`."""
        del self.faults.damage.skipped[self.skipped_before :]
        self.faults.damage.torn, self.faults.failure, self.torn_spans = None, None, []

    def _not_torn(self) -> None:
        damage = self.faults.damage
        if damage.torn:
            damage.skipped += [] if damage.skipped[-1:] == [damage.torn] else [damage.torn]
            damage.torn, self.torn_spans = None, []
