"""A node's steps, and its count of tool calls, from rows for each one or from sums of them."""

from collections.abc import Iterable

from supervise.record.journal import ContextRow, Event
from supervise.record.steps import Received, ToolUse
from supervise.record.tree import Journal, Node


def add_steps(node: Node, steps: Iterable[ContextRow]) -> None:
    for step in steps:
        if type(step) is Received:
            node.received.append((len(node.steps), step))
            continue
        if type(step) is ToolUse:
            _add_tool(node, step)
        elif type(step) is Event:
            node.records.append(step)
            if step.marker:
                continue
        node.steps.append(step)


def _add_tool(node: Node, tool: ToolUse) -> None:
    if not node.tools:
        _start_counting(node)
    node.tools.append(tool)
    # A result with no name has lost its call.
    if tool.name is not None or tool.status is None:
        node.tool_calls = (node.tool_calls or 0) + 1
    if tool.status == "error":
        node.tool_errors = (node.tool_errors or 0) + 1
    elif tool.edited:
        _add_edits(node, tool.edited)


def add_activity(node: Node, row: Event) -> None:
    if row.tool_calls is not None:
        node.tool_calls = (node.tool_calls or 0) + row.tool_calls
    if row.tool_errors is not None:
        node.tool_errors = (node.tool_errors or 0) + row.tool_errors
    if row.edited is not None:
        _add_edits(node, row.edited)


def drop_repeated_edits(node: Node) -> None:
    if node.edited:
        node.edited = list(dict.fromkeys(node.edited))


def mark_missing_steps(journal: Journal, lost: set[str]) -> None:
    """Where the root says that steps are recorded, a node with none took none, unless its rows were lost."""
    if "steps" not in (journal.root.spawn.records or ()):
        return
    for node in journal.nodes.values():
        if node.id not in lost or not all(row.marker or row.internal for row in node.records):
            _start_counting(node)


def _start_counting(node: Node) -> None:
    node.has_steps = True
    node.tool_calls, node.tool_errors, node.edited = node.tool_calls or 0, node.tool_errors or 0, node.edited or []


def _add_edits(node: Node, paths: Iterable[str]) -> None:
    node.edited = node.edited or []
    node.edited += paths
