"""An attribute's value as the type it should have. Any of them may come as text."""

from collections.abc import Iterable

from supervise.base import limits
from supervise.readers.sources.otel.records import Attributes, Value

# What OpenInference writes in place of content that is switched off.
_HIDDEN = "__REDACTED__"
_FLAGS = {"true": True, "1": True, "1.0": True, "yes": True, "false": False, "0": False, "0.0": False, "no": False}


def text_of(attributes: Attributes, keys: Iterable[str]) -> str | None:
    """The first of several spellings that it has."""
    for key in keys:
        if (value := attributes.get(key)) and isinstance(value, str) and value != _HIDDEN:
            return value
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
