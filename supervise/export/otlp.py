"""A run as an OTLP protobuf request. Requests joined end to end are again one request, so a round is streamed."""

from typing import Any

from opentelemetry.proto.trace.v1 import trace_pb2

from supervise.export.run_spans import trace_of
from supervise.metrics.facts import Facts
from supervise.record.exported import FORMAT, FORMAT_KEY

_NANOSECONDS = 10**6
_RESOURCE = {"service.name": "supervise", "openinference.project.name": "supervise", FORMAT_KEY: FORMAT}


def otlp_request(facts: Facts) -> bytes:
    trace_id, spans = trace_of(facts)
    request = trace_pb2.TracesData()
    resource = request.resource_spans.add()
    _add(resource.resource.attributes, _RESOURCE)
    scope = resource.scope_spans.add()
    scope.scope.name = "supervise"
    for span in spans:
        sent = scope.spans.add(
            trace_id=trace_id,
            span_id=span.id,
            parent_span_id=span.parent_id or b"",
            name=_utf8(span.name),
            kind=trace_pb2.Span.SPAN_KIND_INTERNAL,
            start_time_unix_nano=span.start * _NANOSECONDS,
            end_time_unix_nano=span.end * _NANOSECONDS,
        )
        _add(sent.attributes, span.attributes)
        for event in span.events:
            _add(sent.events.add(name=event.name, time_unix_nano=event.at * _NANOSECONDS).attributes, event.attributes)
        if span.error is not None:
            sent.status.code, sent.status.message = trace_pb2.Status.STATUS_CODE_ERROR, _utf8(span.error)
    return bytes(request.SerializeToString())


def _add(pairs: Any, attributes: dict[str, Any]) -> None:
    for key, value in attributes.items():
        _set(pairs.add(key=key).value, value)


def _set(target: Any, value: Any) -> None:
    if isinstance(value, bool):
        target.bool_value = value
    elif isinstance(value, int) and abs(value) < 2**63:
        target.int_value = value
    elif isinstance(value, float):
        target.double_value = value
    elif isinstance(value, list):
        target.array_value.SetInParent()
        for item in value:
            _set(target.array_value.values.add(), item)
    else:
        target.string_value = _utf8(str(value))


def _utf8(text: str) -> str:
    """Protobuf refuses lone surrogates, which a path may hold."""
    return text if text.isascii() else text.encode(errors="replace").decode()
