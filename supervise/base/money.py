"""Dollars in words, for findings and for every view."""

from collections.abc import Iterable

from supervise.base.text import one_line, shorten


def usd(amount: float) -> str:
    """Cents from a dollar up, and below that enough places that nothing spent reads as $0.00.

    A floor is rounded the same way: the whole amount, so rounded, is never less.
    """
    return f"${amount + 1e-10:,.{_places(amount)}f}"


def _places(amount: float) -> int:
    return 2 if amount >= 1 or not amount else 3 if amount >= 0.01 else 4 if amount >= 0.001 else 6


def cost_words(amount: float, *, is_estimate: bool, is_floor: bool) -> str:
    """For a sentence: `$1.20`, `at least ~$1.20` or `an unknown amount`."""
    if not is_floor:
        return "~" * is_estimate + usd(amount)
    return f"at least {'~' * is_estimate}{usd(amount)}" if amount > 0 else "an unknown amount"


def why_unrecorded(kinds: Iterable[str]) -> list[str]:
    """Why a run's totals are floors, from the kinds of call that its harness never records."""
    return [f"{shorten(one_line(kind), 200)} are not recorded" for kind in kinds]
