"""An attempt's cost by cause, for comparisons. The rest of a profile is worked out only when asked for."""

from collections import defaultdict
from math import fsum

from supervise.base.measured import Measured, dollars, not_applicable
from supervise.metrics.facts import Facts
from supervise.metrics.profile.calls import context_calls
from supervise.metrics.profile.pieces import carried_pieces
from supervise.record.profile import TokenKinds


def usd_by_cause(facts: Facts, cost: float) -> Measured[dict[str, float]]:
    """The parts of the known `cost`, costliest first."""
    # A session that attempts no instance has no pair in another arm, so its report is spared the work.
    if not (facts.tree.traits.is_graded or facts.tree.account.instance_id):
        return not_applicable("`profile` gives a session's causes")
    agents = context_calls(facts.tree, facts.spending) if facts.avoidable.agents and cost else []
    if not agents:
        return not_applicable("this run records no priced steps")
    kinds, sums = TokenKinds(), defaultdict[str, float](float)
    for agent in agents:
        for piece in carried_pieces(agent, kinds):
            sums[piece.cause] += piece.usd
    sums["output"] = kinds.output
    # A harness's own total outranks the estimates of its calls.
    scale = cost / max(cost, facts.spending.run.all_in_usd)
    parts = {cause: usd * scale for cause, usd in sums.items()}
    parts["other"] = max(0.0, cost - fsum(parts.values()))
    return {cause: dollars(usd) for cause, usd in sorted(parts.items(), key=lambda part: -part[1]) if dollars(usd)}
