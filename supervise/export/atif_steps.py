"""One agent's ATIF steps: its transcript, with each of its model calls on exactly one step."""

from collections.abc import Iterable
from typing import Any, TypeAlias

from msgspec import Struct

from supervise.base.lines import decode_or
from supervise.base.times import instant, iso_or_none
from supervise.export.turns import Turn, turns_of
from supervise.metrics.spend import tally as sums
from supervise.metrics.spend.spending import Spending
from supervise.record.conversation import Entry
from supervise.record.journal import Event, Tokens
from supervise.record.tree import Node

Json: TypeAlias = dict[str, Any]


class _Step(Struct, eq=False):
    at: int | None
    turn: Turn | None = None
    record: Event | None = None
    # Those that no call of the transcript accounts for.
    workers: list[Node] = []


def present(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def atif_steps(node: Node, entries: list[Entry], spending: Spending) -> list[Json]:
    steps = list(map(_from_turn, turns_of(entries)))
    placed = {id(step.record) for step in steps}
    started = {worker for entry in entries if entry.is_in_transcript for worker in entry.workers}
    spent = [record for record in node.records if not record.marker or _has_spend(record)]
    others = [_Step(instant(record.at), record=record) for record in spent if id(record) not in placed]
    others += [_Step(worker.spawned_at, workers=[worker]) for worker in node.children if worker not in started]
    steps = _interleaved(steps, others) or [_Step(node.spawned_at, Turn(Entry("system")))]
    return [_as_json(number, step, node, spending) for number, step in enumerate(steps, 1)]


def _from_turn(turn: Turn) -> _Step:
    entry = turn.entry
    return _Step(entry.until or entry.at, turn, entry.row if isinstance(entry.row, Event) else None)


def _has_spend(record: Event) -> bool:
    spend = record.spend
    return bool(spend and (spend.usd or (spend.tokens and (spend.tokens.input or spend.tokens.output))))


def _interleaved(steps: list[_Step], others: list[_Step]) -> list[_Step]:
    """By time, with the transcript in its own order whatever its times say."""
    waiting = sorted((step for step in others if step.at is not None), key=lambda step: step.at or 0)[::-1]
    merged = []
    for step in steps:
        while waiting and (waiting[-1].at or 0) < (step.at or 0):
            merged.append(waiting.pop())
        merged.append(step)
    return merged + waiting[::-1] + [step for step in others if step.at is None]


def _as_json(number: int, step: _Step, node: Node, spending: Spending) -> Json:
    turn, record = step.turn or Turn(Entry("reply")), step.record
    entry = turn.entry
    source = {"reply": "agent", "system": "system"}.get(entry.kind, "user")
    shared = present(step_id=number, timestamp=iso_or_none(step.at), source=source, message=entry.text or "")
    if source != "agent":
        return shared
    results = [_result(call) for call in turn.calls if call.status or call.text or call.workers]
    results += [{"subagent_trajectory_ref": _references(step.workers)}] if step.workers else []
    return shared | present(
        model_name=record.model if record and record.model else entry.name,
        reasoning_content=entry.reasoning,
        tool_calls=list(map(_tool_call, turn.calls)) or None,
        observation={"results": results} if results else None,
        metrics=(_metrics(record, node, spending) or None) if record else None,
        llm_call_count=_call_count(step),
    )


def _call_count(step: _Step) -> int | None:
    """Unknown for a marker, whose spend is a sum, and for a reply whose usage was never written."""
    if step.record:
        return None if step.record.marker else 1
    return None if step.turn and step.turn.entry.status != "error" else 0


def _tool_call(call: Entry) -> Json:
    arguments = decode_or((call.input or "{}").encode(errors="replace"), Json, {"input": call.input})
    return {"tool_call_id": call.id, "function_name": call.name or "", "arguments": arguments}


def _result(call: Entry) -> Json:
    return present(
        source_call_id=call.id,
        content=call.text,
        subagent_trajectory_ref=_references(call.workers) or None,
        extra={"is_error": True} if call.status == "error" else None,
    )


def _references(workers: Iterable[Node]) -> list[Json]:
    return [{"trajectory_id": worker.id} for worker in workers]


def _metrics(record: Event, node: Node, spending: Spending) -> Json:
    tally, tokens = spending.of_call(record, node), (record.spend and record.spend.tokens) or Tokens()

    def exact(figure: int, count: int | None) -> int | None:
        return None if tally.partial & figure else count

    written, for_an_hour = exact(sums.CACHE_WRITE, tokens.cache_write), tokens.cache_write_1h
    lifetimes = None
    if written and for_an_hour:
        lifetimes = {"ephemeral_5m_input_tokens": written - for_an_hour, "ephemeral_1h_input_tokens": for_an_hour}
    extra = present(
        cache_creation_input_tokens=written,
        cache_creation=lifetimes,
        reasoning_output_tokens=exact(sums.REASONING, tokens.reasoning),
        prompt_tokens_at_least=tokens.input if tally.partial & sums.TOKENS_IN else None,
        completion_tokens_at_least=tokens.output if tally.partial & sums.TOKENS_OUT else None,
    )
    return present(
        prompt_tokens=exact(sums.TOKENS_IN, tokens.input),
        completion_tokens=exact(sums.TOKENS_OUT, tokens.output),
        cached_tokens=exact(sums.CACHE_READ, tokens.cache_read),
        cost_usd=None if tally.partial & sums.USD or not tally.usd else tally.usd,
        extra=extra or None,
    )
