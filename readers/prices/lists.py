"""Where prices come from: the user's TOML file, then a built-in list. Neither needs a network."""

from collections.abc import Callable, Iterable, Iterator

from supervise.base import limits
from supervise.base.errors import SuperviseError
from supervise.base.lines import as_text
from supervise.base.prices import Price, Prices, Tariff, without_suffix
from supervise.readers.prices.built_in import RATE_NAMES, filled_in

_KEYS = (*RATE_NAMES, "search", "request", "multipliers")


def look_up(models: Iterable[str], custom: Prices, listed: Callable[[str], Price | None]) -> dict[str, Price]:
    """A price for each model that has one: the user's, else the `listed` one."""
    found = {}
    for model in sorted(models):
        price = next((custom[name] for name in _spellings(model) if name in custom), None) if custom else None
        if price := price or listed(model):
            found[model] = price
    return found


def _spellings(model: str) -> Iterator[str]:
    """`gateway/openai/gpt-5`, `openai/gpt-5`, `gpt-5`, each also without its date."""
    parts = model.lower().split("/")
    for start in range(len(parts)):
        yield (name := "/".join(parts[start:]))
        yield without_suffix(name)


def parse_prices(data: bytes, name: str) -> dict[str, Price]:
    import tomllib

    try:
        # Rates pasted from a web page bring its no-break spaces.
        models = tomllib.loads("\n".join(as_text(data).replace("\xa0", " ").splitlines())).get("models")
    except (ValueError, RecursionError) as error:
        raise SuperviseError(f"{name} is not TOML: {error}. Write rates like `input = 0.5`.") from None
    if not isinstance(models, dict) or not models:
        raise SuperviseError(f'{name} has no rates. Put each model\'s under a heading like [models."gpt-4o"].')
    return {model.lower(): _price(model, rates, name) for model, rates in models.items()}


def _price(model: str, given: object, name: str) -> Price:
    where = f'{name}, [models."{model}"]'
    if not isinstance(given, dict):
        raise SuperviseError(f"{where}: expected a table of rates")
    multipliers = given.pop("multipliers", {})
    if not isinstance(multipliers, dict) or not all(map(_is_rate, multipliers.values())):
        raise SuperviseError(f"{where}: write multipliers like `multipliers = {{ fast = 2, us = 1.1 }}`")
    for key, rate in given.items():
        if isinstance(rate, dict):
            raise SuperviseError(f'{where}: put a name with a dot in quotes, as [models."{model}.{key}"]')
        if key not in _KEYS:
            raise SuperviseError(f"{where}: {key} is none of {', '.join(_KEYS)}")
        if not _is_rate(rate):
            unit = {"search": "thousand searches", "request": "thousand calls"}.get(key, "million tokens")
            raise SuperviseError(f"{where}: {key} must be a number of dollars per {unit}, not {rate!r}")
    if missing := [key for key in ("input", "output") if key not in given]:
        raise SuperviseError(f"{where}: {missing[0]} is missing. Give it in dollars per million tokens.")
    rates = {key: float(rate) for key, rate in given.items()}
    factors = {term.lower(): float(factor) for term, factor in multipliers.items()}
    # Where input is free, so is cached input.
    lacks = tuple(key for key in RATE_NAMES if key not in rates and rates["input"])
    return Price(
        name,
        [Tariff([filled_in({"cache_read": 0.0, **rates})])],
        multipliers=factors,
        search=rates.get("search"),
        is_custom=True,
        request=rates.get("request", 0.0),
        lacks=lacks,
    )


def _is_rate(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= limits.DOLLARS
