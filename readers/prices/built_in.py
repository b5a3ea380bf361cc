"""The list that is bundled with genai-prices, turned into plain data."""

import re
from datetime import UTC, date, datetime, time
from functools import cache
from typing import Any

from msgspec.structs import replace

from supervise.base.prices import ANTHROPIC_REGIONS, Price, Rates, Tariff, no_price, without_suffix
from supervise.base.times import DAY_MS
from supervise.readers.prices.hosts import SHARED_APIS, has_own_prices, listed_name, names_at

RATE_NAMES = ("input", "output", "cache_read", "cache_write", "cache_write_1h")
# What providers call the choice between paying more for speed and waiting for a discount.
_TIER_KEYS = {"service_tier", "speed", "processing"}
# `openai.gpt-5.5`, or with a region before it, `us.anthropic.claude-opus-5`.
_BEDROCK_NAME = r"([a-z-]+\.)?[a-z]+\.[a-z]"
# Google's names for one model: `-001`, `-preview-06-05`, `-preview-customtools`. A word like `-lite` makes another.
_GEMINI_RELEASE = r"(-(preview|exp|customtools|\d{2,4}))+$"
# These makers halve every batch. The list says so only for their current models.
_BATCH = {"batch": 0.5}
_MULTIPLIERS = {"anthropic": _BATCH | ANTHROPIC_REGIONS, "google": _BATCH, "openai": _BATCH}
_ALWAYS = date(1970, 1, 1)


class UnreadableListError(Exception):
    """The installed genai-prices is broken, or no longer has the form that this module knows."""


def filled_in(given: dict[str, float], above: int = 0) -> Rates:
    """Where the list has no rate for cached tokens, the provider charges them as input."""
    cache_write = given.get("cache_write", given["input"])
    cache_read, for_an_hour = given.get("cache_read", given["input"]), given.get("cache_write_1h", cache_write)
    return Rates(given["input"], given.get("output", 0.0), cache_read, cache_write, for_an_hour, above)


@cache
def built_in_price(model: str) -> Price | None:
    """The price at the first provider in the name's route that has the model. With none there, at its maker."""
    try:
        _check_rate_names()
        return _along_route(model.lower().removesuffix("[1m]").split("/"))
    except Exception as error:  # Any release may be installed, and it may fail in any way.
        raise UnreadableListError(type(error).__name__) from error


@cache
def _check_rate_names() -> None:
    """A rate that the list has renamed would otherwise pass for one that the provider does not have."""
    from genai_prices.data_snapshot import get_snapshot

    entries = get_snapshot().find_provider(None, "anthropic", None).models
    listed = {name for entry in entries for _, prices in _terms(entry) for name in _listed_rates(prices)}
    if absent := set(RATE_NAMES) - listed:
        raise KeyError(absent)


def _along_route(path: list[str]) -> Price | None:
    from genai_prices.data_snapshot import find_provider_by_id, get_snapshot

    for index, step in enumerate(path[:-1]):
        rest = path[index + 1 :]
        provider = find_provider_by_id(get_snapshot().providers, listed_name(step))
        if provider and provider.id not in SHARED_APIS:
            prices = (_price_at(provider.id, name) for name in names_at(provider.id, rest))
            return next(filter(None, prices), no_price(f"the list lacks it at {provider.id}"))
        if has_own_prices(step):
            return no_price(f"the list has no rates for {step}")
        if provider and (price := _price_at(provider.id, "/".join(rest))):
            return price
    return _price_at(_provider_by_name(path[-1]), path[-1])


def _provider_by_name(name: str) -> str | None:
    """For the names whose provider the list cannot tell."""
    if re.match(_BEDROCK_NAME, name):
        return "aws"
    return "openai" if name.startswith("text-embedding-") else None


def _price_at(provider_id: str | None, name: str) -> Price | None:
    import genai_prices
    from genai_prices.data_snapshot import get_snapshot

    # Vertex puts a version after an @.
    for ref in (name, name.partition("@")[0] or name):
        try:
            provider, entry = get_snapshot().find_provider_model(ref, None, provider_id, None)
        except LookupError:
            continue
        if _is_exactly(ref, entry) and (tariffs := _tariffs(entry)):
            latest = _terms(entry)[-1][1]
            search, request = (vars(latest).get(f"{unit}_kcount") for unit in ("web_searches", "requests"))
            return Price(
                f"genai-prices {genai_prices.__version__} ({provider.id}/{entry.id})",
                tariffs,
                variants={} if any(tariff.hours for tariff in tariffs) else _variants(entry),
                multipliers=_MULTIPLIERS.get(provider.id, {}),
                search=None if search is None else _at(search, 0),
                request=_at(request or 0, 0),
                lacks=() if "output" in _listed_rates(latest) else ("output",),
            )
    return None


def _is_exactly(ref: str, entry: Any) -> bool:
    """genai-prices matches by prefix, which would price a new model as its older look-alike."""
    names, clauses = {entry.id.lower()}, [entry.match]
    for clause in clauses:
        for key, value in vars(clause).items():
            if isinstance(value, list):
                clauses += value
            elif key != "regex":
                names.add(value.lower())
    return _family(ref) in map(_family, names)


def _family(name: str) -> str:
    """The name without what only tells one release of a model from another."""
    return re.sub(_GEMINI_RELEASE, "", without_suffix(name)) if "gemini-" in name else without_suffix(name)


def _terms(entry: Any) -> list[tuple[Any, Any]]:
    """Each set of standard prices, after the constraint on when it holds."""
    if isinstance(entry.prices, list):
        return [(term.constraint, term.prices) for term in entry.prices]
    return [(None, entry.prices)]


def _tariffs(entry: Any) -> list[Tariff]:
    tariffs = []
    for constraint, prices in _terms(entry):
        if not (tiers := _by_size(prices)):
            return []
        if constraint is None or hasattr(constraint, "start_date"):
            tariffs.append(Tariff(tiers, since=_ms(_first_day(constraint), time())))
        else:
            start, end = (_ms(date(2000, 1, 1), at) % DAY_MS for at in (constraint.start_time, constraint.end_time))
            tariffs.append(Tariff(tiers, hours=(start, end)))
    return tariffs


def _variants(entry: Any) -> dict[str, list[Tariff]]:
    """Each service tier's tariffs, from the first day that the list has them."""
    days: dict[tuple[str, str], set[date]] = {}
    for variant in entry.price_variants or ():
        (key, tier), *other_conditions = variant.when.items()
        if key in _TIER_KEYS and tier != "default" and not other_conditions:
            days.setdefault((key, tier), set()).add(_first_day(variant.constraint))
    standard_days = {_first_day(constraint) for constraint, _ in _terms(entry)}
    variants = {
        tier: [
            Tariff(_by_size(entry.get_prices(datetime.combine(day, time(), UTC), {key: tier})), _ms(day, time()))
            for day in sorted(own_days | standard_days)
            if day >= min(own_days)
        ]
        for (key, tier), own_days in days.items()
    }
    if batch := variants.get("batch"):
        # The list dates batch rates by the day on which it checked them. They are as old as the standard ones.
        starts = (_ms(day, time()) for day in standard_days)
        batch[0] = replace(batch[0], since=max((start for start in starts if start <= batch[0].since), default=0))
    return variants


def _first_day(constraint: Any) -> date:
    return getattr(constraint, "start_date", _ALWAYS)


def _listed_rates(prices: Any) -> dict[str, Any]:
    return {name: rate for name in RATE_NAMES if (rate := vars(prices).get(f"{name}_mtok")) is not None}


def _by_size(prices: Any) -> list[Rates]:
    if "input" not in (listed := _listed_rates(prices)):
        return []
    starts = sorted({0, *(tier.start for rate in listed.values() for tier in getattr(rate, "tiers", ()))})
    return [filled_in({name: _at(rate, start) for name, rate in listed.items()}, start) for start in starts]


def _at(rate: Any, size: int) -> float:
    reached = [tier.price for tier in getattr(rate, "tiers", ()) if tier.start <= size]
    return float(reached[-1] if reached else getattr(rate, "base", rate))


def _ms(day: date, at: time) -> int:
    return round(datetime.combine(day, at, at.tzinfo or UTC).timestamp() * 1000)
