"""A span as it is exported, before it is encoded. Times are epoch milliseconds."""

import hashlib
from typing import Any

from msgspec import Struct, to_builtins

from supervise.record.exported import AGENT, CALL, KIND_KEY, TOOL, EventAttributes, Timed

_OPENINFERENCE_KINDS = {AGENT: "AGENT", CALL: "LLM", TOOL: "TOOL"}
# In the year 2262, where nanoseconds outgrow the signed 64 bits that viewers keep them in.
_LAST_MS = 2**63 // 10**6


class ExportedEvent(Struct):
    name: str
    at: int
    attributes: dict[str, Any]


class ExportedSpan(Struct):
    id: bytes
    parent_id: bytes | None
    name: str
    start: int
    end: int
    attributes: dict[str, Any]
    events: list[ExportedEvent] = []
    # None unless it failed.
    error: str | None = None

    def add_event(self, name: str, at: int | None, own: EventAttributes | None = None) -> None:
        own, at = own or EventAttributes(), usable(at)
        own.untimed = ["start"] if at is None else []
        self.events.append(ExportedEvent(name, self.start if at is None else at, to_builtins(own)))


def derived_id(size: int, *parts: object) -> bytes:
    """The same for the same parts, so that a viewer stores a trace once however often it is sent."""
    return hashlib.sha256(ascii(parts).encode()).digest()[:size]


def usable(at: int | None) -> int | None:
    return at if at is not None and 0 < at < _LAST_MS else None


def new_span(
    key: bytes, parent: ExportedSpan | None, kind: str, name: str | None, start: int | None, end: int | None, own: Timed
) -> ExportedSpan:
    """An unknown start is drawn at the parent's, and an unknown end at the start. `own` says that they are unknown."""
    start, end = usable(start), usable(end)
    if start is not None and end is not None and end < start:
        end = None
    own.untimed = [which for which, at in (("start", start), ("end", end)) if at is None]
    if start is None:
        start = min(filter(None, (parent.start if parent else None, end)), default=0)
    attributes = {KIND_KEY: kind, "openinference.span.kind": _OPENINFERENCE_KINDS[kind], **to_builtins(own)}
    return ExportedSpan(
        key, parent.id if parent else None, f"{kind} {name}" if name else kind, start, end or start, attributes
    )
