"""The journal's rows for what each agent did: its model calls, tool calls and compactions, in order."""

from collections import defaultdict
from heapq import merge

from msgspec import UNSET, json
from msgspec.structs import replace

from supervise.base import limits
from supervise.base.times import instant, iso_or_none
from supervise.parse.lines import decode
from supervise.readers.kit.agents import Agent, Compaction, ModelCall, Session, Step, ToolUse
from supervise.schema.journal import Event, Spend, Tokens


def step_rows(session: Session, *, as_one_node: bool = False) -> list[Event]:
    """With `as_one_node`, every agent's steps are the root's, and the workers' are marked as internal."""
    root = session.agents[0]
    shares: dict[str, list[list[Event]]] = defaultdict(list)
    for agent, steps in zip(session.agents, _calls_once(session.agents), strict=True):
        payer = root.id if as_one_node else agent.parent or agent.id if agent.is_internal else agent.id
        is_internal = agent.is_internal or (as_one_node and agent is not root)
        shares[payer].append(_rows(payer, agent, steps, is_internal=is_internal))
    rows: list[Event] = []
    for own, *others in shares.values():
        if others:
            # A node's own rows keep their order, whatever their times say.
            own = list(merge(own, sorted((row for rest in others for row in rest), key=_time), key=_time))
        for index, row in enumerate(own[1:], 1):
            row.step_index = index
        rows += own
    return rows


def _time(row: Event) -> int:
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


def _rows(payer: str, agent: Agent, steps: list[Step], *, is_internal: bool) -> list[Event]:
    rows, has_calls, has_tools = [], False, not agent.is_internal
    for step in steps:
        if type(step) is ModelCall:
            has_calls = True
            rows.append(_metered(payer, step, is_internal))
        elif type(step) is ToolUse:
            if has_tools:
                rows.append(_tool(payer, step, is_internal))
        elif type(step) is Compaction and not is_internal:
            rows.append(Event("compacted", payer, step.at))
    if agent.was_read and not has_calls:
        # The transcript was read and holds no model call: a measured zero.
        rows.append(Event("metered", payer, spend=Spend(Tokens(0, 0)), marker=True))
    if agent.was_read and has_tools:
        # Likewise for tools. It also says when the agent was last seen.
        rows.append(Event("activity", payer, iso_or_none(agent.last_at), tool_calls=0, tool_errors=0, edited=[]))
    return rows + [Event("metered", payer, reason=reason, marker=True) for reason in dict.fromkeys(agent.losses)]


def _metered(payer: str, call: ModelCall, is_internal: bool) -> Event:
    row, tokens = Event("metered", payer, call.at), call.tokens
    row.reason, row.model, row.until = call.incomplete, call.model, call.ended_at
    if is_internal or call.is_internal:
        row.internal = True
    if call.is_sum or (call.at is None and call.model is None and not (tokens and (tokens.input or tokens.output))):
        row.marker = True
    if tokens is None:
        return row
    if not call.is_final and not call.incomplete:
        tokens, row.reason = replace(tokens, output_known=False), "a reply's final output count was never written"
    row.tier, row.region, row.searches = call.tier, call.region, call.searches
    row.spend = Spend(tokens, UNSET if call.usd is None else call.usd)
    row.provider, row.truncated = call.provider, (call.cut_off and not is_internal) or None
    # A figure that no journal may hold is unknown, as it would be in a file.
    return row if _is_within_limits(call, tokens) else decode(json.encode(row), Event)


def _is_within_limits(call: ModelCall, tokens: Tokens) -> bool:
    # Their bits together are at least the largest count, and negative if any count is.
    counts = (tokens.input or 0) | (tokens.output or 0) | (tokens.cache_read or 0) | (tokens.cache_write or 0)
    counts |= (tokens.cache_write_1h or 0) | (tokens.reasoning or 0) | (call.searches or 0)
    return 0 <= counts <= limits.TOKENS and (call.usd is None or 0 <= call.usd <= limits.DOLLARS)


def _tool(payer: str, tool: ToolUse, is_internal: bool) -> Event:
    row = Event("tool", payer, tool.started_at)
    row.name, row.target, row.digest = tool.name, tool.target, tool.digest
    row.until, row.status, row.error = tool.ended_at, tool.status, tool.error
    row.edited, row.internal = list(tool.edited) if tool.edited else None, is_internal or None
    return row
