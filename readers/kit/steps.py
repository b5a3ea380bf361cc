"""The part of a journal that says what each agent did: its model calls, tool calls and compactions, in order."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import merge

from msgspec import UNSET, json
from msgspec.structs import replace

from supervise.base import limits
from supervise.base.lines import decode
from supervise.base.text import error_excerpt
from supervise.base.times import instant, iso_or_none
from supervise.readers.kit.agents import Agent, ModelCall, Session, Step
from supervise.readers.kit.refusals import mark_refusals
from supervise.record.journal import Event, JournalRows, Spend, StepRow, Tokens
from supervise.record.steps import ToolUse


def step_rows(session: Session, *, as_one_node: bool = False) -> JournalRows:
    """With `as_one_node`, every agent's steps are the root's, and the workers' are marked as internal."""
    root, journal = session.agents[0], JournalRows([], {}, [])
    shares: dict[str, list[list[StepRow]]] = defaultdict(list)
    for agent, steps in zip(session.agents, _calls_once(session.agents), strict=True):
        mark_refusals(steps)
        payer = root.id if as_one_node else agent.parent or agent.id if agent.is_internal else agent.id
        if agent.is_internal or (as_one_node and agent is not root):
            steps = _as_internal(steps, keeps_tools=not agent.is_internal)
        rows = [_metered(payer, step, n) if type(step) is ModelCall else step for n, step in enumerate(steps, 1)]
        shares[payer].append(rows)
        journal.closing.extend(_beyond_steps(payer, agent, steps))
    for payer, (own, *others) in shares.items():
        if others:
            # A node's own rows keep their order, whatever their times say.
            own = list(merge(own, sorted((row for rest in others for row in rest), key=_time), key=_time))
        journal.steps[payer] = own
    return journal


def _time(row: StepRow) -> int:
    return instant(row.at) or 0


def _calls_once(agents: list[Agent]) -> list[list[Step]]:
    """Each agent's steps, without the calls that an earlier record stands for."""
    ids = [step.id for agent in agents for step in agent.steps if type(step) is ModelCall and step.id]
    if len(set(ids)) == len(ids):
        return [agent.steps for agent in agents]
    kept: list[list[Step]] = [[] for _ in agents]
    places: dict[str, tuple[list[Step], int]] = {}
    for agent, own in zip(agents, kept, strict=True):
        for step in agent.steps:
            if type(step) is ModelCall and step.id:
                steps, index = places.setdefault(step.id, (own, len(own)))
                if index < len(steps) and type(first := steps[index]) is ModelCall:
                    steps[index] = first.merged_with(step)
                    continue
            own.append(step)
    return kept


def _as_internal(steps: list[Step], *, keeps_tools: bool) -> list[Step]:
    kept: list[Step] = []
    for step in steps:
        if type(step) is ModelCall:
            kept.append(replace(step, is_internal=True, cut_off=False))
        elif type(step) is ToolUse and keeps_tools:
            kept.append(replace(step, internal=True))
    return kept


def _beyond_steps(payer: str, agent: Agent, steps: list[Step]) -> Iterator[Event]:
    if agent.was_read and ModelCall not in map(type, steps):
        # The transcript was read and holds no model call: a measured zero.
        yield Event("metered", payer, spend=Spend(Tokens(0, 0)), marker=True)
    if agent.was_read and not agent.is_internal:
        # Likewise for tools. It also says when the agent was last seen.
        yield Event("activity", payer, iso_or_none(agent.last_at), tool_calls=0, tool_errors=0, edited=[])
    for reason in dict.fromkeys(agent.losses):
        yield Event("metered", payer, reason=reason, marker=True)


def _metered(payer: str, call: ModelCall, number: int) -> Event:
    row, tokens = Event("metered", payer, call.at, number), call.tokens
    row.reason, row.model, row.until = call.incomplete, call.model, call.ended_at
    if call.is_internal:
        row.internal = True
    if call.error is not None:
        row.status, row.error = "error", error_excerpt(call.error)
    if call.is_sum or (call.at is None and call.model is None and not (tokens and (tokens.input or tokens.output))):
        row.marker = True
    if tokens is None:
        return row
    if not call.is_final and not call.incomplete:
        tokens, row.reason = replace(tokens, output_known=False), "a reply's final output count was never written"
    row.tier, row.region, row.searches = call.tier, call.region, call.searches
    row.spend = Spend(tokens, UNSET if call.usd is None else call.usd)
    row.provider, row.truncated = call.provider, call.cut_off or None
    # A figure that no journal may hold is unknown, as it would be in a file.
    return row if _is_within_limits(call, tokens) else decode(json.encode(row), Event)


def _is_within_limits(call: ModelCall, tokens: Tokens) -> bool:
    # Their bits together are at least the largest count, and negative if any count is.
    counts = (tokens.input or 0) | (tokens.output or 0) | (tokens.cache_read or 0) | (tokens.cache_write or 0)
    counts |= (tokens.cache_write_1h or 0) | (tokens.reasoning or 0) | (call.searches or 0)
    return 0 <= counts <= limits.TOKENS and (call.usd is None or 0 <= call.usd <= limits.DOLLARS)
