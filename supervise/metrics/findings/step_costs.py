"""The dollars that findings take from the profile. They are worked out only for a finding that is raised."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator

from supervise.base.measured import dollars
from supervise.metrics.facts import Facts
from supervise.metrics.overview import scale_to_total
from supervise.metrics.profile.calls import agent_calls, context_calls
from supervise.metrics.profile.pieces import carried_pieces
from supervise.metrics.profile.stack import Carried
from supervise.metrics.profile.what_if import cache_saving
from supervise.metrics.spend.tally import Tally
from supervise.metrics.steps.avoidable import AgentWaste, estimated


def saved_by_an_hour_of_cache(facts: Facts) -> float:
    saving = cache_saving(context_calls(facts.tree, facts.spending), facts.spending, is_hour=True)
    return dollars(saving.usd * scale_to_total(facts))


def carrying_costs(agent: AgentWaste, facts: Facts) -> Iterator[tuple[int, int, Tally]]:
    """For each growth: the tokens of its tools' results, the calls that carried them, and what that cost."""
    node, spending, scale = agent.node, facts.spending, scale_to_total(facts)
    calls = agent_calls(node, facts.tree, spending)
    results: dict[int, list[Carried]] = defaultdict(list)
    for piece in carried_pieces(calls):
        if piece.tool:
            results[piece.first_call].append(piece)
    steps = [call.step for call in calls.calls]
    # The calls whose price is only a floor, by their place among the agent's calls.
    whys = (spending.priced(call.record, node).why_floor for call in calls.calls)
    floors = [(place, why) for place, why in enumerate(whys) if why is not None]
    for growth in agent.scan.growths:
        pieces, first = results[growth.call], bisect_left(steps, growth.call)
        carried_calls = max((piece.carried_calls for piece in pieces), default=0)
        next_floor = bisect_left(floors, first, key=lambda floor: floor[0])
        reasons = [why for place, why in floors[next_floor : next_floor + 1] if place < first + carried_calls]
        cost = estimated(scale * sum(piece.usd for piece in pieces), [*reasons])
        yield sum(piece.tokens for piece in pieces), carried_calls, cost
