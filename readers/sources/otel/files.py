"""One trace file, read in one pass. Of a file that is followed, only what was appended is read again."""

import os
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from functools import partial
from typing import BinaryIO, NamedTuple

import msgspec

from supervise.base import limits
from supervise.base.lines import Damage, Utf8Stream, wide_encoding
from supervise.readers.kit.compression import CHUNK_BYTES
from supervise.readers.kit.resuming import marks_of
from supervise.readers.kit.scribe import Scribe
from supervise.readers.kit.streaming import FileFaults
from supervise.readers.source import ReadOptions
from supervise.readers.sources.otel.encodings import Encoding
from supervise.readers.sources.otel.json_stream import JsonStream
from supervise.readers.sources.otel.parts import part_ends
from supervise.readers.sources.otel.spans import Span
from supervise.readers.sources.otel.vocabulary import describe, is_wanted, is_wanted_with_text
from supervise.readers.sources.otel.window import Progress
from supervise.readers.stores.base import Store
from supervise.readers.stores.followed import FollowedStore
from supervise.readers.stores.packing import PACKED_STARTS, START_BYTES, unpacked_chunks

_BINARY = ("protobuf", "framed")
_PARTS_WORTH_A_POOL = 4


class _Part(NamedTuple):
    # As MessagePack, which crosses to another process several times as fast as a pickle.
    spans: bytes
    # Its lines, or in protobuf its requests.
    records: int


class TraceFile:
    def __init__(self, path: str, name: str, encoding: Encoding, scribe: Scribe) -> None:
        self.path, self.encoding, self.scribe = path, encoding, scribe
        self.progress = Progress(FileFaults(Damage(name, is_binary=encoding in _BINARY)))
        # By trace id, and then by span id.
        self.traces: dict[str, dict[str, Span]] = {}
        self.stamp: str | None = None
        self.size = 0
        self.marks: object = None

    def read_on(self, file: BinaryIO) -> None:
        chunks = self._content(file)
        self._add(_spans(chunks, self.encoding, self.progress, self.scribe))

    def read_in_parts(self, file: BinaryIO, options: ReadOptions) -> None:
        """Reads with several processes up to the first part with a fault, and leaves the rest to `read_on`."""
        if not self._is_plain(file) or len(ends := part_ends(file, self.encoding)) < _PARTS_WORTH_A_POOL:
            return
        from supervise.base.processes import ProcessPool

        with ProcessPool(min(options.jobs, len(ends))) as pool, suppress(BrokenExecutor):
            parts = pool.map(partial(_read_part, self.path, self.encoding), [0, *ends], ends)
            for end, part in zip(ends, parts, strict=True):
                if part is None:
                    break
                self._add(msgspec.msgpack.decode(part.spans, type=list[Span]))
                self.progress.reached(end, self.progress.number + part.records)

    def _add(self, found: Iterable[Span]) -> None:
        traces = self.traces
        for span in found:
            if (spans := traces.get(span.trace_id)) is None:
                spans = traces[span.trace_id] = {}
            keep(spans, span)

    def _is_plain(self, file: BinaryIO) -> bool:
        """Whether places in its content are places in the file."""
        start = _start(file)
        return not start.startswith(PACKED_STARTS) and (self.encoding in _BINARY or not wide_encoding(start))

    def _content(self, file: BinaryIO) -> Iterator[bytes]:
        """Unpacked, and in UTF-8 if it is text."""
        is_packed, is_text = _start(file).startswith(PACKED_STARTS), self.encoding not in _BINARY
        if not self._is_plain(file):
            self.progress = Progress(self.progress.faults)
        self.progress.rewind()
        file.seek(self.progress.offset)
        chunks = (
            unpacked_chunks(file, limits.UNPACKED_BYTES) if is_packed else iter(partial(file.read, CHUNK_BYTES), b"")
        )
        if is_text and not self.progress.offset:
            chunks = filter(None, map(Utf8Stream().feed, chunks))
        return _until_failure(chunks, self.progress.faults)


def keep(spans: dict[str, Span], span: Span) -> None:
    """A span counts once. Some exporters also send it when it starts, so the copy that ends last stands."""
    known = spans.setdefault(span.span_id, span)
    if known is not span and (span.ended_at or 0) > (known.ended_at or 0):
        spans[span.span_id] = span


def read_file(
    store: Store, path: str, name: str, encoding: Encoding, options: ReadOptions, scribe: Scribe
) -> TraceFile:
    """What cannot be read is among its faults, which call it `name`."""
    followed = store if isinstance(store, FollowedStore) and not scribe.keeps_text else None
    last: TraceFile | None = followed.kept.pop((TraceFile, path), None) if followed else None
    found = TraceFile(path, name, encoding, scribe)
    try:
        stamp = store.stamp(path)
        with store.local_copy(path) as local, open(local, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            if followed and last:
                if last.marks != marks_of(file, last.size):
                    followed.replaced[path] = time.monotonic()
                elif last.stamp == stamp or size > last.size:
                    found = last
            if found.stamp != stamp:
                found.stamp, found.size, found.marks = stamp, size, marks_of(file, size)
                if options.jobs > 1 and store.on_disk and not followed:
                    found.read_in_parts(file, options)
                found.read_on(file)
    except OSError as error:
        found.progress.faults.fail(error)
        return found
    if followed:
        followed.kept[TraceFile, path] = found
    return found


def _spans(chunks: Iterator[bytes], encoding: Encoding, progress: Progress, scribe: Scribe) -> Iterator[Span]:
    wanted = is_wanted_with_text if scribe.keeps_text else is_wanted
    if encoding in _BINARY:
        from supervise.readers.sources.otel.protobuf_stream import ProtobufStream

        spans = ProtobufStream(chunks, progress, wanted, is_framed=encoding == "framed").spans()
    else:
        spans = JsonStream(chunks, progress, wanted, has_prints=encoding == "console").spans()
    return (describe(sent, scribe) for sent in spans)


def _read_part(path: str, encoding: Encoding, start: int, end: int) -> _Part | None:
    """None if it has a fault."""
    progress = Progress(FileFaults(damage := Damage(path)))
    with open(path, "rb") as file:
        file.seek(start)
        chunks = iter(lambda: file.read(min(CHUNK_BYTES, end - file.tell())), b"")
        spans = msgspec.msgpack.encode(list(_spans(chunks, encoding, progress, Scribe())))
    return None if damage.skipped or damage.torn else _Part(spans, progress.last_number - 1)


def _start(file: BinaryIO) -> bytes:
    file.seek(0)
    return file.read(START_BYTES)


def _until_failure(chunks: Iterator[bytes], faults: FileFaults) -> Iterator[bytes]:
    try:
        yield from chunks
    except OSError as error:
        faults.fail(error)
