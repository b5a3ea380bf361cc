"""The models whose tokens are in no cost, so that no limit on dollars can be checked."""

from supervise.base.measured import Measured, Unavailable
from supervise.metrics.facts import Facts
from supervise.metrics.spend.estimates import Estimator, needs_estimate, price_key


def unpriced_models(facts: Facts, all_in_usd: Measured[float]) -> list[str]:
    journal = facts.tree.journal
    if isinstance(journal, Unavailable) or not isinstance(all_in_usd, Unavailable):
        return []
    estimator = Estimator(facts.prices, None)
    wanted = ((row, price_key(row, node)) for node in journal.spenders for row in node.records if needs_estimate(row))
    return sorted({name or "an unnamed model" for row, name in wanted if not (name and estimator.price_of(row, name))})
