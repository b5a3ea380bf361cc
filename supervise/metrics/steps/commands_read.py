"""Whether the rules about commands and replies had all that they need."""

from supervise.base.measured import Measured, Unavailable, not_applicable
from supervise.metrics.facts import Facts
from supervise.record.journal import Event
from supervise.record.tree import Node


def shows_its_commands(node: Node) -> bool:
    return node.has_steps and not node.lacks_activity and all(tool.digest for tool in node.tools)


def commands_read(facts: Facts) -> Measured[bool]:
    journal = facts.tree.journal
    if isinstance(journal, Unavailable) or "commands" not in (journal.root.spawn.records or ()):
        return not_applicable("this run does not record what its commands did")
    nodes = journal.nodes.values()
    if facts.lost_workers or not all(map(shows_its_commands, nodes)):
        return Unavailable("some tool calls or their inputs are missing")
    has_tools = any(node.tools for node in nodes)
    if not has_tools and not any(type(row) is Event and row.chars for node in nodes for row in node.steps):
        return Unavailable("the replies' text is not recorded")
    return True
