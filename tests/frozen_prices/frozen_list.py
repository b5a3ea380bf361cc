"""`rates.toml` in the form of genai-prices' data."""

import tomllib
from decimal import Decimal
from pathlib import Path

from genai_prices import types


def _clause(pattern):
    if pattern.startswith("*"):
        return types.ClauseContains(pattern.strip("*"))
    return types.ClauseStartsWith(pattern[:-1]) if pattern.endswith("*") else types.ClauseEquals(pattern)


def _any_of(patterns):
    return types.ClauseOr([_clause(pattern) for pattern in patterns])


def _rate(given):
    if not isinstance(given, list):
        return Decimal(given)
    base, size, beyond = given
    return types.TieredPrices(Decimal(base), [types.Tier(size, Decimal(beyond))])


def _term(row):
    since = row.pop("since", None)
    rates = {name if name.endswith("kcount") else f"{name}_mtok": _rate(rate) for name, rate in row.items()}
    return {"constraint": since and types.StartDateConstraint(since), "prices": types.ModelPrice(**rates)}


def _model(name, given):
    match = _any_of(given.pop("names", [name]))
    standard = [types.ConditionalPrice(**_term(row)) for row in given.pop("standard")]
    variants = [types.PriceVariant({"service_tier": tier}, **_term(row)) for tier in given for row in given[tier]]
    return types.ModelInfo(name, match, prices=standard, price_variants=variants)


def _provider(name, given):
    own_names, makes = _any_of(given.pop("names", [])), _any_of(given.pop("makes", []))
    resells = given.pop("resells", None)
    models = [_model(*model) for model in given.items()]
    return types.Provider(
        name, name, "", model_match=makes, provider_match=own_names, fallback_model_providers=resells, models=models
    )


_RATES = tomllib.loads(Path(__file__).with_name("rates.toml").read_text(), parse_float=Decimal)
providers = [_provider(*provider) for provider in _RATES.items()]
