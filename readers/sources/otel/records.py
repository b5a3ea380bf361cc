"""A span as it was sent, whatever its encoding."""

from typing import TypeAlias

from msgspec import Struct

Value: TypeAlias = str | int | float | bool | list[object] | None
Attributes: TypeAlias = dict[str, Value]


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
