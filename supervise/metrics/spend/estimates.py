"""The estimate for one record: by its own model, day, size, service tier and region, with its fees.

Where a rate or a count is not known, the estimate is the least that the call can have cost, and says why.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import TypeAlias

from msgspec import Struct

from supervise.base.measured import Unavailable, broken, missing
from supervise.base.prices import Price, Prices, Rates, rates_in
from supervise.base.times import instant
from supervise.record.journal import Event, Tokens
from supervise.record.tree import Node

# A model, a service tier, a region, and what tokens cost on those terms.
RatesUsed: TypeAlias = tuple[str, str | None, str | None, Rates]

_STANDARD_TIERS = {"", "auto", "default", "standard"}
_ANY_REGION = {"", "global", "not_available"}
# These never cost less than the standard tier. Any other may be a discount.
_PREMIUM_TIERS = {"fast", "priority", "ultrafast"}
_NO_MODEL = missing("tokens with no recorded price name no single model to estimate from")
_UNKNOWN_SPLIT = broken("a record does not say how much of its input was cached")


class PricedCall(Struct, gc=False):
    """A model call, or a sum of calls. Its record has the time, the tokens and any recorded dollars."""

    record: Event
    # None where there is nothing to estimate.
    estimate: float | None = None
    # The rates that the estimate applied, and why it is only a floor.
    rates: Rates | None = None
    why_floor: Unavailable | None = None
    # The part of the estimate that is for the call itself and its searches.
    fees: float = 0.0


def needs_estimate(record: Event) -> bool:
    """Zero dollars beside tokens means unpriced, not free."""
    spend = record.spend
    if spend is None or spend.usd or spend.usd_estimated or spend.tokens is None:
        return False
    tokens = spend.tokens
    return bool(tokens.input or tokens.output or tokens.cache_read or tokens.cache_write or record.searches)


def is_one_call(record: Event) -> bool:
    """Any other record is a sum."""
    return bool(record.model) and not record.marker


def priced_as(record: Event, node: Node) -> str | None:
    """The model that a record is priced as."""
    if record.model:
        return record.model
    named = record.provider_model.models if record.provider_model else []
    return (named[0] if len(named) == 1 else None) if named or record.completes else node.model


def price_key(record: Event, node: Node) -> str | None:
    """The name under which a record's price is looked up. A sum has the provider of its agent's model."""
    model, provider = priced_as(record, node), record.provider
    if not (provider or record.model):
        rows = node.spawn, *node.records[:1]
        provider = next((row.provider for row in rows if row.provider and row.model == model), None)
    return f"{provider}/{model}" if provider and model else model


def terms_of(record: Event) -> tuple[str | None, str | None]:
    """A record's service tier and region, or None for the standard one."""
    tier, region = (record.tier or "").lower(), (record.region or "").lower()
    return None if tier in _STANDARD_TIERS else tier, None if region in _ANY_REGION else region


def cost_of(tokens: Tokens, rates: Rates, *, split_known: bool = True) -> float:
    read, written = tokens.cache_read or 0, tokens.cache_write or 0
    for_an_hour = min(tokens.cache_write_1h, written) if tokens.cache_write_1h else 0
    other_rate = rates.input if split_known else min(rates.input, rates.cache_read, rates.cache_write)
    other = (tokens.input or 0) - read - written
    return (
        (other * other_rate if other > 0 else 0.0)
        + read * rates.cache_read
        + (written - for_an_hour) * rates.cache_write
        + for_an_hour * rates.cache_write_1h
        + (tokens.output or 0) * rates.output
    ) / 1e6


class Estimator:
    def __init__(self, prices: Prices, started_at: int | None) -> None:
        self._prices = prices
        self._started_at = started_at
        self.used: dict[RatesUsed, Price] = {}
        # Spares hashing the same rates for every call.
        self._last_rates: dict[str, Rates] = {}

    def price(self, records: Iterable[Event], node: Node) -> list[PricedCall]:
        return [self.estimate(row, price_key(row, node)) if needs_estimate(row) else PricedCall(row) for row in records]

    def estimate(self, record: Event, model: str | None) -> PricedCall:
        spend = record.spend
        if model is None or spend is None or (tokens := spend.tokens) is None:
            # A sum's own reason may say where its model is to be found.
            no_model = missing(record.reason) if record.marker and record.reason else _NO_MODEL
            return PricedCall(record, 0.0, None, no_model)
        if (price := self.price_of(record, model)) is None:
            return PricedCall(record, 0.0, None, _no_rate(model))
        if price.is_unknown:
            return PricedCall(record, 0.0, None, _no_rate(f"{model}, as {price.source}"))
        # No long-context rate applies to a sum.
        size = tokens.input or 0 if is_one_call(record) else 0
        if record.tier or record.region:
            rates, why = self._on_own_terms(record, model, price, size)
        else:
            rates, why = rates_in(price.tariffs, self._when(record) if len(price.tariffs) > 1 else None, size), None
            if self._last_rates.get(model) is not rates:
                self.used[model, None, None, rates], self._last_rates[model] = price, rates
        if tokens.cache_breakdown_known and (
            tokens.cache_read is not None or (tokens.tokens_known and spend.tokens_known)
        ):
            usd = cost_of(tokens, rates)
        else:
            usd, why = cost_of(tokens, rates, split_known=False), _UNKNOWN_SPLIT if why is None else why
        if price.lacks and (lacking := next((name for name in price.lacks if _count_at(name, tokens)), None)):
            why = missing(f"no {lacking} rate is known for {model}: give one with --prices")
        fees = 0.0
        if price.request:
            if is_one_call(record):
                fees += price.request / 1000
            else:
                why = missing(f"{model} has a fee for each call, and a sum does not say how many it holds")
        if record.searches:
            if price.search is None:
                return PricedCall(record, usd + fees, rates, _no_rate(f"the searches of {model}"), fees)
            fees += record.searches * price.search / 1000
        return PricedCall(record, usd + fees, rates, why, fees)

    @cached_property
    def aside(self) -> "Estimator":
        """For list prices that are no part of the run's cost, and so not among the prices `used`."""
        return Estimator(self._prices, self._started_at)

    def price_of(self, record: Event, model: str) -> Price | None:
        if (price := self._prices.get(model)) or record.model:
            return price
        # A saved bundle may hold a sum's price under the model's name alone.
        return self._prices.get(model.partition("/")[2] or model)

    def _when(self, record: Event) -> int | None:
        return instant(record.at) or self._started_at

    def _on_own_terms(self, record: Event, model: str, price: Price, size: int) -> tuple[Rates, Unavailable | None]:
        (tier, region), when = terms_of(record), self._when(record)
        tariffs, factor, why = price.tariffs, 1.0, None
        if tier:
            if (variant := price.variants.get(tier)) and variant[0].in_force(when):
                tariffs = variant
            elif tier in price.multipliers:
                factor = price.multipliers[tier]
            else:
                why = _no_rate(f"{model} on the {tier} tier")
                factor, tier = float(tier in _PREMIUM_TIERS), None
        if region:
            if region in price.multipliers:
                factor *= price.multipliers[region]
            else:
                why, region = _no_rate(f"{model} in the {region} region") if why is None else why, None
        rates = rates_in(tariffs, when, size)
        if factor != 1:
            rates = rates.times(factor)
        if factor or why is None:
            self.used[model, tier, region, rates] = price
        return rates, why


def _count_at(rate: str, tokens: Tokens) -> int:
    """How many of the tokens are charged at this rate."""
    count: int = getattr(tokens, rate, None) or 0
    return count - min(count, tokens.cache_write_1h or 0) if rate == "cache_write" else count


def _no_rate(what: str) -> Unavailable:
    return missing(f"no price is known for {what}: give one with --prices")
