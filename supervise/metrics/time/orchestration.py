"""How the work was spread over workers and time."""

from collections import Counter

from supervise.base.measured import (
    Measured,
    derive,
    floored,
    half_up,
    measured,
    missing,
    need,
    not_applicable,
    or_none,
    unless,
)
from supervise.documents.blocks import Orchestration
from supervise.documents.rows import WorkerSteers
from supervise.metrics.facts import Facts
from supervise.metrics.overview import workers_spawned
from supervise.metrics.time.concurrency import live_spans
from supervise.metrics.time.wall import length, union
from supervise.record.run_files import WorkerCounts
from supervise.record.tree import Node, Steering


def measure_orchestration(facts: Facts) -> Orchestration:
    tree, concurrency, lost = facts.tree, facts.exact_concurrency, facts.lost_lives
    workers, steering = tree.known_workers, tree.steering
    supervised = facts.if_supervised(tree.workers)
    deliveries, wall_ms = [steer.delivered for steer in steering.steers], facts.wall_ms
    unsure = ["a steer's delivery is not recorded"] if None in deliveries else []
    busy = _busy_time(facts)
    idle_ms = derive(busy, lambda busy: derive(wall_ms, lambda wall: wall - busy[0]))
    unseen_follow_ups = journal.lost_follow_ups if (journal := or_none(tree.journal)) else []
    unseen_cancels = [*facts.lost_fates, *(journal.lost_cancels if journal else ())]
    block = Orchestration(
        workers_spawned=workers_spawned(facts),
        workers_settled=floored(sum([worker.settled for worker in workers]), lost),
        workers_cancelled=floored([worker.status for worker in workers].count("cancelled"), unseen_cancels),
        follow_ups=floored(sum([worker.follow_ups for worker in workers]), [*lost, *unseen_follow_ups]),
        steers=floored(len(deliveries), steering.why_partial),
        steers_delivered=floored(deliveries.count(True), steering.why_partial + unsure),
        steers_by_worker=steers_by_worker(steering),
        driver_steer_calls=tree.account.steer_calls,
        waves=derive(concurrency, lambda found: len(found.waves)),
        wave_sizes=derive(concurrency, lambda found: list(map(len, found.waves))),
        max_concurrency=max_concurrency(facts),
        respawns=derive(concurrency, lambda found: found.respawns_with_evidence + found.respawns_without_evidence),
        repeated_labels=derive(unless(facts.lost_workers, supervised), repeated_labels),
        delegation_depth=derive(supervised, lambda workers: floored(_depth(workers), facts.lost_workers)),
        time_to_first_spawn_ms=time_to_first_spawn_ms(facts),
        supervisor_wall_ms=wall_ms,
        supervisor_wall_source=facts.wall_source,
        away_ms=facts.if_supervised(away_ms(facts)),
        idle_ms=idle_ms,
        idle_pct=_over_wall(derive(idle_ms, lambda idle: 100 * idle), wall_ms, 1),
        worker_utilization=_over_wall(derive(busy, lambda busy: busy[1]), wall_ms, 3),
    )
    counts = tree.account.state.worker_counts
    return block.model_copy(update=_counted(counts)) if counts else block


def _counted(counts: WorkerCounts) -> dict[str, int]:
    """The figures that a run states of workers that it does not list."""
    stated = {
        "workers_settled": None if counts.done is None or counts.down is None else counts.done + counts.down,
        "workers_cancelled": counts.cancelled,
        "delegation_depth": counts.depth,
    }
    return {name: count for name, count in stated.items() if count is not None}


def _depth(workers: list[Node]) -> int:
    return max([0] + [worker.depth for worker in workers])


@measured
def max_concurrency(facts: Facts) -> Measured[int]:
    """A missing worker can only lower it, but a missing close can raise it."""
    peak = need(unless(need(facts.tree.journal).lost_ends, facts.concurrency)).peak
    return floored(peak, facts.lost_workers)


@measured
def away_ms(facts: Facts) -> Measured[int]:
    away, journal = length(need(facts.wall).away), or_none(facts.tree.journal)
    # With no time away seen, only rows that may be the root's own could hide some.
    may_differ = journal and (journal.away or journal.lost_spend or journal.lost_time)
    return unless([*journal.lost_time, *facts.lost_lives], away) if journal and may_differ else away


def steers_by_worker(steering: Steering) -> Measured[list[WorkerSteers]]:
    if steering.why_partial and not steering.by_worker:
        first = steering.why_partial[0]
        return missing(first) if isinstance(first, str) else first
    return [
        WorkerSteers(worker=name, queued=len(steers), delivered=[one.delivered for one in steers].count(True))
        for name, steers in steering.by_worker
    ]


def repeated_labels(workers: list[Node]) -> list[str]:
    roles = [(worker.parent_id, worker.label) for worker in workers]
    if len(set(roles)) == len(roles):
        return []
    return list({label: None for (_, label), count in Counter(roles).items() if count > 1})


@measured
def time_to_first_spawn_ms(facts: Facts) -> Measured[int]:
    waves = need(unless(facts.lost_workers, facts.concurrency)).waves
    if not waves:
        return not_applicable("no worker was spawned")
    wait = (waves[0][0].spawned_at or 0) - need(facts.wall).start
    unstamped = need(facts.tree.journal).lost_start
    return floored(wait, unstamped) if wait >= 0 else missing("the first worker is spawned before the run starts")


@measured
def _busy_time(facts: Facts) -> Measured[tuple[int, int]]:
    """Time with any worker live, and live time summed over workers."""
    need(facts.exact_concurrency)
    spans = live_spans(facts.tree.known_workers, need(facts.wall))
    return length(union(spans)), length(spans)


@measured
def _over_wall(amount: Measured[int], wall_ms: Measured[int], places: int) -> Measured[float]:
    part, whole = need(amount), need(wall_ms)
    return half_up(part / whole, places) if whole else not_applicable("the run took no time")
