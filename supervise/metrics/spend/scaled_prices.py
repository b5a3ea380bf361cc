"""Shares a harness's recorded cost among its agents, by scaling each model's rates to what was recorded for it.

The scale comes from the harness's own token counts, not from the calls in hand. So the cost of a call whose file is
missing stays unattributed, and is not spread over the others.
"""

from collections import defaultdict

from msgspec.structs import replace

from supervise.base.prices import ANTHROPIC_REGIONS, Price, Prices, Rates, Tariff, plain_model, rates_in
from supervise.metrics.spend.estimates import Estimator, cost_of, needs_estimate, price_key, terms_of
from supervise.record.journal import Event, Spend, Tokens
from supervise.record.tree import Journal

_USUAL_FOR_CLAUDE = Price(
    "Claude's usual proportions", [Tariff([Rates(1, 5, 0.1, 1.25, 2)])], multipliers=ANTHROPIC_REGIONS, search=10
)


def scaled_prices(prices: Prices, recorded: dict[str, Spend], journal: Journal, started_at: int | None) -> Prices:
    totals: dict[str, list[Spend]] = defaultdict(list)
    for model, total in recorded.items():
        totals[plain_model(model)].append(total)
    calls: dict[str, list[Event]] = defaultdict(list)
    for node in journal.spenders:
        for record in node.records:
            if needs_estimate(record) and (name := price_key(record, node)):
                calls[name].append(record)
    scaled = dict(prices)
    for model, records in calls.items():
        name = plain_model(model)
        price = prices.get(model)
        if price is None or price.is_unknown:
            price = _USUAL_FOR_CLAUDE if name.startswith("claude-") else None
        usable = name in totals and all(map(_is_whole, totals[name]))
        if price and not price.is_custom and usable and (fitted := _fitted(price, totals[name], records, started_at)):
            scaled[model] = fitted
    return scaled


def _is_whole(total: Spend) -> bool:
    tokens = total.tokens
    if not (tokens and total.usd and total.usd_known and total.tokens_known):
        return False
    return bool(tokens.tokens_known and tokens.cache_breakdown_known) and None not in (tokens.input, tokens.output)


def _fitted(price: Price, totals: list[Spend], calls: list[Event], started_at: int | None) -> Price | None:
    terms = {terms_of(call) for call in {(call.tier, call.region): call for call in calls}.values()}
    unrated = {term for pair in terms for term in pair if term} - price.variants.keys() - price.multipliers.keys()
    if unrated and len(terms) > 1:
        # One total cannot tell what each tier or region cost.
        return None
    price = replace(price, multipliers=price.multipliers | dict.fromkeys(unrated, 1.0))
    searches = max(sum(total.searches or 0 for total in totals), sum(call.searches or 0 for call in calls))
    if searches and price.search is None:
        return None
    paid = sum(total.usd or 0.0 for total in totals) - searches * (price.search or 0) / 1000
    paid -= len(calls) * price.request / 1000
    listed = _listed_cost(price, [total.tokens for total in totals if total.tokens], calls, started_at)
    if paid <= 0 or listed <= 0:
        return None
    return replace(
        price,
        source=f"{price.source}, scaled to the cost that the harness recorded",
        tariffs=_times(price.tariffs, paid / listed),
        variants={tier: _times(tariffs, paid / listed) for tier, tariffs in price.variants.items()},
    )


def _listed_cost(price: Price, totals: list[Tokens], calls: list[Event], started_at: int | None) -> float:
    """What the totals' tokens cost at this price.

    A total does not show which calls were fast or long, nor always which writes were for an hour. The calls do, so
    what they cost above the base rates is added.
    """
    base = rates_in(price.tariffs, started_at, 0)
    if any(tokens.cache_write_1h is None for tokens in totals):
        base = replace(base, cache_write_1h=base.cache_write)
    estimator = Estimator({"": replace(price, search=0, request=0)}, started_at)
    at_base = premium = 0.0
    for call in calls:
        priced = estimator.estimate(call, "")
        if priced.why_floor is None and call.spend and call.spend.tokens:
            plain = cost_of(call.spend.tokens, base)
            at_base, premium = at_base + plain, premium + (priced.estimate or 0.0) - plain
    whole = sum(cost_of(tokens, base) for tokens in totals)
    # The calls may go beyond a total that is out of date.
    return whole + premium * (whole / at_base if at_base > whole else 1)


def _times(tariffs: list[Tariff], factor: float) -> list[Tariff]:
    return [replace(tariff, tiers=[rates.times(factor) for rates in tariff.tiers]) for tariff in tariffs]
