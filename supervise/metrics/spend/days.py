"""The cost of a run that spans several days, split as `usage` splits it."""

from collections import defaultdict

from supervise.base.measured import Measured, dollars, floored
from supervise.base.times import iso
from supervise.metrics.facts import Facts
from supervise.metrics.overview import ended_at
from supervise.metrics.spend.usage import run_usage
from supervise.metrics.time.wall import started_at
from supervise.record.usage import ALL_IN, Part

_DAY_MS = 86_400_000


def usd_by_day(facts: Facts) -> dict[str, Measured[float]]:
    first, last = started_at(facts.tree), ended_at(facts)
    if first is None or last is None or first // _DAY_MS == last // _DAY_MS:
        return {}
    by_day: dict[str, list[Part]] = defaultdict(list)
    for part in run_usage(facts).parts:
        by_day[iso(part.at or last)[:10]].append(part)
    return {day: _cost(parts) for day, parts in sorted(by_day.items())}


def _cost(parts: list[Part]) -> Measured[float]:
    doubts = [doubt for part in parts for doubt, figures in part.doubts.items() if figures & ALL_IN]
    return floored(dollars(sum(part.all_in_usd for part in parts)), doubts)
