"""Each arm's attempts, counted and added up. `arms.py` works out all its figures from these sums.

A round groups its cells here, in less time than importing polars takes. `attempts.py` groups a table.
"""

from collections import Counter, defaultdict
from math import fsum
from typing import Any, NamedTuple

from supervise.base.measured import Unavailable, known_part, or_none
from supervise.documents.rollup import GRADES, Cell
from supervise.stats.failures import Failures

# Each amount, with the cell's field that holds it.
AMOUNTS = {"usd": "all_in_usd", **{name: name for name in ("tokens", "wall_ms", "wasted_usd", "critical_path_ms")}}
# The columns of attempts that are summed: the known part of each amount, whether that is all of it, and others.
SUMMED = (*AMOUNTS, *(f"{name}_exact" for name in AMOUNTS), "estimated_usd", "unscored", "pending", "checked")


class Counts(NamedTuple):
    """Of one instance."""

    attempts: int
    graded: int
    successes: int


class RunKind(NamedTuple):
    category: str | None
    # Their codes, with spaces between.
    findings: str
    unchecked: str
    success: bool | None


class Instances(NamedTuple):
    """Some of an arm's instances, each with the same counts and the same number of rewards."""

    counts: Counts
    rewarded: int
    size: int
    # The sum of all their rewards.
    earned: float
    # All their passes that are suspect, and that are known not to be.
    suspects: int
    cleared: int


class ArmTotals(NamedTuple):
    groups: list[Instances]
    runs: dict[RunKind, int]
    # Of each column in `SUMMED`.
    sums: dict[str, float]
    # Graded attempts with no reward.
    lost_rewards: int
    # Whether a reward is outside 0 to 1.
    other_scale: bool
    unrecorded_calls: set[str]
    failures: list[Failures]


def _counted_reward(cell: Cell) -> float | None:
    """A run that failed without a verdict earned nothing. One with a verdict and no reward has an unreadable score."""
    if cell.failure_category not in GRADES and not cell.has_only_reward:
        return None
    return 0.0 if cell.reward is None and not isinstance(cell.resolved, bool) else cell.reward


def attempt_columns(cells: list[Cell]) -> dict[str, list[Any]]:
    """The cells as attempts, in the columns of `attempts.SCHEMA` that an arm's totals need."""
    columns: dict[str, list[Any]] = {
        "instance": [cell.instance_name for cell in cells],
        "success": [GRADES.get(cell.failure_category or "") for cell in cells],
        "reward": list(map(_counted_reward, cells)),
        "unscored": [cell.has_only_reward for cell in cells],
        "pending": [cell.is_pending for cell in cells],
        "suspect": [or_none(cell.suspect) for cell in cells],
        "checked": [type(cell.suspect) is bool for cell in cells],
        "estimated_usd": [cell.estimated_usd for cell in cells],
        "category": [None if cell.has_only_reward else cell.failure_category for cell in cells],
        "cause": [cell.cause for cell in cells],
        "error": [cell.failure_error for cell in cells],
        "findings": [" ".join(cell.findings) for cell in cells],
        "unchecked": [" ".join(cell.unchecked_findings) for cell in cells],
    }
    for name, field in AMOUNTS.items():
        values = [getattr(cell, field) for cell in cells]
        columns[name] = [float(known_part(value)) for value in values]
        columns[f"{name}_exact"] = [type(value) is not Unavailable for value in values]
    return columns


def totals_of_cells(cells: list[Cell]) -> dict[str, ArmTotals]:
    by_arm: dict[str, list[Cell]] = defaultdict(list)
    for cell in cells:
        by_arm[cell.arm_name].append(cell)
    return {arm: _totals(own) for arm, own in by_arm.items()}


def _totals(cells: list[Cell]) -> ArmTotals:
    columns = attempt_columns(cells)
    grades, rewards = columns["success"], columns["reward"]
    by_instance: dict[str, list[int]] = defaultdict(list)
    for index, instance in enumerate(columns["instance"]):
        by_instance[instance].append(index)
    groups = []
    for attempts in by_instance.values():
        graded = [grades[index] for index in attempts if grades[index] is not None]
        known = [rewards[index] for index in attempts if rewards[index] is not None]
        passes = [columns["suspect"][index] for index in attempts if grades[index]]
        counts = Counts(len(attempts), len(graded), sum(graded))
        groups.append(Instances(counts, len(known), 1, fsum(known), passes.count(True), passes.count(False)))
    return ArmTotals(
        groups,
        runs=Counter(map(RunKind, *(columns[name] for name in RunKind._fields))),
        sums={name: fsum(columns[name]) for name in SUMMED},
        lost_rewards=sum(reward is None and grade is not None for reward, grade in zip(rewards, grades, strict=True)),
        other_scale=any(reward is not None and not 0 <= reward <= 1 for reward in rewards),
        unrecorded_calls={kind for cell in cells for kind in cell.unrecorded_calls},
        failures=[Failures(cell.cause, cell.failure_error, 1, [cell.instance_name]) for cell in cells if cell.cause],
    )
