"""Each arm's sweeps, one against the last that ran the same suite. Different suites are never compared."""

from typing import NamedTuple

from supervise.base.measured import Measured, Unavailable, floored, half_up, missing, not_applicable
from supervise.base.money import why_unrecorded
from supervise.documents.comparison import Arm
from supervise.documents.listings import HistoryRow


class RecordedArm(NamedTuple):
    sweep_id: int
    recorded_at: str
    arm: str
    suite_hash: str
    # Of the instances that this arm attempted, which can change while the sweep's do not.
    instances_hash: str
    dimensions: dict[str, str]
    figures: Arm


def trend(recorded: list[RecordedArm]) -> list[HistoryRow]:
    rows = []
    latest: dict[str, RecordedArm] = {}
    latest_of_suite: dict[tuple[str, str, str], RecordedArm] = {}
    for now in recorded:
        suite = (now.arm, now.suite_hash, now.instances_hash)
        before, last = latest_of_suite.get(suite), latest.get(now.arm)
        latest_of_suite[suite] = latest[now.arm] = now
        was = (before or last or now).dimensions
        changed = sorted(key for key in was | now.dimensions if was.get(key) != now.dimensions.get(key))
        if before:
            delta = _difference(before.figures.success_rate, now.figures.success_rate)
            usd_delta = _difference(_mean_usd(before.figures), _mean_usd(now.figures))
        elif last:
            delta = usd_delta = missing(f"the suite differs from that of sweep {last.sweep_id}")
        else:
            delta = usd_delta = not_applicable("this is the arm's first sweep")
        change = {
            "mean_usd": _mean_usd(now.figures),
            "delta": delta,
            "mean_usd_delta": usd_delta,
            "compared_with": before and before.sweep_id,
            "suite_changed": bool(last and not before),
            "changed": changed,
            "controlled": len(changed) == 1 and not isinstance(delta, Unavailable),
        }
        # The row takes the fields that it declares, and ignores the rest.
        rows.append(HistoryRow.model_validate(now._asdict() | dict(now.figures) | change))
    return rows


def _mean_usd(arm: Arm) -> Measured[float]:
    """A stored sweep may give its cost as exact beside the calls that it leaves out."""
    if isinstance(arm.mean_usd, Unavailable):
        return arm.mean_usd
    return floored(arm.mean_usd, why_unrecorded(arm.unrecorded_calls))


def _difference(before: Measured[float], now: Measured[float]) -> Measured[float]:
    """A floor on either side tells nothing of the difference."""
    if isinstance(now, Unavailable):
        return missing(now.unavailable)
    if isinstance(before, Unavailable):
        return missing(before.unavailable)
    return half_up(now - before, 6)
