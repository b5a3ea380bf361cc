"""One agent's ATIF steps: its transcript, with each of its model calls on exactly one step."""

from bisect import bisect_left
from typing import Any, TypeAlias

from msgspec import Struct

from supervise.base.lines import decode_or
from supervise.base.text import excerpt
from supervise.base.times import instant, iso_or_none
from supervise.metrics.spend import tally as sums
from supervise.metrics.spend.tally import Accountant
from supervise.record.chat import ChatMessage, ChatToolCall
from supervise.record.journal import Event, Tokens
from supervise.record.tree import Node

Json: TypeAlias = dict[str, Any]


class _Call(Struct, eq=False):
    """A tool call, and the workers that it started."""

    id: str
    name: str
    arguments: Json
    at: int | None
    result: ChatMessage | None = None
    workers: list[Node] = []


class _Step(Struct, eq=False):
    at: int | None
    turn: ChatMessage | None = None
    record: Event | None = None
    calls: list[_Call] = []
    # Those that no call of the transcript accounts for.
    workers: list[Node] = []


def present(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def atif_steps(node: Node, turns: list[ChatMessage], accountant: Accountant) -> list[Json]:
    steps = _from_transcript(turns)
    others = _place_records(steps, node.records) + _place_workers(steps, node.children)
    steps = _interleaved(steps, others) or [_Step(node.spawned_at, ChatMessage("system", None))]
    return [_as_json(number, step, node, accountant) for number, step in enumerate(steps, 1)]


def _from_transcript(turns: list[ChatMessage]) -> list[_Step]:
    """A result joins the step of its call. One whose call is elsewhere, as in a fork, is plain input."""
    steps = []
    waiting: dict[str | None, _Call] = {}
    for turn in turns:
        if turn.role == "tool" and turn.call_id in waiting:
            waiting.pop(turn.call_id).result = turn
            continue
        at = turn.ended_at or turn.started_at
        calls = [_Call(call.id, call.name, _arguments(call), turn.started_at or at) for call in turn.calls]
        waiting |= {call.id: call for call in calls}
        steps.append(_Step(at, turn, calls=calls))
    return steps


def _arguments(call: ChatToolCall) -> Json:
    return decode_or(call.arguments.encode(errors="replace") or b"{}", Json, {"input": call.arguments})


def _place_records(steps: list[_Step], records: list[Event]) -> list[_Step]:
    """Gives each reply its model call, and returns steps for the calls that have no reply."""
    replies = [step for step in steps if step.turn and step.turn.role == "assistant"]
    spent = [record for record in records if not record.marker or _has_spend(record)]
    calls = [record for record in spent if not record.marker]
    if len(calls) != len(replies):
        calls = [record for record in calls if not record.internal]
    if len(calls) == len(replies):
        for reply, record in zip(replies, calls, strict=True):
            reply.record = record
    else:
        _place_by_time(replies, calls)
    placed = {id(reply.record) for reply in replies}
    return [_Step(instant(record.at), record=record) for record in spent if id(record) not in placed]


def _has_spend(record: Event) -> bool:
    spend = record.spend
    return bool(spend and (spend.usd or (spend.tokens and (spend.tokens.input or spend.tokens.output))))


def _place_by_time(replies: list[_Step], records: list[Event]) -> None:
    """The closest pairs go first."""
    timed = sorted((reply for reply in replies if reply.at is not None), key=lambda reply: reply.at or 0)
    times = [reply.at or 0 for reply in timed]
    pairs = []
    for number, record in enumerate(records):
        if (at := instant(record.until or record.at)) is not None:
            after = bisect_left(times, at)
            pairs += [(abs(times[near] - at), number, near) for near in (after - 1, after) if 0 <= near < len(times)]
    placed = set()
    for _, number, near in sorted(pairs):
        if number not in placed and timed[near].record is None:
            timed[near].record = records[number]
            placed.add(number)


def _place_workers(steps: list[_Step], workers: list[Node]) -> list[_Step]:
    """A worker's call is one that has its task or name as an argument, else one that was open when it began."""
    calls = [call for step in steps for call in step.calls] if workers else []
    by_argument: dict[str | None, list[_Call]] = {}
    for call in calls:
        for value in call.arguments.values():
            if isinstance(value, str) and (start := excerpt(value)):
                by_argument.setdefault(start, []).append(call)
    unplaced = []
    for worker in workers:
        at = worker.spawned_at
        named = by_argument.get(worker.task) or by_argument.get(worker.label)
        if candidates := named or [call for call in calls if _was_open(call, at)]:
            nearest = min(candidates, key=lambda call: (bool(call.workers), abs((call.at or 0) - (at or 0))))
            nearest.workers.append(worker)
        else:
            unplaced.append(_Step(at, workers=[worker]))
    return unplaced


def _was_open(call: _Call, at: int | None) -> bool:
    if at is None or call.at is None:
        return False
    return call.at <= at and (call.result is None or at <= (call.result.ended_at or 0))


def _interleaved(steps: list[_Step], others: list[_Step]) -> list[_Step]:
    """By time, with the transcript in its own order whatever its times say."""
    waiting = sorted((step for step in others if step.at is not None), key=lambda step: step.at or 0)[::-1]
    merged = []
    for step in steps:
        while waiting and (waiting[-1].at or 0) < (step.at or 0):
            merged.append(waiting.pop())
        merged.append(step)
    return merged + waiting[::-1] + [step for step in others if step.at is None]


def _as_json(number: int, step: _Step, node: Node, accountant: Accountant) -> Json:
    turn, record = step.turn or ChatMessage("assistant", None), step.record
    source = {"assistant": "agent", "system": "system"}.get(turn.role, "user")
    shared = present(step_id=number, timestamp=iso_or_none(step.at), source=source, message=turn.content or "")
    if source != "agent":
        return shared
    results = [_result(call) for call in step.calls if call.result or call.workers]
    results += [{"subagent_trajectory_ref": _references(step.workers)}] if step.workers else []
    calls = [{"tool_call_id": call.id, "function_name": call.name, "arguments": call.arguments} for call in step.calls]
    return shared | present(
        model_name=(record.model if record else None) or turn.model,
        reasoning_content=turn.reasoning,
        tool_calls=calls or None,
        observation={"results": results} if results else None,
        metrics=(_metrics(record, node, accountant) or None) if record else None,
        llm_call_count=_call_count(step),
    )


def _call_count(step: _Step) -> int | None:
    """Unknown for a marker, whose spend is a sum, and for a reply whose usage was never written."""
    if step.record:
        return None if step.record.marker else 1
    return None if step.turn and not step.turn.failed else 0


def _result(call: _Call) -> Json:
    return present(
        source_call_id=call.id,
        content=call.result.content if call.result else None,
        subagent_trajectory_ref=_references(call.workers) or None,
        extra={"is_error": True} if call.result and call.result.failed else None,
    )


def _references(workers: list[Node]) -> list[Json]:
    return [{"trajectory_id": worker.id} for worker in workers]


def _metrics(record: Event, node: Node, accountant: Accountant) -> Json:
    tally, tokens = accountant.tally([record], node, ""), (record.spend and record.spend.tokens) or Tokens()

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
