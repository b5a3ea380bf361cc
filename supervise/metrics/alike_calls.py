"""Nearly all of a long session's calls differ only in their counts, and so can be summed before they are priced."""

from collections.abc import Sequence

from msgspec import UNSET, Struct

from supervise.base.prices import Rates
from supervise.metrics.estimates import Estimator, priced_as
from supervise.schema.journal import Event, Tokens
from supervise.schema.tree import Node


class Alike(Struct):
    """Calls that add nothing to a tally but counts, and an estimate at these rates."""

    rates: Rates
    tokens: list[Tokens] = []

    def total(self) -> Tokens:
        total_in = total_out = read = written = for_an_hour = reasoning = 0
        for one in self.tokens:
            total_in += one.input or 0
            total_out += one.output or 0
            read += one.cache_read or 0
            written += one.cache_write or 0
            for_an_hour += one.cache_write_1h or 0
            reasoning += one.reasoning or 0
        return Tokens(total_in, total_out, read, written, for_an_hour, reasoning)


def set_apart(records: Sequence[Event], node: Node, estimator: Estimator) -> tuple[list[Event], list[Alike]]:
    """The records that must be tallied one by one, and the rest. The first of each kind is among the former."""
    alone: list[Event] = []
    kinds: dict[object, Alike] = {}
    model = provider = price = None
    for record in records:
        if record.model != model or record.provider != provider:
            model, provider = record.model, record.provider
            price = estimator.price_of(priced_as(record, node)) if model else None
        if price is None or (tokens := _exact_tokens(record)) is None:
            alone.append(record)
            continue
        rates = estimator.standard_rates(record, price, tokens.input or 0)
        kind = model, provider, id(rates), tokens.cache_write is None, tokens.reasoning is None
        if alike := kinds.get(kind):
            alike.tokens.append(tokens)
        else:
            kinds[kind] = Alike(rates)
            alone.append(record)
    return alone, list(kinds.values())


def _exact_tokens(record: Event) -> Tokens | None:
    """Those of a call on standard terms with no recorded dollars, if its counts are all known and fit together."""
    spend = record.spend
    if spend is None or (tokens := spend.tokens) is None or record.marker or not record.line:
        return None
    if record.tier or record.region or record.searches:
        return None
    if spend.usd is not UNSET or spend.usd_estimated or not spend.tokens_known:
        return None
    if not (tokens.tokens_known and tokens.output_known and tokens.cache_breakdown_known):
        return None
    if not (tokens.input and tokens.output) or tokens.cache_read is None:
        return None
    written = tokens.cache_write or 0
    return tokens if tokens.cache_read + written <= tokens.input and (tokens.cache_write_1h or 0) <= written else None
