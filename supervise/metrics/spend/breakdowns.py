"""The run's spend by model and by agent type, and its tool calls by name."""

from collections import defaultdict

from supervise.base import limits
from supervise.base.measured import Measured, Reason, Unavailable, floored
from supervise.base.text import shorten
from supervise.base.times import instant
from supervise.documents.rows import AgentTypeSpend, ModelSpend, ToolUsage
from supervise.metrics.facts import Facts
from supervise.metrics.spend.estimates import priced_as
from supervise.metrics.spend.known_totals import NO_MODEL_NAMED, lacks_a_model, rests_with_unseen_calls, type_of_rest
from supervise.metrics.spend.tally import (
    ALL_IN,
    CACHE_READ,
    CACHE_WRITE,
    EVERYTHING,
    TOKENS_IN,
    TOKENS_OUT,
    Tally,
    add_up,
)
from supervise.metrics.steps.avoidable import NO_STEPS
from supervise.record.steps import ToolUse
from supervise.record.tree import Journal


def by_model(facts: Facts) -> Measured[list[ModelSpend]]:
    journal = facts.tree.journal
    if isinstance(journal, Unavailable):
        return journal
    shares: dict[str | None, list[Tally]] = defaultdict(list)
    calls: dict[str | None, int] = defaultdict(int)
    uncounted = set()
    for node, own in facts.spending.shares.items():
        for share in own:
            shares[share.model].append(tally := share.tally)
            if node.has_steps and not node.lacks_calls:
                calls[share.model] += tally.calls
            elif node is not journal.rest and (tally.tokens_in or tally.usd or tally.partial):
                uncounted.add(share.model)
    uncounted.update(priced_as(row, node) for node, row in rests_with_unseen_calls(journal))
    if lacks_a_model(journal):
        uncounted.update(shares)
        for model in filter(None, shares):
            shares[model].append(Tally(reasons={NO_MODEL_NAMED: EVERYTHING}, partial=EVERYTHING))
    # What a node of unknown model may have spent, it may have spent on any.
    unknown = add_up(shares[None]) if None in shares else None
    if unknown and not (unknown.tokens_in or unknown.tokens_out or unknown.all_in_usd) and len(shares) > 1:
        del shares[None]
        for tallies in shares.values():
            tallies.append(unknown)
    # The calls that a harness never records may have gone to any model too.
    for reason in facts.why_unrecorded:
        for tallies in shares.values():
            tallies.append(Tally(reasons={reason: EVERYTHING}, partial=EVERYTHING))
    return [
        ModelSpend(
            model=model,
            calls=floored(calls[model], [NO_STEPS]) if model in uncounted else tally.count(TOKENS_IN, calls[model]),
            tokens_in=tally.count(TOKENS_IN, tally.tokens_in),
            tokens_out=tally.count(TOKENS_OUT, tally.tokens_out),
            cache_read=tally.count(CACHE_READ, tally.cache_read),
            cache_write=tally.count(CACHE_WRITE, tally.cache_write),
            all_in_usd=tally.amount(ALL_IN, tally.all_in_usd),
        )
        for model, tally in _costliest_first(shares, journal)
        if calls[model] or tally.tokens_in or tally.tokens_out or tally.all_in_usd or tally.partial & TOKENS_IN
    ]


def by_agent_type(facts: Facts) -> Measured[list[AgentTypeSpend]]:
    journal = facts.tree.journal
    if isinstance(journal, Unavailable):
        return journal
    shares: dict[str | None, list[Tally]] = defaultdict(list)
    for node in journal.nodes.values():
        shares[node.agent_type].append(facts.spending.by_node[node.id])
    agents = {kind: len(tallies) for kind, tallies in shares.items()}
    rest = facts.spending.rest
    if kind := type_of_rest(journal):
        shares[kind] = [tally.within(rest) for tally in shares[kind]]
    if kind or rest.tokens_in or rest.tokens_out:
        shares[kind].append(rest)
    return [
        AgentTypeSpend(
            agent_type=kind,
            agents=floored(agents.get(kind, 0), () if kind == "supervisor" else facts.lost_workers),
            tokens_in=tally.count(TOKENS_IN, tally.tokens_in),
            tokens_out=tally.count(TOKENS_OUT, tally.tokens_out),
            all_in_usd=tally.amount(ALL_IN, tally.all_in_usd),
        )
        for kind, tally in _costliest_first(shares, journal)
    ]


def _costliest_first(shares: dict[str | None, list[Tally]], journal: Journal) -> list[tuple[str | None, Tally]]:
    totals = [(name, add_up(tallies)) for name, tallies in shares.items()]
    for reason in journal.lost_spend:
        for _, tally in totals:
            tally.mark_partial(EVERYTHING, reason)
    return sorted(totals, key=lambda total: (-total[1].all_in_usd, -total[1].tokens_in))


def tools(facts: Facts) -> Measured[list[ToolUsage]]:
    if not facts.avoidable.agents:
        return NO_STEPS
    by_name: dict[str | None, list[ToolUse]] = defaultdict(list)
    for agent in facts.avoidable.agents.values():
        for tool in agent.node.tools:
            if tool.name or tool.status != "ok":
                by_name[tool.name].append(tool)
    calls = {name: len(uses) for name, uses in by_name.items()}
    # A result with no name has lost its call.
    calls[None] = sum(use.status is None for use in by_name.get(None, ()))
    most_used = sorted(by_name, key=lambda name: (-calls[name], name or ""))[: limits.TOOLS_LISTED]
    return [_tool_usage(name, calls[name], by_name[name], facts.avoidable.why_partial) for name in most_used]


def _tool_usage(name: str | None, calls: int, uses: list[ToolUse], lost: list[Reason]) -> ToolUsage:
    times = ((instant(use.at), instant(use.until)) for use in uses)
    took = [end - start for start, end in times if start is not None and end is not None and start <= end]
    return ToolUsage(
        name=name and shorten(name, 200),
        calls=floored(calls, lost),
        errors=floored(sum(use.status == "error" for use in uses), lost),
        total_ms=floored(sum(took), [*lost, "a tool call has no result or no time"] if len(took) < len(uses) else lost),
    )
