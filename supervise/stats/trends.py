"""Each arm's sweeps, one against the one before. A changed suite is never compared."""

from typing import NamedTuple

from supervise.base.measured import Measured, Unavailable, half_up, measured, missing, need, not_applicable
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
    for now in recorded:
        before, latest[now.arm] = latest.get(now.arm), now
        old = before or now
        was = old.dimensions
        changed = sorted(key for key in was | now.dimensions if was.get(key) != now.dimensions.get(key))
        suite_changed = (old.suite_hash, old.instances_hash) != (now.suite_hash, now.instances_hash)
        delta = _delta(before, now, suite_changed)
        controlled = len(changed) == 1 and not isinstance(delta, Unavailable)
        change = {"delta": delta, "suite_changed": suite_changed, "changed": changed, "controlled": controlled}
        # The row takes the fields that it declares, and ignores the rest.
        rows.append(HistoryRow.model_validate(now._asdict() | dict(now.figures) | change))
    return rows


@measured
def _delta(before: RecordedArm | None, now: RecordedArm, suite_changed: bool) -> Measured[float]:
    if before is None:
        return not_applicable("this is the arm's first sweep")
    if suite_changed:
        return missing(f"the suite differs from that of sweep {before.sweep_id}")
    return half_up(need(now.figures.success_rate) - need(before.figures.success_rate), 6)
