"""What `usage` and `sessions` keep of a run."""

from collections.abc import Sequence

from supervise.base.measured import Unavailable, known_part, or_none
from supervise.metrics.facts import Facts
from supervise.metrics.overview import (
    all_in_usd,
    ended_at,
    has_own_total,
    supervisor_id,
    title,
    why_earlier_spend,
    workers_spawned,
)
from supervise.metrics.spend.usage_parts import Ledger, add_doubt
from supervise.metrics.time.wall import started_at
from supervise.record import usage as bits
from supervise.record.usage import Overview, RunUsage


def run_usage(facts: Facts, cuts: Sequence[int] = ()) -> RunUsage:
    """No part has calls both before one of the sorted `cuts` and from it on."""
    tree, overview = facts.tree, _overview(facts)
    ledger = Ledger(facts, cuts, overview.last_active_at)
    recorded = None
    if isinstance(tree.journal, Unavailable):
        add_doubt(ledger.last_part(), tree.journal, bits.EVERY_FIGURE)
    else:
        ledger.add_journal(tree.journal)
    is_running, unharmed = tree.account.status == "running", bits.WORKERS | bits.AVOIDABLE
    if has_own_total(facts):
        unharmed |= bits.ALL_IN
        ledger.settle(known_part(overview.all_in_usd))
        recorded = or_none(overview.all_in_usd)
    if is_running:
        add_doubt(ledger.latest(), "the run has not finished", bits.EVERY_FIGURE)
    # A run folder's supervisor has an id too, but that is not what `report` finds it by.
    session = None if tree.traits.has_folder else overview.supervisor_id
    parts = list(ledger.parts.values()) or [ledger.last_part()]
    for reason in facts.why_unrecorded:
        for part in parts:
            add_doubt(part, reason, bits.EVERY_FIGURE & ~unharmed)
    for earlier in why_earlier_spend(tree):
        add_doubt(parts[0], earlier, bits.EVERY_FIGURE)
    return RunUsage(
        session or tree.bundle.run_ref,
        title(tree),
        tree.bundle.harness,
        tree.account.state.workspace_dir,
        recorded,
        parts,
        facts.unrecorded_calls,
        overview,
    )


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
