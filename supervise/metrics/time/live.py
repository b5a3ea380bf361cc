"""The agents that have not ended, and what each is in. All times are absolute, so a saved report never goes stale."""

from typing import Literal

from supervise.base.measured import Measured, Unavailable, dollars, floored
from supervise.base.times import instant, iso_or_none
from supervise.documents.rows import LiveAgent
from supervise.metrics.facts import Facts
from supervise.metrics.spend.tally import ALL_IN
from supervise.metrics.steps.scan import step_rows, tokens_of
from supervise.metrics.time.live_nodes import live_nodes
from supervise.record.journal import Event
from supervise.record.steps import Compaction, ToolUse
from supervise.record.tree import Journal, Node, Tree


def live_agents(facts: Facts) -> Measured[list[LiveAgent]]:
    """The root and then its live workers; empty once the run has ended."""
    nodes, journal = live_nodes(facts.tree), facts.tree.journal
    if isinstance(nodes, Unavailable):
        return nodes
    if not nodes or isinstance(journal, Unavailable):
        return []
    seen, parents = _last_seen(journal), {worker.parent_id for worker in nodes[1:]}
    return [
        _described(node, facts, seen.get(node.id), _waits_for(node, journal, has_live_workers=node.id in parents))
        for node in nodes
    ]


def _last_seen(journal: Journal) -> dict[str, int]:
    """By node, the last sign of life from it or from any worker below it."""
    seen: dict[str, int] = {}

    def note(key: str | None, stamp: str | float | None) -> None:
        if key is not None and (at := instant(stamp)) is not None and at > seen.get(key, -1):
            seen[key] = at

    for key, row in journal.rows():
        # A steer is the sender's doing, and says nothing of the worker that it is sent to.
        target = journal.nodes.get(key or "") if isinstance(row, Event) and row.kind == "steer" else None
        note(target.parent_id if target else key, row.at if isinstance(row, Compaction) else row.until or row.at)
    for worker in sorted(journal.workers, key=lambda node: -node.depth):
        for stamp in worker.files.stamps if worker.files else ():
            note(worker.id, stamp)
        note(worker.parent_id, seen.get(worker.id))
    return seen


def _waits_for(node: Node, journal: Journal, *, has_live_workers: bool) -> Literal["person", "workers"] | None:
    if node is journal.root and any(row.kind == "away" and _is_open_wait(row, node) for row in journal.events):
        return "person"
    return "workers" if has_live_workers else None


def _is_open_wait(away: Event, root: Node) -> bool:
    """A wait with no end is over all the same once the root has called its model again."""
    since = instant(away.at)
    return away.until is None and since is not None and all((instant(row.at) or 0) <= since for row in root.records)


def _since_last_call(node: Node, tree: Tree) -> tuple[ToolUse | None, int | None]:
    """The oldest tool call of the last model call that has no result, and that model call's input."""
    tool, is_compacted = None, False
    # A call that an earlier turn left open is not running.
    began = node.periods[-1][0] if node.follow_ups and node.periods else 0
    for row in reversed(step_rows(node, tree)):
        if row.internal:
            continue
        if isinstance(row, Event):
            return tool, None if is_compacted else tokens_of(row).input or None
        if isinstance(row, Compaction):
            is_compacted = True
        elif row.status is None and row.until is None and (instant(row.at) or began) >= began:
            tool = row
    return tool, None


def _described(
    node: Node, facts: Facts, last_seen: int | None, waits_for: Literal["person", "workers"] | None
) -> LiveAgent:
    tool, context = _since_last_call(node, facts.tree)
    tally = facts.spending.brain if node.parent_id is None else facts.spending.by_node[node.id]
    return LiveAgent(
        node_id=node.id,
        parent_id=node.parent_id,
        label="supervisor" if node.parent_id is None else node.label,
        tool=tool.name if tool else None,
        target=tool.target if tool else None,
        tool_since=iso_or_none(instant(tool.at)) if tool else None,
        last_seen_at=iso_or_none(last_seen),
        waits_for=waits_for,
        context_tokens=context if node.has_steps else None,
        all_in_usd=floored(dollars(tally.all_in_usd), tally.why_partial(ALL_IN)),
        estimated_usd=dollars(tally.estimated_usd),
    )
