"""Whether the total that a run gave agrees with its records."""

from collections.abc import Iterator

from supervise.base.findings import Note
from supervise.base.measured import dollars
from supervise.metrics.facts import Facts
from supervise.metrics.overview import why_beyond_records
from supervise.metrics.spend.tally import ALL_IN, USD

_SAME_WITHIN = 0.01


def spend_mismatch(facts: Facts) -> Iterator[Note]:
    account, run = facts.tree.account, facts.spending.run
    closing = account.state.result
    if not (closing and (total := closing.spent_usd)):
        return
    opening = f"The run's total is ${dollars(total)}, but its"
    if closing.covers_every_call:
        if run.all_in_usd > total and not closing.is_floor and not _agree(total, run.all_in_usd):
            message = f"{opening} agents' shares add up to ${dollars(run.all_in_usd)}"
            yield Note("spend-mismatch", message, where=account.state_source)
    elif not is_supervisor_only(facts, total) and not _agree(total, run.usd):
        may_lack = run.partial & USD or why_beyond_records(facts) or (closing.is_floor and run.why_partial(ALL_IN))
        if total < run.usd or not may_lack:
            message = f"{opening} records add up to ${dollars(run.usd)}"
            yield Note("spend-mismatch", message, where=account.state_source)


def is_supervisor_only(facts: Facts, total: float) -> bool:
    return bool(facts.tree.known_workers) and _agree(total, facts.spending.brain.usd)


def _agree(closing: float, recorded: float) -> bool:
    return abs(closing - recorded) <= _SAME_WITHIN * recorded + 1e-12
