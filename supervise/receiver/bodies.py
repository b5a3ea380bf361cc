"""The bodies of requests and answers, in OTLP's two encodings."""

import base64
import gzip
import io
import json
import zlib
from http import HTTPStatus
from typing import Any

from google.protobuf import json_format
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status, TracesData

from supervise.base import limits
from supervise.base.errors import cause
from supervise.base.text import shorten

PROTOBUF = "application/x-protobuf"
JSON = "application/json"

_HEX_DIGITS = {"traceId": 32, "spanId": 16, "parentSpanId": 16, "trace_id": 32, "span_id": 16, "parent_span_id": 16}


class RefusedError(Exception):
    """A request that is not kept. The message says why."""

    def __init__(self, status: HTTPStatus, why: str) -> None:
        super().__init__(shorten(why, 300))
        self.status = status


def check_size(size: int) -> None:
    if size > limits.REQUEST_BYTES:
        why = f"it is over the limit of {limits.in_words(limits.REQUEST_BYTES)}. Lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE"
        raise RefusedError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, why)


def unpack(body: bytes, encoding: str) -> bytes:
    """Stops at the size limit, however much more there is."""
    try:
        if encoding == "gzip":
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(limits.REQUEST_BYTES + 1)
        elif encoding == "deflate":
            stream = zlib.decompressobj()
            body = stream.decompress(body, limits.REQUEST_BYTES + 1)
            if not stream.eof and len(body) <= limits.REQUEST_BYTES:
                raise EOFError("it is cut off")
        elif encoding not in ("", "identity"):
            raise RefusedError(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, f"it is packed with {encoding}, not gzip or deflate")
    except (OSError, EOFError, zlib.error) as error:
        raise RefusedError(HTTPStatus.BAD_REQUEST, f"its body is not valid {encoding}: {cause(error)}") from None
    check_size(len(body))
    return body


def decode(body: bytes, content_type: str) -> TracesData:
    """`TracesData` has the wire form of an export request, and needs no gRPC."""
    try:
        traces = _from_json(body) if content_type == JSON else _from_protobuf(body)
        if any(len(span.trace_id) != 16 or len(span.span_id) != 8 for span in spans_of(traces)):
            raise ValueError("a span lacks a trace id of 16 bytes or a span id of 8")
    except Exception as error:
        # Protobuf's JSON parser lets out errors of many kinds, even SystemError.
        raise RefusedError(HTTPStatus.BAD_REQUEST, f"its body is not OTLP traces: {cause(error)}") from None
    return traces


def spans_of(traces: TracesData) -> list[Span]:
    return [span for resource in traces.resource_spans for scope in resource.scope_spans for span in scope.spans]


def _from_protobuf(body: bytes) -> TracesData:
    traces = TracesData.FromString(body)
    # Other bytes may happen to parse, as fields that are all unknown.
    if body and not traces.resource_spans:
        raise ValueError("it has none of their fields")
    return traces


def _from_json(body: bytes) -> TracesData:
    request = json.loads(body, object_hook=_as_protobuf_reads)
    if not isinstance(request, dict):
        raise ValueError("it is not a JSON object")
    return json_format.ParseDict(request, TracesData(), ignore_unknown_fields=True)


def _as_protobuf_reads(fields: dict[str, Any]) -> dict[str, Any]:
    for key, value in fields.items():
        if not isinstance(value, str):
            continue
        if len(value) == _HEX_DIGITS.get(key):
            # OTLP writes ids in hex. Protobuf's parser would take that for base64, and give other bytes.
            fields[key] = base64.b64encode(bytes.fromhex(value)).decode()
        elif not value.isascii():
            # JavaScript can cut a text in the middle of a character, which protobuf refuses.
            fields[key] = value.encode(errors="replace").decode()
    return fields


def answer_body(content_type: str, problem: str | None) -> bytes:
    """An empty response, or a `google.rpc.Status`, whose message has the same field number as in a span's status."""
    if content_type == JSON:
        return json.dumps({"message": problem} if problem else {}).encode()
    return Status(message=problem or "").SerializeToString()
