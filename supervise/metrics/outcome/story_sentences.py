"""The words of a run's story. Each function gives a sentence without its time, capital or full stop."""

from collections import Counter

from msgspec import Struct

from supervise.base.text import counted, duration, listed, one_line, shorten, tool_words
from supervise.documents.rows import WorkerRow
from supervise.metrics.facts import Facts
from supervise.metrics.findings.steps import agent_name
from supervise.metrics.spend.tally import TOKENS_IN, add_up
from supervise.metrics.steps.avoidable import AgentWaste
from supervise.record.tree import Node

_NAMED = 3
_VERBS = {"cancelled": "was cancelled", "rejected": "was rejected", "unsettled": "had no recorded end"}


class Moment(Struct, gc=False):
    """A worker's start, or its last end."""

    at: int | None
    is_end: bool
    worker: Node
    row: WorkerRow
    # Its parent had used this label before, for a worker that has ended.
    is_retry: bool = False


def quoted(text: str, limit: int) -> str:
    return shorten(one_line(text), limit).rstrip(".")


def stuck_on(agent: AgentWaste) -> str:
    loop, cost = agent.worst_loop
    first = agent.scan.tool(loop.attempts[0])
    tool = tool_words(first.name, first.target)
    return f"stuck on {tool}, which failed {len(loop.attempts):,} times and cost {cost.in_words()} in retries"


def own_work(root: Node, facts: Facts) -> str:
    """Such as `, in 3 model calls and 2 tool calls, for $0.12`."""
    tally = facts.spending.brain
    cost = f" for {tally.in_words()}" if tally.all_in_usd else ""
    if not root.has_steps or root.lacks_activity or tally.partial & TOKENS_IN:
        return cost
    failed = f" ({root.tool_errors:,} failed)" if root.tool_errors else ""
    changed = f", and changed {counted(len(root.edited), 'file')}" if root.edited else ""
    calls = counted(root.tool_calls or 0, "tool call")
    if not root.lacks_calls:
        calls = f"{counted(tally.calls, 'model call')} and {calls}"
    return f"{cost}, in {calls}{failed}{changed}"


def about_starts(starts: list[Moment], parent: Node) -> str:
    if len(starts) == 1:
        return f"{agent_name(parent)} started {_asked(starts[0], 100)}"
    names = [_asked(start, 50) for start in starts[:_NAMED]] + [""] * (len(starts) - _NAMED)
    return f"{agent_name(parent)} started {len(starts):,} workers: {listed(names, _NAMED)}"


def _asked(start: Moment, limit: int) -> str:
    name, task = agent_name(start.worker) + " again" * start.is_retry, start.row.task
    return f"{name} (“{quoted(task, limit)}”)" if task and not _only_repeats(task, start.worker.label) else name


def _only_repeats(task: str, label: str) -> bool:
    return label in task and len(task) < 2 * len(label)


def about_whole_life(start: Moment, parent: Node, facts: Facts) -> str:
    return f"{about_starts([start], parent)}; it {_ended(start, facts, 120)}"


def about_ends(ends: list[Moment], facts: Facts) -> str:
    if len(ends) > _NAMED:
        return f"of {len(ends):,} workers, {_totals(ends, facts)}"
    return "; ".join([f"{agent_name(end.worker)} {_ended(end, facts, 120 // len(ends))}" for end in ends])


def about_many(moments: list[Moment], facts: Facts) -> str:
    """The middle of a long run."""
    ends = [moment for moment in moments if moment.is_end]
    started = f"{counted(len(moments) - len(ends), 'more worker')} had been started"
    return f"{started}, and of {len(ends):,} that had run, {_totals(ends, facts)}" if ends else started


def _totals(ends: list[Moment], facts: Facts) -> str:
    by_node, fates = facts.spending.by_node, Counter(end.worker.fate for end in ends)
    words = ", ".join(f"{count:,} {_verb(fate, count)}" for fate, count in fates.items())
    if (total := add_up([by_node[end.worker.id] for end in ends])).all_in_usd:
        words += f", for {total.in_words()} in all"
    worst = max(ends, key=lambda end: (bool(end.row.stuck), bool(end.row.error), by_node[end.worker.id].all_in_usd))
    return f"{words}; {agent_name(worst.worker)} {_ended(worst, facts, 80)}"


def _verb(fate: str, count: int) -> str:
    verb = _VERBS.get(fate, fate)
    return verb if count == 1 else verb.replace("was ", "were ")


def _ended(moment: Moment, facts: Facts, limit: int) -> str:
    """How it ended, what that took, and what came back."""
    worker, row, tally = moment.worker, moment.row, facts.spending.by_node[moment.worker.id]
    fate, ms, changed = worker.fate, row.wall_ms, row.files_changed
    words = "stopped" if fate == "finished" and row.stuck else _verb(fate, 1)
    if ms is not None:
        words += f" after {duration(ms)}"
    if worker.steers or worker.follow_ups:
        sent = (len(worker.steers), "steer"), (worker.follow_ups, "follow-up")
        words += f" ({', '.join([counted(count, noun) for count, noun in sent if count])})"
    if tally.all_in_usd:
        words += f", for {tally.in_words()}"
    if changed:
        words += f", with changes to {quoted(changed[0], 60) if len(changed) == 1 else counted(len(changed), 'file')}"
    if (agent := facts.avoidable.agents.get(worker.id)) and agent.loops:
        words += f", having been {stuck_on(agent)}"
    return f"{words}: “{quoted(said, limit)}”" if (said := row.error or row.result) else words
