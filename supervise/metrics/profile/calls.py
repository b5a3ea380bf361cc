"""An agent's context calls: its own model calls, in order, whose input is known."""

from msgspec import Struct

from supervise.base.prices import Rates
from supervise.base.times import instant
from supervise.metrics.spend.estimates import Estimator, PricedCall, cost_of, price_key
from supervise.metrics.spend.spending import Spending
from supervise.metrics.steps.scan import step_rows
from supervise.record.journal import Event, JournalStep, Tokens
from supervise.record.profile import Period
from supervise.record.steps import Compaction
from supervise.record.tree import Node, Tree

# Claude's, relative to plain input. They split the recorded dollars of a model with no price.
USUAL_RATES = Rates(input=1.0, output=5.0, cache_read=0.1, cache_write=1.25, cache_write_1h=2.0)
ALL_TIME = Period()


class ContextCall(Struct, gc=False):
    # Its index among the agent's steps.
    step: int
    record: Event
    tokens: Tokens
    # Its whole input, which is above 0.
    size: int
    # What it cost, and the part of that which is fees and not tokens.
    usd: float
    fees: float
    # The model's rates on this call's terms. None if it has no price.
    rates: Rates | None
    # Its tokens' dollars over their list price at `rates`, or at `USUAL_RATES`. It is 1 for an estimate.
    scale: float
    # A compaction came before it, or its input fell below half of the last.
    restarts: bool
    # A call outside the period builds the context and costs nothing.
    is_counted: bool
    at: int | None


class AgentCalls(Struct, gc=False):
    node: Node
    rows: list[JournalStep]
    calls: list[ContextCall]

    @property
    def startup(self) -> int:
        return self.calls[0].size


def context_calls(tree: Tree, spending: Spending, period: Period = ALL_TIME) -> list[AgentCalls]:
    """For each agent that has any."""
    agents = (agent_calls(node, tree, spending, period) for node in spending.shares if node.has_steps)
    return [agent for agent in agents if agent.calls]


def agent_calls(node: Node, tree: Tree, spending: Spending, period: Period = ALL_TIME) -> AgentCalls:
    priced = {id(call.record): call for share in spending.shares[node] for call in share.calls}
    agent, before, was_compacted = AgentCalls(node, step_rows(node, tree), []), 0, False
    for step, row in enumerate(agent.rows):
        if row.internal:
            continue
        if type(row) is not Event:
            was_compacted = was_compacted or type(row) is Compaction
        elif row.spend and (tokens := row.spend.tokens) and (size := tokens.input) and (call := priced.get(id(row))):
            if not (tokens.tokens_known and row.spend.tokens_known) or row.marker or row.completes:
                continue
            restarts = before > 0 and (was_compacted or 2 * size < before)
            is_counted = is_within(period, row, node)
            cost = _cost(call, tokens, node, spending.estimator)
            agent.calls.append(ContextCall(step, row, tokens, size, *cost, restarts, is_counted, instant(row.at)))
            before, was_compacted = size, False
    return agent


def is_within(period: Period, record: Event, node: Node) -> bool:
    """A record with no time is placed as `usage` places it."""
    return period is ALL_TIME or period.covers(instant(record.at) or node.ended_at or period.run_end or node.spawned_at)


def known_usd(call: PricedCall) -> float:
    """Recorded or estimated, as a tally counts it."""
    if call.estimate is not None:
        return call.estimate
    spend = call.record.spend
    return max(spend.usd or 0.0, spend.usd_estimated or 0.0) if spend else 0.0


def _cost(
    call: PricedCall, tokens: Tokens, node: Node, estimator: Estimator
) -> tuple[float, float, Rates | None, float]:
    """A call's `usd`, `fees`, `rates` and `scale`."""
    usd, is_recorded = known_usd(call), call.estimate is None
    listed = estimator.aside.estimate(call.record, price_key(call.record, node)) if is_recorded else call
    if listed.estimate:
        scale = usd / listed.estimate
        return usd, listed.fees * scale, listed.rates, scale
    if listed.rates and not usd:
        return 0.0, 0.0, listed.rates, 1.0
    return usd, 0.0, None, usd / cost_of(tokens, USUAL_RATES)
