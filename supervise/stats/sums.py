"""Sums of a few measured values, for the views that group a document's rows."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from supervise.base.measured import Measured, Unavailable, floored, known_part, reasons_of

Key = TypeVar("Key")


class NamedSpend(NamedTuple):
    """Dollars under a name, such as a day, and a part of that, such as a project."""

    usd: Measured[float]
    is_estimate: bool
    name: str = ""
    part: str = ""


def total_of(values: Sequence[Measured[float]]) -> Measured[float]:
    """A floor when any of them is a floor or unknown."""
    return floored(sum(map(known_part, values)), reasons_of(*values))


def total_of_known(parts: Sequence[float | None], *, is_floor: bool = False) -> Measured[float]:
    """None is a part that is unknown."""
    known = sum(filter(None, parts))
    return Unavailable("a part is unknown", known) if is_floor or None in parts else known


def share_of(part: Measured[float], whole: Measured[float]) -> float | None:
    """A share of a floor, or a floor's share, would claim too much."""
    return None if isinstance(part, Unavailable) or isinstance(whole, Unavailable) or not whole else part / whole


def total_spend(spends: Sequence[NamedSpend]) -> NamedSpend:
    return NamedSpend(total_of([spend.usd for spend in spends]), any(spend.is_estimate for spend in spends))


def grouped(spends: Iterable[NamedSpend], key: Callable[[NamedSpend], Key]) -> dict[Key, list[NamedSpend]]:
    groups = defaultdict(list)
    for spend in spends:
        groups[key(spend)].append(spend)
    return groups


def costliest_parts(spends: Iterable[NamedSpend]) -> list[str]:
    parts = grouped(spends, lambda spend: spend.part)
    return sorted(parts, key=lambda part: -sum(known_part(spend.usd) for spend in parts[part]))
