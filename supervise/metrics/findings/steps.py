"""Findings about what agents did step by step. The costliest of each kind come first, and each opens with its cost."""

from collections.abc import Iterator, Sequence

from supervise.base.findings import Note
from supervise.base.measured import need
from supervise.base.money import usd
from supervise.base.text import counted, duration, listed, one_line, shorten, tool_words
from supervise.base.times import instant
from supervise.metrics.facts import Facts
from supervise.metrics.findings.step_costs import carrying_costs, saved_by_an_hour_of_cache
from supervise.metrics.profile.replays import SHORT_CACHE_MS
from supervise.metrics.spend.tally import ALL_IN, Tally, add_up
from supervise.metrics.steps.avoidable import AgentWaste
from supervise.metrics.steps.scan import Growth, Loop, Miss, StepPatterns, tokens_of
from supervise.record.journal import Event
from supervise.record.steps import ToolUse
from supervise.record.tree import Journal, Node

_MISSES_SHARE = 0.05
_REJECTED_SHARE, _FEWEST_REJECTED = 0.05, 3
_LONG_CACHE_MS = 3_600_000
_ERROR_CHARACTERS = 120


def step_findings(facts: Facts) -> Iterator[Note]:
    agents = facts.avoidable.agents.values()
    found = [(cost, _stuck(agent, loop, cost)) for agent in agents for loop, cost in agent.loops]
    found += [one for agent in agents if _has_large_results(agent) for one in _large_results(agent, facts)]
    if (rejected := [agent for agent in agents if agent.scan.rejected]) and _rejections_matter(rejected, facts):
        found += map(_rejected_replies, rejected)
    waited = [agent for agent in agents if _after_waits(agent)]
    if waited and _misses_matter([miss for agent in agents for miss in agent.misses], facts.spending.run):
        journal, saved = need(facts.tree.journal), saved_by_an_hour_of_cache(facts)
        found += [_cache_misses(agent, journal, saved) for agent in waited]
    return (note for _, note in sorted(found, key=lambda one: -one[0].all_in_usd))


def agent_name(node: Node) -> str:
    return "the supervisor" if node.parent_id is None else f'"{shorten(one_line(node.label), 40)}"{node.name_ending}'


def _opening(cost: Tally) -> str:
    words = cost.in_words()
    return words[0].upper() + words[1:]


def _stuck(agent: AgentWaste, loop: Loop, cost: Tally) -> Note:
    last = agent.scan.tool(loop.attempts[-1])
    tool = tool_words(last.name, last.target)
    message = (
        f"{_opening(cost)} went to retries: {agent_name(agent.node)} was stuck on {tool}, "
        f"which failed {len(loop.attempts):,} times with no edit between"
    )
    if error := one_line(last.error or ""):
        # The end of an error is usually its cause.
        message += f". Last error: {'…' * (len(error) > _ERROR_CHARACTERS)}{error[-_ERROR_CHARACTERS:]}"
    return Note("stuck-loop", message, agent.node.id, step=loop.attempts[0])


def _cost_of_rejected(agent: AgentWaste) -> Tally:
    return add_up([cost for cause, cost in agent.by_call.values() if cause == "rejected-replies"])


def _replies(agent: AgentWaste) -> int:
    return sum(type(row) is Event for row in agent.scan.rows)


def _rejections_matter(agents: list[AgentWaste], facts: Facts) -> bool:
    count, lost = sum(len(agent.scan.rejected) for agent in agents), add_up(list(map(_cost_of_rejected, agents)))
    if count < _FEWEST_REJECTED:
        return False
    if lost.partial & ALL_IN:
        return count >= _REJECTED_SHARE * sum(map(_replies, facts.avoidable.agents.values()))
    return lost.all_in_usd >= _REJECTED_SHARE * facts.spending.run.all_in_usd


def _rejected_replies(agent: AgentWaste) -> tuple[Tally, Note]:
    cost, rejected = _cost_of_rejected(agent), agent.scan.rejected
    message = (
        f"{_opening(cost)} went to rejected replies: the harness ran nothing of {len(rejected):,} "
        f"of the {_replies(agent):,} from {agent_name(agent.node)}, because of their form"
    )
    return cost, Note("rejected-replies", message, agent.node.id, step=rejected[0])


def _misses_matter(misses: list[tuple[Miss, Tally]], run: Tally) -> bool:
    lost = add_up([cost for _, cost in misses])
    if lost.partial & ALL_IN:
        return sum(miss.lost_tokens for miss, _ in misses) >= _MISSES_SHARE * run.tokens_in
    return lost.all_in_usd > 0 and lost.all_in_usd >= _MISSES_SHARE * run.all_in_usd


def _after_waits(agent: AgentWaste) -> list[tuple[Miss, Tally]]:
    """The misses that a one-hour cache would have prevented."""
    scan = agent.scan
    return [
        (miss, cost)
        for miss, cost in agent.misses
        if SHORT_CACHE_MS < _length(_pause(miss, scan)) <= _LONG_CACHE_MS
        and not any(tokens_of(scan.call(call)).cache_write_1h for call in (miss.previous, miss.call))
    ]


def _cache_misses(agent: AgentWaste, journal: Journal, saved_by_an_hour: float) -> tuple[Tally, Note]:
    total, scan = add_up([cost for _, cost in agent.misses]), agent.scan
    waited = _after_waits(agent)
    worst, _ = max(waited, key=lambda one: (one[1].all_in_usd, one[0].lost_tokens))
    count = len(agent.misses)
    message = f"{_opening(total)} went to a lost cache: {agent_name(agent.node)} lost it "
    message += "once" if count == 1 else f"{count:,} times"
    wait = f"{duration(_length(_pause(worst, scan)))}{_waited_for(worst, agent, journal)}"
    if len(waited) > 1:
        message += f", {len(waited):,} of them after waiting 5 to 60 minutes, such as {wait}"
    else:
        message += f", {'once ' * (count > 1)}after waiting {wait}"
    message += f", and sent {sum(miss.lost_tokens for miss, _ in agent.misses):,} tokens again"
    for cause, name in (("stuck-loop", "stuck loop"), ("rejected-replies", "rejected replies")):
        if elsewhere := [cost for miss, cost in agent.misses if agent.by_call[miss.call][0] == cause]:
            message += f". Of that cost, {add_up(elsewhere).in_words()} is already counted in its {name}"
    if saved_by_an_hour > 0:
        message += f". A one-hour cache would have saved this run about {usd(saved_by_an_hour)}"
    return total, Note("cache-miss", message, agent.node.id, step=worst.call)


def _pause(miss: Miss, scan: StepPatterns) -> tuple[int, int]:
    previous = scan.call(miss.previous)
    start, end = instant(previous.until or previous.at), instant(scan.call(miss.call).at)
    return (0, 0) if start is None or end is None else (start, end)


def _length(span: tuple[int, int]) -> int:
    return span[1] - span[0]


def _waited_for(miss: Miss, agent: AgentWaste, journal: Journal) -> str:
    """What filled at least half of the pause, if anything did."""
    start, end = _pause(miss, agent.scan)

    def fills(spans: Sequence[tuple[int | None, int | None]]) -> bool:
        inside = [min(end, until) - max(start, at) for at, until in spans if at is not None and until is not None]
        return 2 * sum(ms for ms in inside if ms > 0) >= end - start

    # A worker that ran on past the pause is not what ended it.
    workers = [
        agent_name(child)
        for child in agent.node.children
        if fills([(at, until) for at, until in child.periods or [] if until is not None and until <= end])
    ]
    if workers:
        return f" for its worker{'s' * (len(workers) > 1)} {listed(workers, 2, 'see the timeline of --open')}"
    if fills(journal.away):
        return " for a person"
    between = (row for row in agent.scan.rows[miss.previous : miss.call] if type(row) is ToolUse)
    tool = next((tool for tool in between if fills([(instant(tool.at), instant(tool.until))])), None)
    return f" for {tool_words(tool.name, tool.target)}" if tool else ""


def _has_large_results(agent: AgentWaste) -> bool:
    """A worker is there to read much, so that its supervisor need not."""
    return agent.node.parent_id is None and any(_results_explain(one, agent.scan) for one in agent.scan.growths)


def _results_explain(growth: Growth, scan: StepPatterns) -> bool:
    return sum(scan.tool(index).chars or 0 for index in growth.tools) >= growth.tokens


def _large_results(agent: AgentWaste, facts: Facts) -> Iterator[tuple[Tally, Note]]:
    for growth, (tokens, calls, cost) in zip(agent.scan.growths, carrying_costs(agent, facts), strict=True):
        if not _results_explain(growth, agent.scan):
            continue
        tools = [tool_words(tool.name, tool.target) for tool in map(agent.scan.tool, growth.tools)]
        message = (
            f"{_opening(cost)} went to carrying {tokens:,} tokens through {counted(calls, 'call')}: "
            f"{agent_name(agent.node)} got them from {listed(tools, 3, '--worker shows its steps')}"
        )
        if 2 * tokens < growth.tokens:
            message += f", while its context grew by {growth.tokens:,}"
        yield cost, Note("large-result", message, agent.node.id, step=growth.tools[0])
