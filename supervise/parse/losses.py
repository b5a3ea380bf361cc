"""Rows that are missing from a journal, and what they may have held."""

from collections.abc import Collection

from supervise.record.journal import Event
from supervise.record.tree import Journal, Node

ANYTHING = ("spend", "workers", "ends", "steers", "activity", "time")


def lose_rows_of(node: Node, journal: Journal, reason: str, hides: Collection[str]) -> None:
    """Rows are missing from one node's own record."""
    if "spend" in hides:
        node.records.append(Event("metered", node.id, reason=reason, marker=True))
    if "activity" in hides:
        node.lacks_activity = True
    if "calls" in hides:
        node.lacks_calls = reason
    if "outcome" in hides:
        node.lacks_outcome = True
    if node is journal.root:
        # The spend of a worker's unseen workers is covered by that worker's own floor.
        _add(journal.lost_spend, reason, "workers" in hides)
        _add(journal.lost_time, reason, "time" in hides)
    _lose_counts(journal, reason, hides)


def lose_rows(journal: Journal, reason: str, hides: Collection[str] = ANYTHING) -> None:
    """Rows are missing, and they may be any node's."""
    if "spend" in hides:
        _add(journal.lost_spend, reason, True)
        journal.lost_anywhere = journal.lost_anywhere or reason
    if "activity" in hides:
        for node in journal.nodes.values():
            node.lacks_activity = node.lacks_activity or node.tool_calls is not None or node.edited is not None
    _add(journal.lost_time, reason, "time" in hides and bool(journal.away))
    _lose_counts(journal, reason, hides)


def _lose_counts(journal: Journal, reason: str, hides: Collection[str]) -> None:
    _add(journal.lost_workers, reason, "workers" in hides)
    _add(journal.lost_ends, reason, "ends" in hides)
    _add(journal.untimed, reason, "times" in hides)
    _add(journal.lost_start, reason, "start" in hides)
    _add(journal.lost_failures, reason, "failures" in hides)
    _add(journal.lost_follow_ups, reason, "follow-ups" in hides)
    _add(journal.lost_cancels, reason, "cancels" in hides)
    _add(journal.lost_edits, reason, "edits" in hides)
    _add(journal.unrecorded_calls, reason, "side-calls" in hides)
    _add(journal.lost_steers, reason, "steers" in hides)


def _add(reasons: list[str], reason: str, applies: bool) -> None:
    if applies and reason not in reasons[-1:]:
        reasons.append(reason)
