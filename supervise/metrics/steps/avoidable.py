"""The dollars of stuck loops, rejected replies and cache misses. A call counts once, for the first of these."""

from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from supervise.base.measured import Measured, Reason, dollars, floored, not_applicable, or_none
from supervise.metrics.spend.estimates import Estimator, is_one_call, price_key
from supervise.metrics.spend.spending import Spending
from supervise.metrics.spend.tally import ALL_IN, TOKENS_IN, Tally, add_up, tally_calls
from supervise.metrics.steps.scan import FREE_ATTEMPTS, Loop, Miss, StepPatterns, scan_steps, tokens_of
from supervise.record.journal import Event, Spend
from supervise.record.tree import Node, Tree

if TYPE_CHECKING:
    from supervise.documents.rows import AvoidableCause

NO_STEPS = not_applicable("this run records no steps")


class AgentWaste(Struct):
    node: Node
    scan: StepPatterns
    loops: list[tuple[Loop, Tally]] = []
    # Every miss with what it lost, those within a loop too.
    misses: list[tuple[Miss, Tally]] = []
    # What counts as avoidable, by the index of the call.
    by_call: "dict[int, tuple[AvoidableCause, Tally]]" = {}

    @property
    def worst_loop(self) -> tuple[Loop, Tally]:
        return max(self.loops, key=lambda one: (one[1].all_in_usd, len(one[0].attempts)))

    def was_stuck(self, own_usd: float) -> bool:
        """Whether it ended in a loop, or loops took most of its cost. One that it soon got out of does not count."""
        ends_in_one = any(self.scan.tool(loop.attempts[-1]) is self.node.tools[-1] for loop, _ in self.loops)
        return ends_in_one or 2 * sum(cost.all_in_usd for _, cost in self.loops) > own_usd


class Avoidable(Struct):
    # By node id, for the agents that have steps.
    agents: dict[str, AgentWaste]
    # Why steps may be missing.
    why_partial: list[Reason]

    def by_cause(self) -> "Measured[dict[AvoidableCause, Measured[float]]]":
        causes: tuple[AvoidableCause, ...] = ("stuck-loop", "rejected-replies", "cache-miss")
        return {cause: self.total(cause) for cause in causes} if self.agents else NO_STEPS

    def total(self, only: "AvoidableCause | None" = None) -> Measured[float]:
        if not self.agents:
            return NO_STEPS
        agents = self.agents.values()
        tally = add_up([cost for agent in agents for cause, cost in agent.by_call.values() if only in (None, cause)])
        reasons = [reason for agent in agents for reason in agent.scan.reasons]
        return floored(dollars(tally.all_in_usd), [*tally.why_partial(ALL_IN), *self.why_partial, *reasons])


class InputRates(NamedTuple):
    """Dollars per token, on one call's own terms."""

    read: float
    uncached: float
    # Why they are not known.
    reasons: list[Reason]


def find_avoidable(tree: Tree, spending: Spending) -> Avoidable:
    journal = or_none(tree.journal)
    stepping = [node for node in journal.nodes.values() if node.has_steps] if journal else []
    if not journal or not stepping:
        return Avoidable({}, [])
    reasons: list[Reason] = [*journal.lost_spend, *journal.lost_workers]
    for node in journal.nodes.values():
        tally = spending.by_node[node.id]
        reasons += tally.why_partial(TOKENS_IN)
        reasons += [node.lacks_calls] if node.lacks_calls else []
        if not node.has_steps and (tally.tokens_in or tally.usd or node.tool_calls):
            reasons.append("some agents record no steps")
        elif node.lacks_activity and not reasons:
            reasons.append("some tool calls may be missing")
    if tree.account.status == "running":
        reasons.append("the run has not finished")
    agents = {node.id: _price(AgentWaste(node, scan_steps(node, tree)), spending) for node in stepping}
    return Avoidable(agents, list(dict.fromkeys(reasons)))


def _price(agent: AgentWaste, spending: Spending) -> AgentWaste:
    scan, node = agent.scan, agent.node
    for loop in scan.loops:
        costs = []
        for call in loop.calls[FREE_ATTEMPTS:]:
            if call is None:
                scan.reasons[reason := "a repeated tool call has no model call before it"] = None
                costs.append(Tally(reasons={reason: ALL_IN}, partial=ALL_IN))
            elif call not in agent.by_call:
                costs.append(spending.of_call(scan.call(call), node))
                agent.by_call[call] = "stuck-loop", costs[-1]
        agent.loops.append((loop, add_up(costs)))
    for call in scan.rejected:
        agent.by_call.setdefault(call, ("rejected-replies", spending.of_call(scan.call(call), node)))
    for miss in scan.misses:
        rates = input_rates(scan.call(miss.call), node, spending.estimator)
        cost = estimated(miss.lost_tokens * max(0.0, rates.uncached - rates.read), rates.reasons)
        agent.misses.append((miss, cost))
        agent.by_call.setdefault(miss.call, ("cache-miss", cost))
    return agent


def estimated(amount: float, reasons: list[Reason]) -> Tally:
    return Tally(estimated_usd=amount, reasons=dict.fromkeys(reasons, ALL_IN), partial=ALL_IN if reasons else 0)


def input_rates(call: Event, node: Node, estimator: Estimator) -> InputRates:
    """From the estimates for the call's input as it was, and as if all of it had been read from cache."""
    tokens = replace(tokens_of(call), output=0, output_known=True)
    size, read = tokens.input or 1, tokens.cache_read or 0
    as_it_was, all_read = (
        tally_calls(estimator.price([replace(call, spend=Spend(some), searches=None)], node), "a call's row")
        for some in (tokens, replace(tokens, cache_read=size, cache_write=0, cache_write_1h=0))
    )
    price = estimator.price_of(call, price_key(call, node) or "")
    if price and "cache_read" in price.lacks:
        return InputRates(0.0, 0.0, all_read.why_partial(ALL_IN))
    fee = price.request / 1000 if price and is_one_call(call) else 0.0
    read_rate = (all_read.all_in_usd - fee) / size
    uncached_rate = (as_it_was.all_in_usd - fee - read * read_rate) / max(1, size - read)
    return InputRates(read_rate, uncached_rate, as_it_was.why_partial(ALL_IN))
