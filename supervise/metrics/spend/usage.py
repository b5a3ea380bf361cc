"""What `usage` and `sessions` keep of a run, and its cost by day."""

from collections import defaultdict
from collections.abc import Sequence

from supervise.base.measured import Measured, Unavailable, dollars, floored, known_part, or_none
from supervise.base.projects import outside_worktrees
from supervise.base.times import DAY_MS, iso
from supervise.metrics.facts import Facts
from supervise.metrics.outline import outline_of
from supervise.metrics.overview import (
    all_in_usd,
    ended_at,
    has_own_total,
    supervisor_id,
    title,
    why_earlier_spend,
    workers_spawned,
)
from supervise.metrics.spend.usage_parts import Ledger, mark_partial
from supervise.metrics.time.wall import started_at
from supervise.record import usage as bits
from supervise.record.usage import Overview, Part, RunUsage


def run_usage(facts: Facts, cuts: Sequence[int] = ()) -> RunUsage:
    """No part has calls both before one of the sorted `cuts` and from it on."""
    tree, overview = facts.tree, _overview(facts)
    ledger = Ledger(facts, cuts, overview.last_active_at)
    recorded = None
    if isinstance(tree.journal, Unavailable):
        mark_partial(ledger.last_part(), tree.journal, bits.EVERY_FIGURE)
    else:
        ledger.add_journal(tree.journal)
    is_running, exact = tree.account.status == "running", bits.WORKERS | bits.AVOIDABLE
    if has_own_total(facts):
        exact |= bits.ALL_IN
        ledger.fit_to_total(known_part(overview.all_in_usd))
        recorded = or_none(overview.all_in_usd)
    if is_running:
        mark_partial(ledger.latest(), "the run has not finished", bits.EVERY_FIGURE)
    # A run folder's supervisor has an id too, but that is not what `report` finds it by.
    session = None if tree.traits.has_folder else overview.supervisor_id
    parts = list(ledger.parts.values()) or [ledger.last_part()]
    for reason in facts.why_unrecorded:
        for part in parts:
            mark_partial(part, reason, bits.EVERY_FIGURE & ~exact)
    for earlier in why_earlier_spend(tree):
        mark_partial(parts[0], earlier, bits.EVERY_FIGURE)
    cwd = tree.account.state.workspace_dir
    return RunUsage(
        session or tree.bundle.run_ref,
        title(tree),
        tree.bundle.harness,
        cwd and outside_worktrees(cwd),
        recorded,
        parts,
        facts.unrecorded_calls,
        overview,
        outline_of(tree),
        cwd=cwd,
    )


def usd_by_day(facts: Facts) -> dict[str, Measured[float]]:
    """The parts of a run that spans several days, added up by the day in UTC."""
    first, last = started_at(facts.tree), ended_at(facts)
    if first is None or last is None or first // DAY_MS == last // DAY_MS:
        return {}
    by_day: dict[str, list[Part]] = defaultdict(list)
    for part in run_usage(facts).parts:
        by_day[iso(part.at or last)[:10]].append(part)
    return {day: _cost(parts) for day, parts in sorted(by_day.items())}


def _cost(parts: list[Part]) -> Measured[float]:
    reasons = [reason for part in parts for reason, figures in part.reasons.items() if figures & bits.ALL_IN]
    return floored(dollars(sum(part.all_in_usd for part in parts)), reasons)


def _overview(facts: Facts) -> Overview:
    cost, estimated = all_in_usd(facts)
    return Overview(
        or_none(supervisor_id(facts)),
        started_at(facts.tree),
        ended_at(facts),
        or_none(facts.tree.account.status),
        workers_spawned(facts),
        cost,
        known_part(estimated),
    )
