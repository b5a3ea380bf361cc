"""The bodies of requests and answers, in OTLP's two encodings."""

import base64
import gzip
import io
import json
import zlib
from http import HTTPStatus
from typing import Any, TypeVar

from google.protobuf import json_format
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status, TracesData

from supervise.base import limits
from supervise.base.errors import cause
from supervise.base.text import shorten
from supervise.record.collected import EVALUATION_KEY

T = TypeVar("T", TracesData, LogsData)

PROTOBUF = "application/x-protobuf"
JSON = "application/json"

_URL_SAFE = str.maketrans("+/", "-_")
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
        traces = _from_json(body, TracesData()) if content_type == JSON else _from_protobuf(body)
        if any(len(span.trace_id) != 16 or len(span.span_id) != 8 for span in spans_of(traces)):
            raise ValueError("a span lacks a trace id of 16 bytes or a span id of 8")
    except Exception as error:
        # Protobuf's JSON parser lets out errors of many kinds, even SystemError.
        raise RefusedError(HTTPStatus.BAD_REQUEST, f"its body is not OTLP traces: {cause(error)}") from None
    return traces


def evaluations_in(body: bytes, content_type: str) -> LogsData:
    """The log records of a request that are evaluation results. No other is kept."""
    kept = LogsData()
    if EVALUATION_KEY.encode() not in body:
        return kept
    try:
        logs = _from_json(body, LogsData()) if content_type == JSON else LogsData.FromString(body)
    except Exception as error:
        raise RefusedError(HTTPStatus.BAD_REQUEST, f"its body is not OTLP logs: {cause(error)}") from None
    records = (record for group in logs.resource_logs for scope in group.scope_logs for record in scope.log_records)
    if results := [record for record in records if any(pair.key == EVALUATION_KEY for pair in record.attributes)]:
        kept.resource_logs.add().scope_logs.add().log_records.extend(results)
    return kept


def spans_of(traces: TracesData) -> list[Span]:
    return [span for resource in traces.resource_spans for scope in resource.scope_spans for span in scope.spans]


def _from_protobuf(body: bytes) -> TracesData:
    traces = TracesData.FromString(body)
    # Other bytes may happen to parse, as fields that are all unknown.
    if body and not traces.resource_spans:
        raise ValueError("it has none of their fields")
    return traces


def _from_json(body: bytes, into: T) -> T:
    request = json.loads(body, object_hook=_as_protobuf_reads)
    if not isinstance(request, dict):
        raise ValueError("it is not a JSON object")
    return json_format.ParseDict(request, into, ignore_unknown_fields=True)


def _as_protobuf_reads(fields: dict[str, Any]) -> dict[str, Any]:
    for key, value in fields.items():
        if not isinstance(value, str):
            continue
        if len(value) == _HEX_DIGITS.get(key):
            # OTLP writes ids in hex. Protobuf's parser would take that for base64, and give other bytes.
            fields[key] = base64.urlsafe_b64encode(bytes.fromhex(value)).decode()
        elif key in _HEX_DIGITS or key == "bytesValue":
            # The parser's decoder is the URL-safe one, which from Python 3.15 warns of `+` and `/`.
            fields[key] = value.translate(_URL_SAFE)
        elif not value.isascii():
            # JavaScript can cut a text in the middle of a character, which protobuf refuses.
            fields[key] = value.encode(errors="replace").decode()
    return fields


def answer_body(content_type: str, problem: str | None) -> bytes:
    """An empty response, or a `google.rpc.Status`, whose message has the same field number as in a span's status."""
    if content_type == JSON:
        return json.dumps({"message": problem} if problem else {}).encode()
    return Status(message=problem or "").SerializeToString()
