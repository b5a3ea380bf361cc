"""Where the time and money went. Nothing here is slower than n log n in workers."""

from typing import Literal, TypeAlias

from supervise.base.measured import (
    Measured,
    Unavailable,
    derive,
    floored,
    half_up,
    measured,
    need,
    not_applicable,
    or_none,
    unless,
)
from supervise.base.text import excerpt
from supervise.documents.blocks import Decision, Diagnosis, Economics, Outcome
from supervise.documents.rows import SharedFile
from supervise.metrics.facts import Facts
from supervise.metrics.outcome.shared_files import shared_files
from supervise.metrics.outcome.story import story
from supervise.metrics.outcome.verdict import failure
from supervise.metrics.spend.breakdowns import tools
from supervise.metrics.spend.tally import ALL_IN, CACHE_READ, TOKENS_IN, Tally, add_up
from supervise.metrics.time.concurrency import live_spans
from supervise.metrics.time.wall import length
from supervise.record.tree import Node

Cause: TypeAlias = Literal["cancelled", "failed", "rejected"]


def measure_diagnosis(facts: Facts, decision: Decision, economics: Economics, outcome: Outcome) -> Diagnosis:
    path = critical_path(facts, completed=outcome.sup_status == "completed")
    category, reason = failure(facts.tree, outcome.patch)
    reason = derive(reason, excerpt)
    waste = derive(facts.tree.workers, lambda workers: _waste(facts, workers))
    return Diagnosis(
        critical_path=derive(path, lambda path: [worker.id for worker in path]),
        critical_path_ms=derive(path, lambda path: length(live_spans(path, need(facts.wall)))),
        coordination_share=facts.if_supervised(coordination_share(facts)),
        wasted_usd=derive(waste, lambda waste: wasted_usd(facts, waste, decision.rejected)),
        wasted_by_cause=derive(
            unless(facts.lost_fates, waste),
            lambda waste: {cause: tally.amount(ALL_IN, tally.all_in_usd) for cause, tally in waste.items()},
        ),
        cache_hit_rate=cache_hit_rate(facts.spending.run),
        shared_files=derive(shared_files(facts), _shared_rows),
        failure_category=category,
        failure_reason=reason,
        story=story(facts, or_none(economics.per_worker) or [], outcome, category, reason),
        tools=tools(facts),
        avoidable_usd=facts.avoidable.total(),
        avoidable_by_cause=facts.avoidable.by_cause(),
    )


@measured
def critical_path(facts: Facts, *, completed: bool) -> Measured[list[Node]]:
    # Workers that only a worker's own record could hide are not the root's children.
    journal = need(facts.tree.journal)
    need(unless(facts.lost_lives if journal.lost_spend else journal.lost_ends, facts.concurrency))
    wall = need(facts.wall)
    waits = []
    for child in need(facts.tree.root).children:
        end = child.ended_at
        if not completed and (end is None or end >= wall.end):
            end = wall.end
        elif not child.settled or end is None:
            continue
        waits.append((end, child.spawned_at or 0, child))
    # Of two that end together, the run waited for the one that began first.
    waits.sort(key=lambda wait: (-wait[0], wait[1]))
    path, cursor = [], wall.end
    for end, spawned_at, child in waits:
        if spawned_at <= end <= cursor:
            path.append(child)
            cursor = spawned_at
    return path[::-1]


def coordination_share(facts: Facts) -> Measured[float]:
    spending, whole = facts.spending, facts.spending.run.all_in_usd
    # The whole may be known where its shares are not.
    if reasons := spending.run.why_partial(ALL_IN) or spending.brain.why_partial(ALL_IN):
        return floored(0.0, reasons)
    if facts.lost_workers:
        return floored(0.0, facts.lost_workers)
    if not whole:
        return not_applicable("nothing was spent")
    managers = add_up([spending.by_node[worker.id] for worker in facts.tree.known_workers if worker.children])
    # The workers' total may be known where a manager's own share of it is not.
    return floored(half_up((spending.brain.all_in_usd + managers.all_in_usd) / whole, 3), managers.why_partial(ALL_IN))


def _waste(facts: Facts, workers: list[Node]) -> dict[Cause, Tally]:
    tallies: dict[Cause, list[Tally]] = {"cancelled": [], "failed": [], "rejected": []}
    for worker in workers:
        if (fate := worker.fate) in tallies:
            tallies[fate].append(facts.spending.by_node[worker.id])
    return {cause: add_up(found) for cause, found in tallies.items() if found}


def wasted_usd(facts: Facts, waste: dict[Cause, Tally], rejected: Measured[int]) -> Measured[float]:
    total = add_up(list(waste.values()))
    if isinstance(rejected, Unavailable) and rejected.kind != "n/a":
        total.mark_partial(ALL_IN, rejected)
    for reason in (*need(facts.tree.journal).lost_spend, *facts.lost_fates):
        total.mark_partial(ALL_IN, reason)
    return total.amount(ALL_IN, total.all_in_usd)


def cache_hit_rate(run: Tally) -> Measured[float]:
    if reasons := run.why_partial(TOKENS_IN | CACHE_READ):
        return floored(0.0, reasons)
    return half_up(run.cache_read / run.tokens_in, 3) if run.tokens_in else not_applicable("no tokens were sent")


def _shared_rows(shared: dict[str, list[str]]) -> list[SharedFile]:
    return [SharedFile(path=path, workers=workers) for path, workers in shared.items()]
