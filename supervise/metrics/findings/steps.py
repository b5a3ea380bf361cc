"""Findings about what agents did step by step. The costliest of each kind come first, and each opens with its cost."""

from collections.abc import Iterator, Sequence

from supervise.base.findings import Note
from supervise.base.measured import need
from supervise.base.text import counted, duration, listed, one_line, shorten, tool_words
from supervise.base.times import instant
from supervise.metrics.facts import Facts
from supervise.metrics.spend.tally import ALL_IN, Tally, add_up
from supervise.metrics.steps.avoidable import AgentWaste, estimated, input_rates
from supervise.metrics.steps.scan import Growth, Loop, Miss, StepPatterns
from supervise.record.steps import ToolUse
from supervise.record.tree import Journal, Node

_MISSES_SHARE = 0.05
_CACHE_LIFE_MS = 300_000
_ERROR_CHARACTERS = 120


def step_findings(facts: Facts) -> Iterator[Note]:
    agents = facts.avoidable.agents.values()
    found = [(cost, _stuck(agent, loop, cost)) for agent in agents for loop, cost in agent.loops]
    found += [_large_result(agent, growth, facts) for agent in agents for growth in agent.scan.growths]
    if _misses_matter([miss for agent in agents for miss in agent.misses], facts.spending.run):
        found += [_cache_misses(agent, need(facts.tree.journal)) for agent in agents if agent.misses]
    return (note for _, note in sorted(found, key=lambda one: -one[0].all_in_usd))


def agent_name(node: Node) -> str:
    return "the supervisor" if node.parent_id is None else f'"{shorten(one_line(node.label), 40)}"'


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


def _misses_matter(misses: list[tuple[Miss, Tally]], run: Tally) -> bool:
    lost = add_up([cost for _, cost in misses])
    if lost.partial & ALL_IN:
        return sum(miss.lost_tokens for miss, _ in misses) >= _MISSES_SHARE * run.tokens_in
    return lost.all_in_usd > 0 and lost.all_in_usd >= _MISSES_SHARE * run.all_in_usd


def _cache_misses(agent: AgentWaste, journal: Journal) -> tuple[Tally, Note]:
    total, scan = add_up([cost for _, cost in agent.misses]), agent.scan
    waited = [(miss, cost) for miss, cost in agent.misses if _length(_pause(miss, scan)) > _CACHE_LIFE_MS]
    worst, _ = max(waited or agent.misses, key=lambda one: (one[1].all_in_usd, one[0].lost_tokens))
    count = len(agent.misses)
    message = f"{_opening(total)} went to a lost cache: {agent_name(agent.node)} lost it "
    message += "once" if count == 1 else f"{count:,} times"
    if waited:
        wait = f"{duration(_length(_pause(worst, scan)))}{_waited_for(worst, agent, journal)}"
        if len(waited) > 1:
            message += f", {len(waited):,} of them after waiting over five minutes, such as {wait}"
        else:
            message += f", {'once ' * (count > 1)}after waiting {wait}"
    message += f", and sent {sum(miss.lost_tokens for miss, _ in agent.misses):,} tokens again"
    if in_loops := [cost for miss, cost in agent.misses if agent.by_call[miss.call][0] == "stuck-loop"]:
        message += f". Of that cost, {add_up(in_loops).in_words()} is already counted in its stuck loop"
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


def _large_result(agent: AgentWaste, growth: Growth, facts: Facts) -> tuple[Tally, Note]:
    rates = input_rates(agent.scan.call(growth.call), agent.node, facts.spending.estimator)
    each = growth.cached_in * rates.read + (growth.carried_by - growth.cached_in) * rates.uncached
    cost = estimated(growth.tokens * each, rates.reasons)
    tools = [tool_words(tool.name, tool.target) for tool in map(agent.scan.tool, growth.tools)]
    message = (
        f"{_opening(cost)} went to carrying {growth.tokens:,} tokens through {counted(growth.carried_by, 'call')}: "
        f"{agent_name(agent.node)} got them from {listed(tools, 3, '--worker shows its steps')}"
    )
    return cost, Note("large-result", message, agent.node.id, step=growth.tools[0])
