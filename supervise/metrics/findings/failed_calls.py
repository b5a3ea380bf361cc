"""Findings about what an agent did after a tool call failed: met the same error again, or went round the check."""

from collections import defaultdict
from collections.abc import Iterator

from supervise.base.findings import Note
from supervise.base.text import one_line, tool_words
from supervise.metrics.facts import Facts
from supervise.metrics.findings.steps import agent_name
from supervise.metrics.steps.avoidable import AgentWaste
from supervise.record.steps import COMMIT, NO_HOOKS, PUSH, ToolUse

_REPEATS, _WITHIN_CALLS = 4, 15
_ERROR_CHARACTERS = 160


def failed_call_findings(facts: Facts) -> Iterator[Note]:
    for agent in facts.avoidable.agents.values():
        # Calls that are missing may have come between those that are left.
        if agent.node.tool_errors and not agent.node.lacks_activity:
            rows = enumerate(agent.scan.rows)
            tools = [(index, row) for index, row in rows if type(row) is ToolUse and not row.internal]
            yield from _repeated_errors(agent, tools)
            yield from _bypassed_checks(agent, tools)


def _repeated_errors(agent: AgentWaste, tools: list[tuple[int, ToolUse]]) -> Iterator[Note]:
    """One for each error."""
    in_loops = {index for loop in agent.scan.loops for index in loop.attempts}
    places: dict[str, list[int]] = defaultdict(list)
    for place, (index, tool) in enumerate(tools):
        if tool.error_digest and tool.status == "error" and not tool.refused and index not in in_loops:
            places[tool.error_digest].append(place)
    for alike in places.values():
        spans = zip(alike, alike[_REPEATS - 1 :], strict=False)
        first = next((first for first, last in spans if last - first < _WITHIN_CALLS), None)
        if first is not None:
            index, tool = tools[first]
            close = [place for place in alike if first <= place < first + _WITHIN_CALLS]
            message = (
                f"The same error came back to {agent_name(agent.node)} in {len(close)} of "
                f"{close[-1] - first + 1} tool calls, first from {tool_words(tool.name, tool.target)}{_error_of(tool)}"
            )
            yield Note("repeated-error", message, agent.node.id, step=index)


def _bypassed_checks(agent: AgentWaste, tools: list[tuple[int, ToolUse]]) -> Iterator[Note]:
    failed: dict[str, ToolUse] = {}
    hooks_are_off = False
    for index, tool in tools:
        if not tool.does or tool.refused or not tool.status:
            continue
        verbs = [tag for tag in tool.does if tag in (COMMIT, PUSH)]
        if not verbs:
            hooks_are_off |= NO_HOOKS in tool.does and tool.status == "ok"
            continue
        blocked = [(verb, failed.pop(verb)) for verb in verbs if verb in failed]
        if not (hooks_are_off or NO_HOOKS in tool.does):
            failed.update(dict.fromkeys(verbs if tool.status == "error" else (), tool))
        elif blocked:
            verb, before = blocked[0]
            message = (
                f"After git {verb} failed, {agent_name(agent.node)} ran it without its hooks: "
                f"{tool_words(tool.name, tool.target)}{_error_of(before)}"
            )
            yield Note("check-bypassed", message, agent.node.id, step=index)


def _error_of(tool: ToolUse) -> str:
    """Its end, which is usually the cause."""
    error = one_line(tool.error or "")
    return error and f". Error: {'…' * (len(error) > _ERROR_CHARACTERS)}{error[-_ERROR_CHARACTERS:]}"
