"""Totals that are known although their rows lack parts. docs/reference/journal.md gives the rule."""

from collections.abc import Iterator

from supervise.metrics.spend.estimates import needs_estimate, priced_as
from supervise.record.journal import Event
from supervise.record.tree import Journal, Node

NO_MODEL_NAMED = "a part of the run's total names no model"


def lacks_a_model(journal: Journal) -> bool:
    """Whether part of a known total names no model, so that it may be any model's."""
    return any(not priced_as(row, node) and needs_estimate(row) for node in journal.completed for row in node.rests)


def type_of_rest(journal: Journal) -> str | None:
    """The agent type of all who may have spent the run's rest, if they have the same."""
    if not journal.rest_is_workers:
        return None
    kinds = {worker.spawn.agent_type for worker in journal.workers}
    return kinds.pop() if len(kinds) == 1 else None


def rests_with_unseen_calls(journal: Journal) -> Iterator[tuple[Node, Event]]:
    """Input beyond the rows was sent in calls that no row shows, unless the rows are calls that never give input."""
    for node in journal.completed:
        spenders = filter(journal.shares_rest, journal.nodes.values()) if node is journal.rest else [node]
        calls = [row for one in spenders for row in one.records if not (row.marker or row.internal)]
        if not calls or any(map(_input, calls)):
            yield from ((node, row) for row in node.rests if _input(row))


def _input(row: Event) -> int | None:
    return row.spend.tokens.input if row.spend and row.spend.tokens else None
