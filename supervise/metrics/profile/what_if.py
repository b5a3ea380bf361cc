"""What a change would have saved, had the agents done the same work. Each change is replayed alone.

A saving covers the calls that can be priced. If the change touches only calls that cannot, it is unknown.
"""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from supervise.base.measured import Measured, Unavailable, missing, or_none
from supervise.base.prices import Rates, plain_model
from supervise.metrics.profile.calls import ALL_TIME, USUAL_RATES, AgentCalls, ContextCall, is_within, known_usd
from supervise.metrics.profile.replays import compacting_at, with_cache_lifetime, with_lifetime
from supervise.metrics.spend.estimates import Estimator, PricedCall, cost_of, price_key
from supervise.metrics.spend.known_totals import type_of_rest
from supervise.metrics.spend.spending import Spending
from supervise.metrics.steps.scan import tokens_of
from supervise.record.journal import Event, Spend, Tokens
from supervise.record.profile import Changes, Period, Saving
from supervise.record.tree import Journal, Node, Tree

_NO_TOKENS = missing("the tokens of these agents are not recorded")
_NOT_BY_AGENT = missing("the spend is known only as a total, and not by agent")
_NO_TYPE = missing("some workers have no recorded agent type: reprice `workers` instead")
_NO_SPLIT = missing("a call does not say how much of its input was cached")


def savings(
    tree: Tree, spending: Spending, agents: list[AgentCalls], changes: Changes, period: Period = ALL_TIME
) -> dict[str, Saving]:
    """By the names of `changes`. Only repricing works without steps."""
    journal = or_none(tree.journal)
    found = [cache_saving(agents, spending, period, is_hour=is_hour) for is_hour in (True, False)]
    found += [_total(_by_compacting(agents, spending, limit)) for limit in changes.compact_at]
    found += [_total(_by_repricing(journal, spending, who.lower(), model, period)) for who, model in changes.reprice]
    return dict(zip(changes.names, found, strict=True))


def cache_saving(agents: list[AgentCalls], spending: Spending, period: Period = ALL_TIME, *, is_hour: bool) -> Saving:
    return _total(saved for agent in agents for saved in _by_cache(agent, spending, period, is_hour=is_hour))


def _total(by_call: Iterable[Measured[float]]) -> Saving:
    usd, why, is_priced = 0.0, None, False
    for saved in by_call:
        if isinstance(saved, Unavailable):
            why = why or saved.unavailable
        else:
            usd, is_priced = usd + saved, True
    return Saving(usd, None if is_priced else why)


def _why_unpriced(call: ContextCall, node: Node, spending: Spending) -> Unavailable | None:
    return None if call.usd else spending.priced(call.record, node).why_floor


def _by_cache(agent: AgentCalls, spending: Spending, period: Period, *, is_hour: bool) -> Iterator[Measured[float]]:
    for call, tokens in with_cache_lifetime(agent, is_hour=is_hour):
        if not call.is_counted:
            continue
        if (why := _why_unpriced(call, agent.node, spending)) is not None:
            yield why
        elif (rates := call.rates or _usual_if_claude(call.record, agent.node)) and _has_two_lifetimes(rates):
            is_split = call.tokens.cache_breakdown_known
            yield call.scale * (cost_of(call.tokens, rates) - cost_of(tokens, rates)) if is_split else _NO_SPLIT
    # A side call has no context to find again, but its writes take the lifetime too.
    for row in agent.node.records:
        if not (row.internal and (own := tokens_of(row)).cache_write and is_within(period, row, agent.node)):
            continue
        if rates := spending.priced(row, agent.node).rates:
            tokens = with_lifetime(own, own.cache_read or 0, own.cache_write, is_hour=is_hour)
            yield cost_of(own, rates) - cost_of(tokens, rates)


def _usual_if_claude(record: Event, node: Node) -> Rates | None:
    return USUAL_RATES if plain_model(price_key(record, node) or "").startswith("claude-") else None


def _has_two_lifetimes(rates: Rates) -> bool:
    return rates.cache_write_1h != rates.cache_write


def _by_compacting(agents: list[AgentCalls], spending: Spending, limit: int) -> Iterator[Measured[float]]:
    estimator = spending.estimator.aside
    for agent in agents:
        for call, tokens, summariser in compacting_at(agent, limit):
            if not call.is_counted:
                continue
            if (why := _why_unpriced(call, agent.node, spending)) is not None:
                yield why
                continue
            after = _cost_with(tokens, call, call.record, agent.node, estimator)
            if summariser:
                after += _cost_with(summariser, call, replace(call.record, searches=None), agent.node, estimator)
            yield call.usd - after


def _cost_with(tokens: Tokens, call: ContextCall, record: Event, node: Node, estimator: Estimator) -> float:
    """The rates are looked up again, since a smaller call may escape those for a long context."""
    if call.rates is None:
        return call.scale * cost_of(tokens, USUAL_RATES)
    listed = estimator.estimate(replace(record, spend=Spend(tokens)), price_key(record, node))
    return call.scale * (listed.estimate or 0.0)


def _by_repricing(
    journal: Journal | None, spending: Spending, who: str, model: str, period: Period
) -> Iterator[Measured[float]]:
    estimator = spending.estimator.aside
    empty_call = estimator.estimate(Event(spend=Spend(Tokens(0, 0, 0)), model=model), model)
    if journal is None or empty_call.rates is None:
        yield _NO_TOKENS if empty_call.why_floor is None else empty_call.why_floor
        return
    if journal.rest and not journal.rest_is_workers and 2 * spending.rest.all_in_usd > spending.run.all_in_usd:
        yield _NOT_BY_AGENT
    if who not in ("supervisor", "workers") and any(worker.agent_type is None for worker in journal.workers):
        yield _NO_TYPE
    for node, shares in spending.shares.items():
        if not _is_meant(who, node, journal):
            continue
        if node is not journal.rest and node.spend_source is None:
            yield _NO_TOKENS
        for share in shares:
            is_same = plain_model(share.model or "") == plain_model(model) and "/" not in model
            for call in share.calls:
                if call.record.spend and _has_spent(call) and is_within(period, call.record, node):
                    yield 0.0 if is_same else _saved_on(model, call, estimator)


def _is_meant(who: str, node: Node, journal: Journal) -> bool:
    if node is journal.rest:
        return journal.rest_is_workers and who in ("workers", (type_of_rest(journal) or "").lower())
    return node is not journal.root if who == "workers" else who == (node.agent_type or "").lower()


def _has_spent(call: PricedCall) -> bool:
    tokens = tokens_of(call.record)
    return bool(known_usd(call) or tokens.input != 0 or tokens.output)


def _saved_on(model: str, call: PricedCall, estimator: Estimator) -> Measured[float]:
    record, usd = call.record, known_usd(call)
    if call.estimate is None and not (usd and _has_whole_counts(record)):
        # Recorded dollars may cover tokens that the new price would leave out.
        return _NO_TOKENS
    if not usd and call.why_floor is not None:
        return call.why_floor
    after = estimator.estimate(record, model)
    if after.why_floor not in (None, call.why_floor):
        # The model may not be offered on this tier or in this region.
        after = estimator.estimate(replace(record, tier=None, region=None), model)
    if after.why_floor is not None and after.why_floor != call.why_floor:
        return after.why_floor
    return usd - (after.estimate or 0.0)


def _has_whole_counts(record: Event) -> bool:
    tokens = tokens_of(record)
    is_known = record.spend and record.spend.tokens_known and tokens.tokens_known and tokens.output_known
    return bool(is_known) and None not in (tokens.input, tokens.output)
