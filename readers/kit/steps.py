"""The part of a journal that says what each agent did: its model calls, tool calls and compactions, in order."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import merge
from math import inf

from msgspec import UNSET, json
from msgspec.structs import replace

from supervise.base import limits
from supervise.base.lines import decode
from supervise.base.text import error_excerpt
from supervise.base.times import instant, iso_or_none
from supervise.readers.kit.agents import Agent, Item, ModelCall, Session
from supervise.readers.kit.checks import is_code
from supervise.record.journal import ContextRow, Event, JournalRows, Spend, Tokens
from supervise.record.steps import EDIT_CODE, Received, ToolUse


def step_rows(session: Session, *, as_one_node: bool = False) -> JournalRows:
    """With `as_one_node`, every agent's steps are the root's, and the workers' are marked as internal."""
    root, journal = session.agents[0], JournalRows([], {}, [])
    shares: dict[str, list[list[ContextRow]]] = defaultdict(list)
    workers: dict[str, dict[str | None, Agent]] = defaultdict(dict)
    for worker in session.agents:
        if worker.parent and worker.call_id:
            workers[worker.parent][worker.call_id] = worker
    nodes = {agent.id for agent in session.agents if agent.parent}
    for agent, steps in zip(session.agents, _calls_once(session.agents), strict=True):
        payer = root.id if as_one_node else agent.parent or agent.id if agent.is_internal else agent.id
        if agent.is_internal or (as_one_node and agent is not root):
            steps = _as_internal(steps, keeps_tools=not agent.is_internal)
        shares[payer].append(_rows(payer, steps, workers[agent.id], nodes))
        journal.closing.extend(_beyond_steps(payer, agent, steps))
    for payer, (own, *others) in shares.items():
        if others:
            # A node's own rows keep their order, whatever their times say.
            own = list(merge(own, sorted((row for rest in others for row in rest), key=_time), key=_time))
        journal.steps[payer] = own
    return journal


def _rows(payer: str, steps: list[Item], workers: dict[str | None, Agent], senders: set[str]) -> list[ContextRow]:
    """`workers` are by the id of the tool call that started them. `senders` are the ids of all the run's workers."""
    rows: list[ContextRow] = []
    reply: Event | None = None
    for number, step in enumerate(steps, 1):
        if type(step) is ModelCall:
            rows.append(row := _metered(payer, step, number))
            reply = reply if row.internal or row.marker else row
            continue
        if (type(step) is ToolUse or type(step) is Received) and step.sender and step.sender not in senders:
            # A background command reports its end in the same way as a worker.
            step = replace(step, sender=None)
        if type(step) is ToolUse:
            if reply and reply.chars is not None:
                reply.chars += step.input_chars
            if step.edited and EDIT_CODE not in step.does and any(map(is_code, step.edited)):
                step = replace(step, does=(EDIT_CODE, *step.does))
            if step.id in workers and not step.sender and _waited_for(step, workers[step.id], steps, number):
                step = replace(step, sender=workers[step.id].id)
        rows.append(step)
    return rows


def _waited_for(tool: ToolUse, worker: Agent, steps: list[Item], next_index: int) -> bool:
    """A call that starts a worker in the background returns before the worker's last words."""
    ends = [*worker.told, *(turn.end for turn in worker.turns if turn.end)]
    first_stop = min(filter(None, (worker.last_at, *(end.at for end in ends))), default=inf)
    # A result with no time came before the next reply.
    later = (steps[index] for index in range(next_index, len(steps)))
    until = tool.until or next((step.at for step in later if type(step) is ModelCall and not step.is_internal), None)
    return tool.status is not None and (instant(until) or inf) >= first_stop


def _time(row: ContextRow) -> int:
    return instant(row.at) or 0


def _calls_once(agents: list[Agent]) -> list[list[Item]]:
    """Each agent's steps, without the calls that an earlier record stands for."""
    ids = [step.id for agent in agents for step in agent.steps if type(step) is ModelCall and step.id]
    if len(set(ids)) == len(ids):
        return [agent.steps for agent in agents]
    kept: list[list[Item]] = [[] for _ in agents]
    places: dict[str, tuple[list[Item], int]] = {}
    for agent, own in zip(agents, kept, strict=True):
        for step in agent.steps:
            if type(step) is ModelCall and step.id and not step.id_is_reused:
                steps, index = places.setdefault(step.id, (own, len(own)))
                if index < len(steps) and type(first := steps[index]) is ModelCall:
                    steps[index] = first.merged_with(step)
                    continue
            own.append(step)
    return kept


def _as_internal(steps: list[Item], *, keeps_tools: bool) -> list[Item]:
    kept: list[Item] = []
    for step in steps:
        if type(step) is ModelCall:
            kept.append(replace(step, is_internal=True, cut_off=False))
        elif type(step) is ToolUse and keeps_tools:
            kept.append(replace(step, internal=True))
    return kept


def _beyond_steps(payer: str, agent: Agent, steps: list[Item]) -> Iterator[Event]:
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
    row.call_id, row.chars, row.claim = call.id, call.chars, call.claim or None
    if call.is_internal:
        row.internal = True
    if call.error is not None:
        row.status, row.error = "error", error_excerpt(call.error)
    if call.is_rejected:
        row.rejected = True
    if call.is_marker:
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
