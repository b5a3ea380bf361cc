"""Spans as OTLP JSON and the console exporter spell them. A span without ids raises ValueError."""

import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

from msgspec import Raw, Struct

from supervise.base.lines import decode_or, decoder
from supervise.readers.sources.otel.records import Attributes, SentSpan, SpanEvent, Value, Wanted, evaluation_record
from supervise.record.collected import EVALUATION_KEY

REMOTE_PARENT = 0x200
TRACE_ID_BYTES, SPAN_ID_BYTES = 16, 8
_ERROR = (2, "2", "STATUS_CODE_ERROR")
_STANDARD_BASE64 = str.maketrans("-_", "+/")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class _Array(Struct, gc=False):
    values: "list[_AnyValue]" = []


class _Pair(Struct, gc=False):
    key: str = ""
    value: "_AnyValue | None" = None


class _Map(Struct, gc=False):
    values: list[_Pair] = []


class _AnyValue(Struct, rename="camel", gc=False):
    string_value: str | None = None
    int_value: int | str | None = None
    double_value: float | None = None
    bool_value: bool | None = None
    array_value: _Array | None = None
    kvlist_value: _Map | None = None


class _Attribute(Struct, gc=False):
    key: str = ""
    # Left as it is until the key is known to be wanted: most bytes are prompts.
    value: Raw = Raw(b"{}")


class Resource(Struct, gc=False):
    attributes: list[_Attribute] = []


class _Event(Struct, rename="camel", gc=False):
    name: str = ""
    time_unix_nano: int | float | str | None = None
    attributes: list[_Attribute] = []


class _Status(Struct, frozen=True, gc=False):
    code: int | str = 0
    message: str | None = None


class JsonSpan(Struct, rename="camel", gc=False):
    trace_id: str = ""
    span_id: str = ""
    parent_span_id: str | None = None
    name: str = ""
    flags: int = 0
    start_time_unix_nano: int | float | str | None = None
    end_time_unix_nano: int | float | str | None = None
    attributes: list[_Attribute] = []
    dropped_attributes_count: int = 0
    events: list[_Event] = []
    status: _Status = _Status()


class _ScopeSpans(Struct, gc=False):
    spans: list[JsonSpan] = []


class _ResourceSpans(Struct, rename="camel", gc=False):
    resource: Resource | None = None
    scope_spans: list[_ScopeSpans] = []


class Request(Struct, rename="camel", gc=False):
    resource_spans: list[_ResourceSpans] = []
    resource_logs: Raw = Raw()


class _LogRecord(_Event, gc=False):
    trace_id: str = ""
    span_id: str | None = None
    observed_time_unix_nano: int | float | str | None = None


class _ScopeLogs(Struct, rename="camel", gc=False):
    log_records: list[_LogRecord] = []


class _ResourceLogs(Struct, rename="camel", gc=False):
    scope_logs: list[_ScopeLogs] = []


_decode_value = decoder(_AnyValue).decode


def in_camel_case(request: bytes) -> bytes:
    """With OTLP's keys for those of its `.proto` files, which protobuf's printers can keep."""
    return re.sub(rb'"[a-z]++(?:_[a-z]++)++"(?=\s*:)', lambda key: _camel(key[0]), request)


@lru_cache
def _camel(key: bytes) -> bytes:
    first, _, rest = key.partition(b"_")
    return first + rest.title().replace(b"_", b"")


def spans_of_request(request: Request, is_wanted: Wanted) -> Iterator[SentSpan]:
    for group in request.resource_spans:
        resource = attributes_of(group.resource.attributes, is_wanted) if group.resource else {}
        yield from (span_of_json(span, resource, is_wanted) for scope in group.scope_spans for span in scope.spans)
    yield from evaluations_of(bytes(request.resource_logs), is_wanted)


def evaluations_of(resource_logs: bytes, is_wanted: Wanted) -> Iterator[SentSpan]:
    """The evaluation results among a request's log records. No other log costs a trace anything, damaged or not."""
    if EVALUATION_KEY.encode() not in resource_logs:
        return
    groups: list[_ResourceLogs] = decode_or(in_camel_case(resource_logs), list[_ResourceLogs], [])
    for record in (record for group in groups for scope in group.scope_logs for record in scope.log_records):
        with suppress(ValueError):
            if EVALUATION_KEY in (attributes := attributes_of(record.attributes, is_wanted)):
                ids = hex_id(record.trace_id, TRACE_ID_BYTES), _parent_id(record.span_id)
                at = _whole(record.time_unix_nano) or _whole(record.observed_time_unix_nano)
                yield evaluation_record(*ids, at, attributes)


def span_of_json(span: JsonSpan, resource: Attributes, is_wanted: Wanted) -> SentSpan:
    return SentSpan(
        hex_id(span.trace_id, TRACE_ID_BYTES),
        hex_id(span.span_id, SPAN_ID_BYTES),
        _parent_id(span.parent_span_id),
        span.name,
        _whole(span.start_time_unix_nano) or None,
        _whole(span.end_time_unix_nano) or None,
        attributes_of(span.attributes, is_wanted),
        resource,
        [
            SpanEvent(event.name, attributes_of(event.attributes, is_wanted), _whole(event.time_unix_nano) or None)
            for event in span.events
        ],
        span.status.code in _ERROR,
        span.status.message or None,
        bool(span.flags & REMOTE_PARENT),
        span.dropped_attributes_count,
    )


def attributes_of(attributes: list[_Attribute], is_wanted: Wanted) -> Attributes:
    kept: Attributes = {}
    for attribute in attributes:
        if is_wanted(attribute.key):
            try:
                value = _decode_value(attribute.value)
            except (ValueError, RecursionError):
                value = decode_or(attribute.value, _AnyValue, _AnyValue())
            kept[attribute.key] = value.string_value or _plain(value)
    return kept


def _plain(value: _AnyValue) -> Value:
    if value.int_value is not None:
        return _whole(value.int_value)
    if value.array_value is not None:
        return [_plain(item) for item in value.array_value.values]
    if value.kvlist_value is not None:
        return {pair.key: pair.value and _plain(pair.value) for pair in value.kvlist_value.values}
    if value.double_value is not None:
        return value.double_value
    return value.string_value if value.bool_value is None else value.bool_value


def _whole(number: int | float | str | None) -> int | None:
    try:
        return whole if number is not None and -(2**63) <= (whole := int(number)) < 2**63 else None
    except (ValueError, OverflowError):
        return None


def hex_id(text: str, size: int) -> str:
    """From hex of either case, or from base64, which has another length."""
    text = text.removeprefix("0x") if len(text) == 2 * size + 2 else text
    raw = bytes.fromhex(text) if len(text) == 2 * size else b64decode(text.translate(_STANDARD_BASE64) + "==")
    if len(raw) != size:
        raise ValueError("not an id")
    return raw.hex()


def _parent_id(text: str | None) -> str | None:
    """Some writers give a root a parent of zeros."""
    return found if text and (found := hex_id(text, SPAN_ID_BYTES)).strip("0") else None


class _Context(Struct, gc=False):
    trace_id: str = ""
    span_id: str = ""


class _ConsoleStatus(Struct, frozen=True, gc=False):
    status_code: str = ""
    description: str | None = None


class _Named(Struct, gc=False):
    name: str = ""
    attributes: dict[str, Any] | None = None


class ConsoleSpan(_Named, gc=False):
    context: _Context | None = None
    parent_id: str | None = None
    start_time: datetime | None = None
    end_time: datetime | None = None
    status: _ConsoleStatus = _ConsoleStatus()
    events: list[_Named] = []
    resource: _Named | None = None


def spans_of_console(span: ConsoleSpan, is_wanted: Wanted) -> Iterator[SentSpan]:
    """Nothing for any other object that a program printed, such as a metric or a log record."""
    if span.context and span.context.span_id and span.start_time:
        yield SentSpan(
            hex_id(span.context.trace_id, TRACE_ID_BYTES),
            hex_id(span.context.span_id, SPAN_ID_BYTES),
            _parent_id(span.parent_id),
            span.name,
            _nanoseconds(span.start_time),
            _nanoseconds(span.end_time) if span.end_time else None,
            _wanted(span, is_wanted),
            _wanted(span.resource, is_wanted) if span.resource else {},
            [SpanEvent(event.name, _wanted(event, is_wanted)) for event in span.events],
            span.status.status_code == "ERROR",
            span.status.description or None,
        )


def _wanted(holder: _Named, is_wanted: Wanted) -> Attributes:
    return {key: value for key, value in (holder.attributes or {}).items() if is_wanted(key)}


def _nanoseconds(time: datetime) -> int | None:
    return _whole((time.replace(tzinfo=time.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1) * 1000)
