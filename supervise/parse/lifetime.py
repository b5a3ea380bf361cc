"""When a node was live, and how it ended."""

from supervise.base.findings import Note
from supervise.base.times import instant
from supervise.record.journal import Event, Verdict
from supervise.record.tree import Node, Period


def live_periods(node: Node, turns: list[Event], name: str, notes: list[Note]) -> None:
    """Fills in the node's periods and outcome from its closes and follow-ups."""
    timed = [(instant(event.at), event) for event in turns]
    if len(timed) > 1:
        timed.sort(key=lambda pair: (pair[0] is None, pair[0] or 0))
    periods: list[Period] = []
    start = node.spawned_at
    for at, event in timed:
        if event.kind == "follow-up":
            if node.outcome is not None:
                node.later_tasks.append(event.task)
                node.outcome, node.ended_at, start = None, None, at
        elif node.outcome is not None:
            notes.append(
                Note("duplicate-close", f"The end of {node.label} is recorded twice", node.id, f"{name}:{event.line}")
            )
        else:
            if at is not None and start is not None and at < start:
                message = f"The end of {node.label} is dated before its start"
                notes.append(Note("clock-skew", message, node.id, f"{name}:{event.line}"))
                # The root's times are the wall's, which is unavailable rather than zero when they cross.
                at = start if node.parent_id else at
            node.outcome, node.ended_at, node.result = event, at, event.result
            node.closes.append(event)
            if start is not None and at is not None:
                periods.append((start, at))
    if len(periods) == len(node.closes) and start is not None:
        node.periods = periods if node.outcome else [*periods, (start, None)]
    if node.outcome:
        node.settled = node.outcome.kind == "settled"
        status = "down" if node.outcome.status in ("failed", "error") else node.outcome.status
        node.status = status or "unknown" if node.settled else "cancelled"
        node.passed = node.outcome.verdict.valid if isinstance(node.outcome.verdict, Verdict) else None
