"""The run in at most twelve plain sentences, in time order."""

from itertools import groupby

from supervise.base.measured import Measured, Unavailable, or_none
from supervise.base.text import duration
from supervise.base.times import instant
from supervise.documents.blocks import FailureCategory, Outcome
from supervise.documents.rows import WorkerRow
from supervise.metrics.facts import Facts
from supervise.metrics.outcome.story_sentences import (
    Moment,
    about_ends,
    about_many,
    about_starts,
    about_whole_life,
    own_work,
    quoted,
    stuck_on,
)
from supervise.record.tree import Journal

_SENTENCES = 12
_ENDINGS: dict[FailureCategory, str] = {
    "passed": "The judge found it resolved",
    "recording_error": "Nothing of the run could be read",
    "agent_runtime": "The run broke off",
    "no_patch": "It ended with no patch",
    "judge_parse": "The verdict cannot be read",
    "judge_infra": "The judge failed",
    "not_judged": "It was not judged",
    "rubric_miss": "The judge found it unresolved",
}
_LAST_TURNS = {"completed": "ended normally", "failed": "failed", "cancelled": "was interrupted"}


def story(
    facts: Facts,
    rows: list[WorkerRow],
    outcome: Outcome,
    category: Measured[FailureCategory],
    reason: Measured[str | None],
) -> list[str]:
    if isinstance(category, Unavailable):
        status = or_none(outcome.sup_status)
        ending = f"The last turn {_LAST_TURNS.get(status, 'has not ended')}" if status else "How it ended is unknown"
        why = facts.tree.account.state.error
    else:
        ending, why = _ENDINGS[category], None if category == "recording_error" else or_none(reason)
        if outcome.delivered is True:
            ending = f"A patch was delivered, and {ending[0].lower()}{ending[1:]}"
    ending = f"{ending}: {quoted(why, 160)}." if isinstance(why, str) else f"{ending}."
    journal = facts.tree.journal
    if isinstance(journal, Unavailable):
        return [f"What the run did is unknown: {journal.unavailable}.", ending]
    if (counts := facts.tree.account.state.worker_counts) and counts.spawned != len(journal.workers):
        told: list[tuple[int | None, str]] = [(None, "The run does not list its workers, or say what they did")]
    elif not journal.workers:
        who = "The supervisor" if facts.tree.traits.has_supervisor else "One agent"
        told = [(None, f"{who} worked alone{own_work(journal.root, facts)}"), *_root_loop(journal, facts)]
    else:
        told = _with_workers(journal, rows, facts)
    wall = or_none(facts.wall)
    return [_timed(words, None if at is None or wall is None else at - wall.start) for at, words in told] + [ending]


def _timed(words: str, elapsed: int | None) -> str:
    if elapsed is None or elapsed < 0:
        return f"{words[0].upper()}{words[1:]}."
    return f"At {duration(elapsed)} {words}."


def _root_loop(journal: Journal, facts: Facts) -> list[tuple[int | None, str]]:
    agent = facts.avoidable.agents.get(journal.root.id)
    if agent is None or not agent.loops:
        return []
    loop, _ = agent.worst_loop
    return [(instant(agent.scan.rows[loop.attempts[0]].at), f"the supervisor got {stuck_on(agent)}")]


def _with_workers(journal: Journal, rows: list[WorkerRow], facts: Facts) -> list[tuple[int | None, str]]:
    loop, own = _root_loop(journal, facts), own_work(journal.root, facts) if journal.root.has_steps else ""
    room = _SENTENCES - 1 - len(loop) - bool(own)
    groups = _grouped(_moments(journal, rows), room)
    if len(groups) <= room:
        told = [_sentence(group, journal, facts) for group in groups]
    else:
        head, tail = groups[: room // 2], groups[room // 2 + 1 - room :]
        middle = [moment for group in groups[len(head) : -len(tail)] for moment in group]
        told = [_sentence(group, journal, facts) for group in head + tail]
        told.insert(len(head), (middle[-1].at, about_many(middle, facts)))
    if loop:
        told.insert(sum((at or 0) <= (loop[0][0] or 0) for at, _ in told), loop[0])
    return [*told, (None, f"the supervisor did its own part{own}")] if own else told


def _moments(journal: Journal, rows: list[WorkerRow]) -> list[Moment]:
    """Every worker's start and last end. Without times, all the starts come first."""
    lives = []
    tried: dict[tuple[str | None, str], int | None] = {}
    for worker, row in zip(journal.workers, rows, strict=False):
        role, at = (worker.parent_id, worker.label), worker.spawned_at
        earlier, tried[role] = tried.get(role), worker.ended_at
        lives.append(Moment(at, False, worker, row, earlier is not None and at is not None and earlier <= at))
        lives.append(Moment(worker.ended_at if worker.outcome else None, True, worker, row))
    if None in [start.at for start in lives[::2]]:
        return [Moment(None, moment.is_end, moment.worker, moment.row) for moment in lives[::2] + lives[1::2]]
    # Of what happens at one instant, an end comes before the next worker's start, but never before its own.
    return sorted(lives, key=lambda one: (one.at is None, max(one.at or 0, one.worker.spawned_at or 0)))


def _grouped(moments: list[Moment], room: int) -> list[list[Moment]]:
    """A group for each sentence. Neighbours are joined only as far as needed: starts first, and then ends."""
    groups: list[list[Moment]] = []
    alike = [list(same) for _, same in groupby(moments, lambda one: (one.is_end, one.is_end or one.worker.parent_id))]
    for joins_starts, joins_ends in ((False, False), (True, False), (True, True)):
        groups = []
        for same in alike:
            is_joined = joins_ends if same[0].is_end else joins_starts
            for group in [same[:]] if is_joined or len(same) == 1 else [[moment] for moment in same]:
                if groups and len(groups[-1]) == len(group) == 1 and groups[-1][0].worker is group[0].worker:
                    groups[-1] += group
                else:
                    groups.append(group)
        if len(groups) <= room:
            break
    return groups


def _sentence(group: list[Moment], journal: Journal, facts: Facts) -> tuple[int | None, str]:
    first, last = group[0], group[-1]
    if first.is_end:
        return last.at, about_ends(group, facts)
    parent = journal.nodes[first.worker.parent_id or journal.root.id]
    return first.at, about_whole_life(first, parent, facts) if last.is_end else about_starts(group, parent)
