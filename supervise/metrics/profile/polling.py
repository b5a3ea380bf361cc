"""Finds the calls that woke to find work still running, and only waited again."""

from collections.abc import Iterator

from supervise.metrics.profile.calls import AgentCalls, ContextCall
from supervise.record.journal import Event
from supervise.record.steps import ToolUse


def polling_calls(agent: AgentCalls) -> Iterator[ContextCall]:
    if not any(tool.wait == "pending" for tool in agent.node.tools):
        return
    # For each model call, how each of its tool calls waited.
    waits: dict[int, list[str | None]] = {}
    own: list[str | None] = []
    for step, row in enumerate(agent.rows):
        if row.internal:
            continue
        if type(row) is Event:
            own = waits[step] = []
        elif type(row) is ToolUse:
            own.append(row.wait)
    calls, was_pending = {call.step: call for call in agent.calls if call.is_counted}, False
    for step, own in waits.items():
        if was_pending and own and all(own) and step in calls:
            yield calls[step]
        was_pending = set(own) == {"pending"}
