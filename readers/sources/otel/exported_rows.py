"""The journal's rows for the spans of a trace that `export --to otlp` wrote."""

from collections.abc import Iterator
from typing import TypeVar

import msgspec

from supervise.base.times import YEAR_9999, iso_or_none
from supervise.readers.sources.otel.records import SentSpan, SpanEvent
from supervise.record.exported import (
    CALL,
    KIND_KEY,
    TOOL,
    AgentAttributes,
    CallAttributes,
    EventAttributes,
    Timed,
    ToolAttributes,
)
from supervise.record.journal import Event, ProviderModel, Spend, Tokens, Verdict

T = TypeVar("T", bound=Timed)

_EVENTS = ("steer", "settled", "cancelled", "follow-up", "compacted", "away", "lost")
_NANOSECONDS = 10**6


def attributes_of(holder: SentSpan | SpanEvent, kind: type[T]) -> T:
    return msgspec.convert(holder.attributes, kind, strict=False)


def stamp(nanoseconds: int | None, after_ms: int = 0) -> str | None:
    return iso_or_none(min(nanoseconds // _NANOSECONDS + after_ms, YEAR_9999) if nanoseconds else None)


def times_of(span: SentSpan, own: Timed) -> tuple[str | None, str | None]:
    return (
        None if "start" in own.untimed else stamp(span.started_at),
        None if "end" in own.untimed else stamp(span.ended_at),
    )


def spawn_row(key: str, parent: str | None, span: SentSpan, own: AgentAttributes) -> Event:
    row = Event("spawned", key, times_of(span, own)[0], parent=parent, label=own.label, task=own.task, cwd=own.cwd)
    row.model, row.agent_type = own.model, own.agent_type
    return row


def close_row(key: str, span: SentSpan, own: AgentAttributes) -> Event:
    row = Event("cancelled" if own.status == "cancelled" else "settled", key, times_of(span, own)[1])
    row.status, row.result, row.reason = own.recorded_status or own.status, own.result, span.status_message
    row.verdict = None if own.passed is None else Verdict(own.passed)
    return row


def own_rows(key: str, span: SentSpan, own: AgentAttributes, below: list[SentSpan]) -> Iterator[Event]:
    """All of an agent's rows between its spawn and its last close."""
    steps = [row for step in below if (row := _step(key, step))]
    events = [_event(key, event) for event in span.events if event.name in _EVENTS]
    for compaction in (row for row in events if row.kind == "compacted"):
        later = (index for index, row in enumerate(steps) if str(row.at or "") > str(compaction.at or ""))
        steps.insert(next(later, len(steps)), compaction)
    yield from steps
    yield from (row for row in events if row.kind != "compacted")
    if own.no_calls:
        yield Event("metered", key, spend=Spend(Tokens(0, 0)), marker=True)
    if own.incomplete:
        yield Event("metered", key, reason=own.incomplete, marker=True)
    if own.lacks_tools:
        yield Event("lost", key, reason="some tool calls are missing", hides=["activity"])
    yield _activity(key, own, [row for row in steps if row.kind == "tool"])


def _activity(key: str, own: AgentAttributes, tools: list[Event]) -> Event:
    """What its sums hold beyond the tool calls that have spans."""
    row = Event("activity", key, edited=None if any(tool.edited for tool in tools) else own.files_changed)
    if own.tool_calls is not None:
        row.tool_calls = max(0, own.tool_calls - sum(tool.name is not None or not tool.status for tool in tools))
    if own.tool_errors is not None:
        row.tool_errors = max(0, own.tool_errors - sum(tool.status == "error" for tool in tools))
    return row


def _event(key: str, event: SpanEvent) -> Event:
    own = attributes_of(event, EventAttributes)
    at = None if own.untimed or event.name == "lost" else event.at
    row = Event(event.name, key, stamp(at), status=own.status, reason=own.reason, hides=own.hides or None)
    row.message, row.delivered = own.message, own.delivered
    row.until = None if own.duration_ms is None else stamp(at, own.duration_ms)
    return row


def _step(key: str, span: SentSpan) -> Event | None:
    kind = span.attributes.get(KIND_KEY)
    return _call(key, span) if kind == CALL else _tool(key, span) if kind == TOOL else None


def _call(key: str, span: SentSpan) -> Event | None:
    own = attributes_of(span, CallAttributes)
    if own.unmeasured:
        return None
    tokens = Tokens(own.input, own.output, own.cache_read, own.cache_write, own.cache_write_1h, own.reasoning)
    tokens.tokens_known, tokens.output_known = "tokens" not in own.floors, "output" not in own.floors
    tokens.cache_breakdown_known = "cache" not in own.floors
    usd = msgspec.UNSET if own.usd is None else own.usd
    row = Event("metered", key, spend=Spend(tokens, usd, own.usd_estimated, usd_known="dollars" not in own.floors))
    row.at, row.until = times_of(span, own)
    row.model = None if own.model_assumed else own.model
    row.provider = None if own.provider_assumed else own.provider
    if span.is_error:
        row.status, row.error = "error", span.status_message or None
    row.provider_model = ProviderModel(own.models) if own.models else None
    row.tier, row.region, row.searches, row.reason = own.tier, own.region, own.searches, own.incomplete
    row.truncated, row.internal, row.marker = "length" in own.finish_reasons, own.internal, own.is_sum
    row.completes, row.call_id, row.chars = own.completes, own.call_id, own.chars
    row.claim = own.claim
    return row


def _tool(key: str, span: SentSpan) -> Event:
    own = attributes_of(span, ToolAttributes)
    row = Event("tool", key, name=own.name, target=own.target, digest=own.digest, edited=own.edited or None)
    row.at, row.until = times_of(span, own)
    row.status = None if own.no_result else "error" if span.is_error else "ok"
    row.error, row.internal = span.status_message or None, own.internal
    row.does, row.refused = own.does or None, own.refused or None
    row.error_digest, row.failures, row.claim = own.error_digest, own.failures, own.claim
    row.call_id, row.chars, row.wait = own.call_id, own.chars, own.wait
    return row
