"""Tells apart workers that have one name, by numbering them in the order of their spawns."""

from collections import Counter
from collections.abc import Hashable, Sequence


def name_endings(names: Sequence[Hashable]) -> list[str]:
    """Such as ` #2`, or nothing for a name that no other worker has."""
    totals, seen = Counter(names), Counter[Hashable]()
    endings = []
    for name in names:
        seen[name] += 1
        endings.append(f" #{seen[name]}" if totals[name] > 1 else "")
    return endings
