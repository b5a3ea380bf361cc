"""What both a report and a list of sessions say of a run."""

from supervise.base.measured import Measured, Reason, Unavailable, derive, dollars, floored, known_part, or_none
from supervise.base.text import one_line, shorten
from supervise.metrics.facts import Facts
from supervise.metrics.spend.tally import ALL_IN
from supervise.record.tree import Tree

_TITLE_CHARACTERS = 80


def title(tree: Tree) -> str | None:
    text = tree.account.state.title or tree.account.state.task
    return shorten(one_line(text), _TITLE_CHARACTERS) if text else None


def supervisor_id(facts: Facts) -> Measured[str]:
    tree = facts.tree
    several_runs = not isinstance(tree.journal, Unavailable) and tree.journal.foreign
    named = None if several_runs else tree.account.state.id or tree.bundle.supervisor_id
    return facts.if_supervised(named or derive(tree.root, lambda root: root.id))


def ended_at(facts: Facts) -> int | None:
    wall = or_none(facts.wall)
    return wall.end if wall else None


def workers_spawned(facts: Facts) -> Measured[int]:
    if (counts := facts.tree.account.state.worker_counts) and counts.spawned is not None:
        return counts.spawned
    return floored(len(facts.tree.known_workers), facts.lost_workers)


def has_own_total(facts: Facts) -> bool:
    """Whether the harness gave a total of every call's dollars, even of those that it has no record of."""
    closing = facts.tree.account.state.result
    return bool(closing and closing.spent_usd and closing.covers_every_call)


def why_beyond_records(facts: Facts) -> list[Reason]:
    """Why the run may cost more than all that it has recorded."""
    unfinished = ["the run has not finished"] if facts.tree.account.status == "running" else []
    return [*unfinished, *([] if has_own_total(facts) else facts.why_unrecorded), *why_earlier_spend(facts.tree)]


def why_earlier_spend(tree: Tree) -> list[Reason]:
    """A run that was started again has paid for its earlier supervisors too."""
    has_others = any(note.code == "several-supervisors" for note in tree.notes)
    return ["the run's earlier supervisors are not counted"] if has_others else []


def all_in_usd(facts: Facts) -> tuple[Measured[float], Measured[float]]:
    """The run's cost, and the part of it that is an estimate."""
    run, account = facts.spending.run, facts.tree.account
    closing, lacking, beyond = account.state.result, run.why_partial(ALL_IN), why_beyond_records(facts)
    if closing and closing.spent_usd and closing.covers_every_call:
        return floored(dollars(closing.spent_usd), beyond + lacking if closing.is_floor else beyond), 0.0
    reasons = lacking + beyond
    return floored(dollars(run.all_in_usd), reasons), floored(dollars(run.estimated_usd), reasons)


def scale_to_total(facts: Facts) -> float:
    """What fits the calls' dollars into a harness's own total, where they come to more."""
    summed, total = facts.spending.run.all_in_usd, known_part(all_in_usd(facts)[0])
    return total / summed if dollars(summed) > total else 1.0
