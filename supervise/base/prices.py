"""Prices as plain data, in dollars per million tokens."""

import re
from collections.abc import Mapping
from typing import Annotated, TypeAlias

from msgspec import Meta, Struct

from supervise.base import limits
from supervise.base.times import DAY_MS

Rate = Annotated[float, Meta(ge=0, le=limits.DOLLARS)]
# Anthropic charges a tenth more for inference that stays in the United States. genai-prices does not list this.
ANTHROPIC_REGIONS = {"us": 1.1}

# What may follow a model's name and still mean that model: a date, a context size, or a deployment's version.
_SUFFIX = r"([-@]\d{8}|-\d{4}-\d\d-\d\d|[-@]latest|@default|\[1m\]|-v\d+(:\d+|@\d{8})|(?<=\d)-v1)+$"


def without_suffix(model: str) -> str:
    return re.sub(_SUFFIX, "", model)


def plain_model(model: str) -> str:
    """A total is kept under the name that was asked for, and a call under the name that answered. This fits both."""
    return without_suffix(model.lower().rpartition("/")[2].rpartition("anthropic.")[2])


class Rates(Struct, frozen=True, rename="camel"):
    """What a call pays for all its tokens once its input exceeds `above` tokens."""

    input: Rate
    output: Rate
    cache_read: Rate
    cache_write: Rate
    cache_write_1h: Rate
    above: int = 0

    def times(self, factor: float) -> "Rates":
        rates = self.input, self.output, self.cache_read, self.cache_write, self.cache_write_1h
        fresh, output, read, write, write_1h = (float(f"{rate * factor:.12g}") for rate in rates)
        return Rates(fresh, output, read, write, write_1h, self.above)


class Tariff(Struct, frozen=True, rename="camel"):
    """Rates by rising call size, in force from `since` on and, each day, within `hours` (ms after midnight UTC)."""

    tiers: Annotated[list[Rates], Meta(min_length=1)]
    since: int = 0
    hours: tuple[int, int] | None = None

    def in_force(self, at: int | None) -> bool:
        if at is None:
            return self.hours is None
        if self.hours is None:
            return at >= self.since
        start, end = self.hours
        return (at - start) % DAY_MS < (end - start) % DAY_MS


Tariffs = Annotated[list[Tariff], Meta(min_length=1)]


def rates_in(tariffs: list[Tariff], at: int | None, tokens_in: int) -> Rates:
    """A later tariff outranks an earlier one."""
    tariff = tariffs[0]
    if len(tariffs) > 1:
        for later in tariffs[1:]:
            if later.in_force(at):
                tariff = later
    found = tariff.tiers[0]
    for rates in tariff.tiers:
        if tokens_in > rates.above:
            found = rates
    return found


class Price(Struct, frozen=True, rename="camel", omit_defaults=True):
    """What one model costs."""

    source: str
    tariffs: list[Tariff]
    # The tariffs of other service tiers or speeds, such as `priority` or `fast`.
    variants: dict[str, Tariffs] = {}
    # What a tier or a region multiplies every token rate by.
    multipliers: dict[str, Rate] = {}
    # Dollars per thousand searches.
    search: Rate | None = None
    # The user gave it, so it outranks what a harness recorded.
    is_custom: bool = False
    # Dollars per thousand calls.
    request: Rate = 0.0
    # The fields of `Rates` that are not known. They hold the least that such tokens can cost.
    lacks: tuple[str, ...] = ()
    # It has no tariffs, and `source` says why.
    is_unknown: bool = False

    def __post_init__(self) -> None:
        if not (self.tariffs or self.is_unknown):
            raise ValueError("a price has no tariffs")


def no_price(reason: str) -> Price:
    return Price(reason, [], is_unknown=True)


Prices: TypeAlias = Mapping[str, Price]
