"""Sorts a sample's flat events by who they belong to: the root, a worker or the judge."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from supervise.readers.sources.inspect_ai.records import Event

_SCORING = ("scorers", "scorer")
_OTHER_KINDS = {
    *("anchor", "approval", "branch", "checkpoint", "error", "info", "input", "interrupt", "logger", "review"),
    *("sample_init", "sandbox", "score", "score_edit", "state", "step", "store", "subtask"),
    *("communication", "sentinel", "swarm"),
}


class Scope(Struct, eq=False):
    """What Inspect calls a span: a solver, an agent or a tool call, with the events in it."""

    id: str = ""
    type: str | None = None
    name: str | None = None
    parent: "Scope | None" = None
    started_at: str | None = None
    ended_at: str | None = None
    is_scoring: bool = False
    holds_model_call: bool = False
    # The tool call that it stands for, or that started it.
    call: Event | None = None
    # The id of the worker that it is or lies in; None for the root. A reference to itself would keep the sample alive.
    owner: str | None = None
    # Of the root or a worker: its model calls, tool calls, compactions and limits.
    events: list[Event] = []


class Cast(Struct):
    root: Scope
    workers: list[Scope] = []
    solvers: list[Scope] = []
    judge_calls: list[Event] = []
    # Whether the scorers had begun before any error was logged.
    reached_scoring: bool = False
    # Whether a model call lies in no known span, or an event is of no kind at all.
    is_broken: bool = False
    unknown_kinds: dict[str, int] = {}


def cast_of(events: list[Event]) -> Cast:
    """Parallel agents interleave, so this follows ids and never a stack."""
    if not any(event.event == "span_begin" for event in events):
        events = list(_with_spans(events, None))
    cast = Cast(Scope())
    spans = _spans(events, cast)
    placed = _place(events, spans, cast)
    _find_owners(list(spans.values()), placed, cast)
    for event, span in placed:
        spans[span.owner].events.append(event)
    return cast


def _spans(events: list[Event], cast: Cast) -> dict[str | None, Scope]:
    """Parents come before their children."""
    spans: dict[str | None, Scope] = {None: cast.root}
    has_error = False
    for event in events:
        if event.event == "span_begin" and event.id and event.id not in spans:
            parent = spans.get(event.parent_id, cast.root)
            span = spans[event.id] = Scope(event.id, event.type, event.name, parent, event.timestamp)
            span.is_scoring = parent.is_scoring or event.type in _SCORING
            cast.reached_scoring |= span.is_scoring and parent is cast.root and not has_error
            if event.type == "solver" and not span.is_scoring:
                cast.solvers.append(span)
        elif event.event == "span_end" and event.id and event.id in spans:
            spans[event.id].ended_at = event.timestamp
        elif event.event == "error":
            has_error = True
    return spans


def _place(events: list[Event], spans: dict[str | None, Scope], cast: Cast) -> list[tuple[Event, Scope]]:
    """The solver's events, each with its span. A tool call is logged just after the span that stands for it."""
    placed, unknown = [], Counter[str]()
    waiting: dict[str | None, list[Scope]] = {}
    for event in events:
        kind = event.event
        if kind == "span_begin":
            if event.type == "tool" and event.id and event.id in spans:
                waiting.setdefault(event.name, []).append(spans[event.id])
        elif kind in ("model", "tool", "compaction", "sample_limit"):
            span = spans.get(event.span_id, cast.root)
            if kind == "model" and span is cast.root and event.origin != "scorer" and (event.span_id or cast.solvers):
                # It could be anyone's, even the grader's.
                cast.is_broken = True
                continue
            if kind == "tool" and (same_name := waiting.get(event.function)):
                same_name.pop().call = event
            if kind == "tool" and event.agent_span_id and event.agent_span_id in spans:
                spans[event.agent_span_id].call = event
            if not (span.is_scoring or event.origin == "scorer"):
                placed.append((event, span))
                span.holds_model_call |= kind == "model"
            elif kind == "model":
                cast.judge_calls.append(event)
        elif not kind:
            cast.is_broken = True
        elif kind != "span_end" and kind not in _OTHER_KINDS:
            unknown[kind] += 1
    cast.unknown_kinds = unknown
    return placed


def _find_owners(spans: list[Scope], placed: list[tuple[Event, Scope]], cast: Cast) -> None:
    root = cast.root
    outermost: dict[str, Scope | None] = {}
    for span in reversed(spans):
        if span.parent and span.holds_model_call:
            span.parent.holds_model_call = True
    for span in spans:
        above = outermost.get(span.parent.id) if span.parent else None
        outermost[span.id] = above or (span if span.type == "agent" and not span.is_scoring else None)
    agents = set(filter(None, outermost.values()))
    is_whole_solver = len(agents) == 1 and all(outermost[span.id] for event, span in placed if event.event == "model")
    lead = agents.pop() if is_whole_solver else None
    if lead:
        root.name = lead.name
    for span in spans:
        if span.parent is None or span.is_scoring:
            continue
        is_agent = span.type == "agent" or (span.type == "subtask" and span.holds_model_call)
        # A subtask around the root is no worker of the root.
        if is_agent and span is not lead and not (lead and span.holds_model_call and not outermost[span.id]):
            span.owner, span.call = span.id, span.call or span.parent.call
            cast.workers.append(span)
        else:
            span.owner = span.parent.owner


def _with_spans(events: list[Event], parent: str | None) -> Iterator[Event]:
    """Before 0.3.94, steps nest by their order, and a tool call or subtask holds its own events."""
    stack = [parent]
    for number, event in enumerate(events):
        key, at = f"{parent or 'span'}.{number}", event.timestamp
        if event.event != "step":
            event.span_id = stack[-1]
            yield event
        elif event.action == "begin":
            yield Event("span_begin", timestamp=at, id=key, parent_id=stack[-1], type=event.type, name=event.name)
            stack.append(key)
        elif len(stack) > 1:
            yield Event("span_end", timestamp=at, id=stack.pop())
        if event.events:
            kind = "agent" if event.agent else "subtask" if event.event == "subtask" else "nested"
            event.agent_span_id = key
            yield Event("span_begin", None, at, id=key, parent_id=stack[-1], type=kind, name=event.agent or event.name)
            yield from _with_spans(event.events, key)
            yield Event("span_end", timestamp=event.completed or event.events[-1].timestamp, id=key)
