"""Adds up tokens and dollars, remembering which sums are partial and why."""

from collections.abc import Iterable

from msgspec import UNSET, Struct
from msgspec.structs import replace

from supervise.base.measured import Measured, Reason, Unavailable, dollars, floored, not_applicable
from supervise.base.money import cost_words
from supervise.metrics.spend.estimates import PricedCall
from supervise.record.journal import Spend, Tokens

# Bits, so that one reason can apply to several sums. A Flag enum is too slow to use on every model call.
TOKENS_IN, TOKENS_OUT, CACHE_READ, CACHE_WRITE, REASONING, USD, ALL_IN = (1 << bit for bit in range(7))
TOKENS = TOKENS_IN | TOKENS_OUT | CACHE_READ | CACHE_WRITE | REASONING
DOLLARS = USD | ALL_IN
EVERYTHING = TOKENS | DOLLARS

_COUNTS = TOKENS_IN | TOKENS_OUT
_CACHE = CACHE_READ | CACHE_WRITE
_NO_SPLIT = not_applicable("the run's records do not split their tokens this way")
_NO_DOLLARS = not_applicable("this run records no dollars for a call")
_NO_TOKENS = Tokens()
_NO_SPEND = Spend()


class Tally(Struct, gc=False):
    tokens_in: int = 0
    tokens_out: int = 0
    cache_read: int = 0
    cache_write: int = 0
    reasoning: int = 0
    usd: float = 0.0
    estimated_usd: float = 0.0
    # For each reason, the figures it makes floors of.
    reasons: dict[Reason, int] = {}
    partial: int = 0
    # The records that are steps, in a node that has steps.
    calls: int = 0

    @property
    def all_in_usd(self) -> float:
        return self.usd + self.estimated_usd

    def mark_partial(self, figures: int, reason: Reason) -> None:
        self.reasons[reason] = self.reasons.get(reason, 0) | figures
        self.partial |= figures

    def mark_whole(self, figures: int) -> None:
        self.reasons = {reason: left for reason, bits in self.reasons.items() if (left := bits & ~figures)}
        self.partial &= ~figures

    def within(self, rest: "Tally") -> "Tally":
        """As a part of a known total. No tokens are missing from that, unless its rest says so."""
        part = replace(self, reasons={}, partial=0)
        for reason, figures in self.reasons.items():
            if not figures & _COUNTS:
                part.mark_partial(figures, reason)
        for reason, figures in rest.reasons.items():
            if figures & _COUNTS:
                part.mark_partial(figures, reason)
        if self.partial & USD and not part.partial & USD and (self.tokens_in or self.tokens_out):
            part.mark_partial(USD, _NO_DOLLARS)
        return part

    def why_partial(self, figure: int) -> list[Reason]:
        return [reason for reason, figures in self.reasons.items() if figures & figure] if self.partial & figure else []

    def count(self, figure: int, known: int) -> Measured[int]:
        return floored(known, self.why_partial(figure)) if self.partial & figure else known

    def in_words(self) -> str:
        return cost_words(self.all_in_usd, is_estimate=self.estimated_usd > 0, is_floor=bool(self.partial & ALL_IN))

    def amount(self, figure: int, known: float) -> Measured[float]:
        return floored(dollars(known), self.why_partial(figure)) if self.partial & figure else dollars(known)


def add_up(tallies: list[Tally]) -> Tally:
    total = replace(tallies[0], reasons=tallies[0].reasons.copy()) if tallies else Tally()
    for tally in tallies[1:]:
        total.tokens_in += tally.tokens_in
        total.tokens_out += tally.tokens_out
        total.cache_read += tally.cache_read
        total.cache_write += tally.cache_write
        total.reasoning += tally.reasoning
        total.calls += tally.calls
        total.usd += tally.usd
        total.estimated_usd += tally.estimated_usd
        if tally.partial and tally.reasons != total.reasons:
            for reason, figures in tally.reasons.items():
                total.mark_partial(figures, reason)
    return total


def tally_calls(calls: Iterable[PricedCall], source: str) -> Tally:
    """Each call was priced alone, so any grouping of them adds up to the same. Reasons name the `source`."""
    tally = Tally()
    # The figures that some tokens are not split into.
    lacking = 0
    for call in calls:
        record = call.record
        spend = record.spend or _NO_SPEND
        tokens = spend.tokens or _NO_TOKENS
        tally.tokens_in += tokens.input or 0
        tally.tokens_out += tokens.output or 0
        if tokens.cache_read is not None:
            tally.cache_read += tokens.cache_read
        elif tokens.input:
            lacking |= CACHE_READ
        if tokens.cache_write is not None:
            tally.cache_write += tokens.cache_write
        elif tokens.input:
            lacking |= CACHE_WRITE
        if tokens.reasoning is not None:
            tally.reasoning += tokens.reasoning
        elif tokens.output:
            lacking |= REASONING
        if tokens.input and not tokens.cache_breakdown_known:
            lacking |= _CACHE
        tally.calls += record.line > 0 and not record.marker
        unknown = _unknown_tokens(spend, tokens)
        if spend.usd and spend.usd_known and not spend.usd_estimated:
            tally.usd += spend.usd
        elif spend.usd or spend.usd_estimated:
            _add_partly_recorded(tally, spend, unknown, source)
        else:
            unknown |= DOLLARS if unknown else 0
            _add_estimate(tally, call, spend, source)
        if unknown:
            unexplained = f"{source} has a record whose token count is unknown or partial"
            tally.mark_partial(unknown, Unavailable(record.reason) if record.reason else unexplained)
    if lacking:
        tally.mark_partial(lacking, _NO_SPLIT)
    return tally


def _add_estimate(tally: Tally, call: PricedCall, spend: Spend, source: str) -> None:
    if call.estimate is None:
        if not spend.usd_known or spend.usd is None:
            tally.mark_partial(DOLLARS, f"{source} has a record whose dollars are unknown or partial")
        return
    if spend.usd is not UNSET:
        tally.mark_partial(USD, f"{source} has tokens with no recorded price")
    elif call.record.completes or not tally.partial & USD:
        # This reason is shown only where there is no other.
        tally.mark_partial(USD, _NO_DOLLARS)
    tally.estimated_usd += call.estimate
    if call.why_floor is not None:
        tally.mark_partial(ALL_IN, call.why_floor)


def _unknown_tokens(spend: Spend, tokens: Tokens) -> int:
    if not (spend.tokens_known and tokens.tokens_known):
        return TOKENS
    unknown = TOKENS_IN | CACHE_READ | CACHE_WRITE if tokens.input is None else 0
    return unknown | TOKENS_OUT | REASONING if tokens.output is None or not tokens.output_known else unknown


def _add_partly_recorded(tally: Tally, spend: Spend, unknown_tokens: int, source: str) -> None:
    estimated = spend.usd_estimated or 0.0
    tally.usd += max(0.0, (spend.usd or 0.0) - estimated)
    tally.estimated_usd += estimated
    if estimated and not unknown_tokens:
        tally.mark_partial(USD, f"{source} holds its writer's estimate in place of a recorded price")
    else:
        tally.mark_partial(DOLLARS, f"{source} has a record whose dollars are unknown or partial")
