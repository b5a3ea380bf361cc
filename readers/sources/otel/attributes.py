"""An attribute's value as the type it should have. Any of them may come as text."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from supervise.base import limits
from supervise.base.lines import decode_or
from supervise.readers.sources.otel.records import Attributes, Value

# What OpenInference writes in place of content that is switched off.
HIDDEN = "__REDACTED__"
_FLAGS = {"true": True, "1": True, "1.0": True, "yes": True, "false": False, "0": False, "0.0": False, "no": False}


def text_of(attributes: Attributes, keys: Iterable[str]) -> str | None:
    """The first of several spellings that it has."""
    for key in keys:
        if (value := attributes.get(key)) and isinstance(value, str) and value != HIDDEN:
            return value
    return None


def name_of(attributes: Attributes, keys: Iterable[str]) -> str | None:
    """MLflow writes every value as JSON, so its names are in quotes."""
    return (text_of(attributes, keys) or "").strip('"') or None


def structure_of(attributes: Attributes, keys: Iterable[str]) -> Any:
    """The first of several spellings, be it a map, a list, JSON text or other text."""
    for key in keys:
        if isinstance(value := attributes.get(key), dict | list):
            return value
        if value and isinstance(value, str) and value != HIDDEN:
            return decode_or(value.encode(errors="replace"), object, value) if value[0] in '{["' else value
    return None


def fields_of(attributes: Attributes, keys: Iterable[str]) -> Attributes:
    """Of an attribute that holds an object. Those of an object within it go by `outer.inner`."""
    if not isinstance(found := structure_of(attributes, keys), dict):
        return {}
    objects = {outer: value for outer, value in found.items() if isinstance(value, dict)}
    return found | {f"{outer}.{name}": value for outer, inner in objects.items() for name, value in inner.items()}


def amount_of(attributes: Attributes, keys: Iterable[str]) -> float | None:
    """The first that is a number of dollars above zero."""
    for value in map(attributes.get, keys):
        with suppress(ValueError, OverflowError):
            if isinstance(value, str | int | float) and value is not True and 0 < float(value) <= limits.DOLLARS:
                return float(value)
    return None


def count_of(attributes: Attributes, keys: Iterable[str]) -> int | None:
    for key in keys:
        if key in attributes and (count := as_count(attributes[key])) is not None:
            return count
    return None


def as_count(value: Value) -> int | None:
    if type(value) is not int:
        try:
            number = float(value) if isinstance(value, str | float) else -1.0
        except ValueError:
            return None
        value = int(number) if number.is_integer() else -1
    return value if 0 <= value <= limits.TOKENS else None


def as_flag(value: Value) -> bool | None:
    return _FLAGS.get(str(value).strip().lower())
