"""An agent's steps as rows to show, shared by the terminal, Markdown and the page."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Literal

from msgspec import Struct

from supervise.base.measured import Unavailable
from supervise.base.text import duration
from supervise.documents.rows import SteerMark
from supervise.record.detail import PricedStep
from supervise.render.kit.values import figure
from supervise.stats.sums import total_of_known

_ENDINGS = {None: "no result", "error": "failed"}
DELIVERY = {True: "delivered", False: "not delivered", None: "delivery unknown"}


class StepLine(Struct, gc=False):
    """One step, a run of repeats, or a steer. Each text is finished, and empty where it does not apply."""

    kind: Literal["call", "tool", "compacted", "steer"]
    # The steps it covers. Repeats of a tool call cover the model calls that made them. A steer covers none.
    indexes: range
    # From the start of the run; None if unknown.
    at_ms: int | None
    # The model or the tool.
    name: str
    # A tool's target, a call's tokens, or a steer's message.
    what: str = ""
    count: int = 1
    # The time and the dollars of all the repeats together.
    took: str = ""
    cost: str = ""
    # `ok`, `failed` or `no result`; `failed` or `cache miss` for a call; whether a steer was delivered.
    ending: str = ""
    # `error`, `ok` for a tool call that worked, or else None.
    status: str | None = None
    # Of the last repeat.
    error: str | None = None

    @property
    def when(self) -> str:
        return "?" if self.at_ms is None else "-" * (self.at_ms < 0) + duration(abs(self.at_ms))


def fold_steps(steps: Sequence[PricedStep], steers: Sequence[SteerMark], zero: int | None) -> list[StepLine]:
    """One agent's rows in time order, from the run's start at `zero`. Repeats are one row, but never across a steer."""
    rows: list[StepLine] = []
    start = end = 0
    for steer in sorted(steers, key=lambda steer: steer.at_ms):
        while end < len(steps) and (steps[end].started_at or 0) < (zero or 0) + steer.at_ms:
            end += 1
        rows += [*(_row(steps, span, zero) for span in _repeats(steps, range(start, end))), _steer(steer, end)]
        start = end
    return rows + [_row(steps, span, zero) for span in _repeats(steps, range(start, len(steps)))]


def _identity(step: PricedStep) -> tuple[object, ...]:
    return step.kind, step.name, step.digest, step.target, step.status, step.is_side


def _turns(steps: Sequence[PricedStep], span: range) -> Iterator[range]:
    """Each model call with the tool calls that follow it."""
    start = span.start
    for index in span[1:]:
        if steps[index].kind != "tool":
            yield range(start, index)
            start = index
    if span:
        yield range(start, span.stop)


def _repeats(steps: Sequence[PricedStep], span: range) -> Iterator[range]:
    for kinds, same in groupby(_turns(steps, span), lambda turn: {_identity(steps[index]) for index in turn}):
        turns = list(same)
        whole = range(turns[0].start, turns[-1].stop)
        if len(turns) > 1 and len(kinds) <= 2:
            yield whole
        else:
            for _, run in groupby(whole, lambda index: _identity(steps[index])):
                indexes = list(run)
                yield range(indexes[0], indexes[-1] + 1)


def _row(steps: Sequence[PricedStep], span: range, zero: int | None) -> StepLine:
    covered = steps[span.start : span.stop]
    first, last = covered[0], covered[-1]
    at = None if zero is None or first.started_at is None else first.started_at - zero
    calls = [step for step in covered if step.kind == "call"]
    row = StepLine(last.kind, span, at, last.name or "", count=len(covered), cost=_cost(calls) if calls else "")
    if last.kind == "tool":
        times = [step.duration_ms for step in covered if step.kind == "tool"]
        row.name, row.what, row.count = last.tool_name, last.target or "", len(times)
        row.took, row.status, row.error = _sum(times, "ms"), last.status, last.error
        row.ending = _ENDINGS.get(last.status) or str(last.status)
    elif last.kind == "call":
        is_cut_short = any(call.is_output_partial for call in calls)
        tokens_out = _sum([call.tokens_out for call in calls], "tokens", floor=is_cut_short)
        row.what = f"{_sum([call.tokens_in for call in calls], 'tokens')} in, {tokens_out} out"
        times = [call.duration_ms for call in calls]
        row.took = _sum(times, "ms") if any(times) else ""
        causes = {call.avoidable_cause for call in calls}
        row.ending = (
            "rejected"
            if causes == {"rejected-replies"}
            else "cache miss"
            if "cache-miss" in causes
            else "side call"
            if last.is_side
            else ""
        )
        if last.status == "error":
            row.status, row.error, row.ending = last.status, last.error, _ENDINGS[last.status]
    else:
        row.name = "context compacted"
    return row


def _sum(
    parts: Sequence[float | None], unit: Literal["ms", "tokens", "usd"], *, floor: bool = False, estimated: bool = False
) -> str:
    total = total_of_known(parts, is_floor=floor)
    return "?" if isinstance(total, Unavailable) and not total.at_least else figure(total, unit, estimated=estimated)


def _cost(calls: list[PricedStep]) -> str:
    is_floor, is_estimate = any(call.is_partial for call in calls), any(call.is_estimate for call in calls)
    return _sum([call.all_in_usd for call in calls], "usd", floor=is_floor, estimated=is_estimate)


def _steer(steer: SteerMark, index: int) -> StepLine:
    ending = DELIVERY[steer.delivered]
    return StepLine("steer", range(index, index), steer.at_ms, "steer", steer.message or "", ending=ending)
