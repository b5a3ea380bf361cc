"""A span as it was sent, whatever its encoding."""

from collections.abc import Callable
from hashlib import blake2b
from typing import TypeAlias

from msgspec import Struct

Value: TypeAlias = str | int | float | bool | list[object] | dict[str, object] | None
Attributes: TypeAlias = dict[str, Value]
# Whether an attribute of a span, an event or a resource is read at all.
Wanted: TypeAlias = Callable[[str], bool]


EVALUATION = "gen_ai.evaluation.result"


class SpanEvent(Struct, gc=False):
    name: str
    attributes: Attributes
    # Epoch nanoseconds.
    at: int | None = None


class SentSpan(Struct, gc=False):
    """Ids are lower-case hex, and times are epoch nanoseconds."""

    trace_id: str
    span_id: str
    parent_id: str | None
    name: str
    started_at: int | None
    ended_at: int | None
    attributes: Attributes
    # Shared by the spans of one request.
    resource: Attributes
    events: list[SpanEvent] = []
    is_error: bool = False
    status_message: str | None = None
    has_remote_parent: bool = False
    dropped_attributes: int = 0
    is_log_record: bool = False


def evaluation_record(trace_id: str, span_id: str | None, at: int | None, attributes: Attributes) -> SentSpan:
    """An evaluation's log record, as a span below the one that it is about. A repeat gets the same id."""
    key = blake2b(repr((span_id, at, attributes)).encode(), digest_size=8).hexdigest()
    event = SpanEvent(EVALUATION, attributes, at)
    return SentSpan(trace_id, key, span_id, EVALUATION, None, at, {}, {}, [event], is_log_record=True)
