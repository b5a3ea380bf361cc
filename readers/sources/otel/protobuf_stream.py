"""Finds the spans in OTLP protobuf: requests end to end, or each after its length.

A request is a list of resources with their spans. It is parsed span by span, so it can have any size.
After damage, reading goes on where the next request seems to start.
"""

import io
import re
from collections.abc import Iterable, Iterator

from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import ResourceLogs
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from supervise.base import limits
from supervise.base.lines import Damage
from supervise.readers.kit.streaming import FileFaults
from supervise.readers.sources.otel.encodings import (
    FIELD_1,
    FIELD_2,
    FRAME_BYTES,
    SPAN_IDS,
    ZSTD_START,
    signal_at,
    varint,
)
from supervise.readers.sources.otel.json_spans import REMOTE_PARENT, SPAN_ID_BYTES, TRACE_ID_BYTES
from supervise.readers.sources.otel.json_stream import JsonStream
from supervise.readers.sources.otel.records import Attributes, SentSpan, SpanEvent, Value, Wanted, evaluation_record
from supervise.readers.sources.otel.window import Progress, Unreadable, Window
from supervise.readers.stores.packing import unpacked_chunks
from supervise.record.collected import EVALUATION_KEY

# A request's first span starts within so many bytes.
_START_BYTES = 64 * 1024
_HEADER_BYTES = 11
_HAS_LENGTH = 2
_MAY_START_REQUEST = re.compile(rb"\n(?=[\x80-\xff]{0,4}[\0-\x7f][\n\x12])|" + re.escape(ZSTD_START))


class _CutOff(Unreadable):
    """The file ends inside a record."""


class ProtobufStream(Window):
    def __init__(self, chunks: Iterator[bytes], progress: Progress, is_wanted: Wanted, *, is_framed: bool) -> None:
        super().__init__(chunks, progress.offset)
        self._is_wanted = is_wanted
        self._progress, self._is_framed = progress, is_framed

    def spans(self) -> Iterator[SentSpan]:
        number = self._progress.number
        while self.has(1):
            start = self.offset
            try:
                yield from self._frame() if self._is_framed else self._resource_spans()
                self._progress.reached(self.offset, number + 1)
            except (Unreadable, DecodeError, OSError) as error:
                ids = re.findall(SPAN_IDS, self.data[self.at : self.at + _START_BYTES])
                self._progress.lost(number, may_be_torn=isinstance(error, _CutOff))
                self._progress.torn_spans = [(trace.hex(), span.hex()) for trace, span in ids]
                self._find_request(after=start)
            number += 1
        self._progress.last_number = number

    def _frame(self) -> Iterator[SentSpan]:
        self._need(FRAME_BYTES)
        size = int.from_bytes(self.data[self.at : self.at + FRAME_BYTES])
        self.at += FRAME_BYTES
        end = self.offset + size
        if self.has(len(ZSTD_START)) and size and self.data.startswith(ZSTD_START, self.at):
            self._need(size)
            yield from _spans_of_packed(self.data[self.at : self.at + size], self._is_wanted)
            self.at += size
        while self.offset < end:
            yield from self._resource_spans()
        if self.offset != end:
            raise Unreadable

    def _resource_spans(self) -> Iterator[SentSpan]:
        self._need(1)
        if self.data[self.at] != FIELD_1:
            raise Unreadable
        self.has(_START_BYTES)
        is_other_signal = signal_at(self.data, self.at) == "other"
        _, size = self._header()
        if is_other_signal:
            evaluations = _evaluations(self._next(size), self._is_wanted)
            self.at += size
            yield from evaluations
        else:
            yield from self._span_by_span(size)

    def _span_by_span(self, size: int) -> Iterator[SentSpan]:
        resource: Attributes = {}
        for tag, length in self._fields(size):
            if tag == FIELD_1:
                resource = _attributes(Resource.FromString(self._next(length)).attributes, self._is_wanted)
            elif tag == FIELD_2:
                for inner_tag, inner_length in self._fields(length):
                    if inner_tag == FIELD_2:
                        yield _sent(Span.FromString(self._next(inner_length)), resource, self._is_wanted)

    def _fields(self, size: int) -> Iterator[tuple[int, int]]:
        """Each tag and length in a message. A field is passed only after the caller has made sense of it."""
        end = self.offset + size
        while self.offset < end:
            tag, length = self._header()
            if (field_end := self.offset + length) > end:
                raise Unreadable
            yield tag, length
            self._need(rest := field_end - self.offset)
            self.at += rest

    def _header(self) -> tuple[int, int]:
        is_in_hand = self.has(_HEADER_BYTES)
        try:
            if (tag := self.data[self.at]) & 7 != _HAS_LENGTH:
                raise Unreadable
            size, self.at = varint(self.data, self.at + 1)
        except IndexError:
            raise (Unreadable if is_in_hand else _CutOff) from None
        return tag, size

    def _next(self, size: int) -> bytes:
        self._need(size)
        return self.data[self.at : self.at + size]

    def _need(self, size: int) -> None:
        if size > limits.LINE_BYTES:
            raise Unreadable
        if not self.has(size):
            raise _CutOff

    def _find_request(self, after: int) -> None:
        """Moves to the next place that starts like a request of spans, or to the end."""
        lead = FRAME_BYTES * self._is_framed
        self.at += self.offset == after
        while True:
            is_last = not self.has(2 * _START_BYTES)
            end = len(self.data) - (0 if is_last else _START_BYTES)
            for match in _MAY_START_REQUEST.finditer(self.data, self.at + lead):
                if match.start() >= end:
                    break
                if (lead and match[0] == ZSTD_START) or signal_at(self.data, match.start()) == "spans":
                    self.at = match.start() - lead
                    return
            self.at = end if is_last else end - lead
            if is_last:
                return


def _spans_of_packed(record: bytes, is_wanted: Wanted) -> Iterator[SentSpan]:
    """The Collector packs each request by itself, whether that is protobuf or JSON."""
    body = b"".join(unpacked_chunks(io.BytesIO(record), limits.ARTIFACT_BYTES))
    progress = Progress(FileFaults(damage := Damage("")))
    if body.startswith(b"{"):
        yield from JsonStream(iter([body]), progress, is_wanted, has_prints=False).spans()
    else:
        yield from ProtobufStream(iter([body]), progress, is_wanted, is_framed=False).spans()
    if damage.skipped or damage.torn:
        raise Unreadable


def _evaluations(group: bytes, is_wanted: Wanted) -> list[SentSpan]:
    """Those among a resource's log records. Metrics have none, but may have the same attribute."""
    if EVALUATION_KEY.encode() not in group:
        return []
    try:
        records = [record for scope in ResourceLogs.FromString(group).scope_logs for record in scope.log_records]
    except DecodeError:
        return []
    return [
        evaluation_record(
            record.trace_id.hex(),
            record.span_id.hex() or None,
            record.time_unix_nano or record.observed_time_unix_nano or None,
            attributes,
        )
        for record in records
        if len(record.trace_id) == TRACE_ID_BYTES
        and EVALUATION_KEY in (attributes := _attributes(record.attributes, is_wanted))
    ]


def _sent(span: Span, resource: Attributes, is_wanted: Wanted) -> SentSpan:
    trace_id, span_id, parent_id, status = span.trace_id, span.span_id, span.parent_span_id, span.status
    if len(trace_id) != TRACE_ID_BYTES or len(span_id) != SPAN_ID_BYTES:
        raise Unreadable
    return SentSpan(
        trace_id.hex(),
        span_id.hex(),
        parent_id.hex() if any(parent_id) else None,
        span.name,
        span.start_time_unix_nano or None,
        span.end_time_unix_nano or None,
        _attributes(span.attributes, is_wanted),
        resource,
        [
            SpanEvent(event.name, _attributes(event.attributes, is_wanted), event.time_unix_nano or None)
            for event in span.events
        ],
        status.code == Status.STATUS_CODE_ERROR,
        status.message or None,
        bool(span.flags & REMOTE_PARENT),
        span.dropped_attributes_count,
    )


def _attributes(attributes: Iterable[KeyValue], is_wanted: Wanted) -> Attributes:
    return {key: _plain(attribute.value) for attribute in attributes if is_wanted(key := attribute.key)}


def _plain(value: AnyValue) -> Value:
    if text := value.string_value:
        return text
    match kind := value.WhichOneof("value"):
        case "string_value" | "int_value" | "double_value" | "bool_value":
            plain: Value = getattr(value, kind)
            return plain
        case "array_value":
            return [_plain(item) for item in value.array_value.values]
        case "kvlist_value":
            return {pair.key: _plain(pair.value) for pair in value.kvlist_value.values}
    return None
