"""Spend that is in no run: calls that have a trace to themselves, and requests that `collect` could not keep."""

from collections.abc import Collection, Iterable, Mapping

from msgspec.structs import replace

from supervise.readers.sources.otel.calls import copies_among
from supervise.readers.sources.otel.forest import Node, forest_of
from supervise.readers.sources.otel.ownership import share_out
from supervise.readers.sources.otel.spans import Span

LONE_CALLS = "lone-calls"
_SPAN_IDS = ("span_id", "parent_id", "unless_has")


def unrepeated(others: Mapping[str, Collection[Span]], runs: Iterable[Collection[Span]]) -> list[str]:
    """The ids of the traces among `others` that hold a loss, or a call that no other trace has."""
    lone = {call: key for key, spans in others.items() for call in _calls(spans)}
    copies = copies_among(list(lone), {call for spans in runs for call in _calls(spans)}) if lone else set()
    # Calls made side by side may well have the same counts, so between these only the reply's id shows a repeat.
    by_reply = {_reply(call): key for call, key in lone.items() if call not in copies}
    lost = [key for key, spans in others.items() if any(span.loss and not span.unless_has for span in spans)]
    return list(dict.fromkeys([*by_reply.values(), *lost]))


def as_one_trace(traces: Iterable[Collection[Span]]) -> list[Span]:
    """A span's id is unique only within its trace."""
    return [_moved(span) for spans in traces for span in spans]


def _moved(span: Span) -> Span:
    ids = {name: (key := getattr(span, name)) and f"{span.trace_id}-{key}" for name in _SPAN_IDS}
    return replace(span, trace_id=LONE_CALLS, exported=None, cell=None, resource_cell=None, **ids)


def _calls(spans: Collection[Span]) -> list[Node]:
    if not any(span.kind == "call" or span.tokens for span in spans):
        return []
    agents, outside = share_out(forest_of([span for span in spans if not span.is_remark]).nodes)
    return [call for work in (outside, *agents.values()) for call in work.calls]


def _reply(call: Node) -> object:
    span = call.span
    return (span.reply_id, span.tokens.input, span.tokens.output) if span.reply_id and span.tokens else call
