"""One trace file, read in one pass. Of a file that is followed, only what was appended is read again."""

import codecs
import os
import time
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import BinaryIO

from supervise.base import limits
from supervise.parse.lines import Damage, wide_encoding
from supervise.readers.kit.compression import CHUNK_BYTES
from supervise.readers.kit.resuming import marks_of
from supervise.readers.kit.streaming import FileFaults
from supervise.readers.sources.otel.encodings import Encoding
from supervise.readers.sources.otel.json_stream import JsonStream
from supervise.readers.sources.otel.records import SentSpan
from supervise.readers.sources.otel.spans import Span
from supervise.readers.sources.otel.vocabulary import describe
from supervise.readers.sources.otel.window import Progress
from supervise.readers.stores.base import Store
from supervise.readers.stores.followed import FollowedStore
from supervise.readers.stores.packing import PACKED_STARTS, START_BYTES, unpacked_chunks


class TraceFile:
    def __init__(self, path: str, name: str, encoding: Encoding) -> None:
        self.path, self.encoding = path, encoding
        self.progress = Progress(FileFaults(Damage(name, is_binary=encoding in ("protobuf", "framed"))))
        # By trace id, and then by span id.
        self.traces: dict[str, dict[str, Span]] = {}
        self.stamp: str | None = None
        self.size = 0
        self.marks: object = None

    def read_on(self, file: BinaryIO) -> None:
        traces = self.traces
        for sent in self._spans(self._content(file)):
            if (spans := traces.get(sent.trace_id)) is None:
                spans = traces[sent.trace_id] = {}
            keep(spans, describe(sent))

    def _spans(self, chunks: Iterator[bytes]) -> Iterator[SentSpan]:
        if not self.progress.faults.damage.is_binary:
            return JsonStream(chunks, self.progress, has_prints=self.encoding == "console").spans()
        from supervise.readers.sources.otel.protobuf_stream import ProtobufStream

        return ProtobufStream(chunks, self.progress, is_framed=self.encoding == "framed").spans()

    def _content(self, file: BinaryIO) -> Iterator[bytes]:
        """Unpacked, and in UTF-8 if it is text."""
        file.seek(0)
        start = file.read(START_BYTES)
        is_packed, is_text = start.startswith(PACKED_STARTS), not self.progress.faults.damage.is_binary
        if is_packed or (is_text and wide_encoding(start)):
            # Places in the content are not places in the file.
            self.progress = Progress(self.progress.faults)
        self.progress.rewind()
        file.seek(self.progress.offset)
        chunks = (
            unpacked_chunks(file, limits.UNPACKED_BYTES) if is_packed else iter(partial(file.read, CHUNK_BYTES), b"")
        )
        return _until_failure(
            _as_utf8(chunks) if is_text and not self.progress.offset else chunks, self.progress.faults
        )


def keep(spans: dict[str, Span], span: Span) -> None:
    """A span counts once. Some exporters also send it when it starts, so the copy that ends last stands."""
    known = spans.setdefault(span.span_id, span)
    if known is not span and (span.ended_at or 0) > (known.ended_at or 0):
        spans[span.span_id] = span


def read_file(store: Store, path: str, name: str, encoding: Encoding) -> TraceFile:
    """What cannot be read is among its faults, which call it `name`."""
    followed = store if isinstance(store, FollowedStore) else None
    last: TraceFile | None = followed.kept.pop((TraceFile, path), None) if followed else None
    found = TraceFile(path, name, encoding)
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
                found.read_on(file)
    except OSError as error:
        found.progress.faults.fail(error)
        return found
    if followed:
        followed.kept[TraceFile, path] = found
    return found


def _as_utf8(chunks: Iterator[bytes]) -> Iterator[bytes]:
    first = next(chunks, b"")
    whole = chain([first], chunks)
    encoding = wide_encoding(first)
    yield from map(str.encode, codecs.iterdecode(whole, encoding, "replace")) if encoding else whole


def _until_failure(chunks: Iterator[bytes], faults: FileFaults) -> Iterator[bytes]:
    try:
        yield from chunks
    except OSError as error:
        faults.fail(error)
