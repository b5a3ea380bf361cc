"""Each arm's attempts, added up. All its figures follow from these sums.

A round adds up its cells here, in less time than importing polars takes. `attempts.py` adds up a table.
"""

from collections import Counter, defaultdict
from math import fsum
from typing import NamedTuple

from msgspec import Struct

from supervise.base.measured import Unavailable, known_part
from supervise.documents.rollup import GRADES, Cell

# Each amount, with the cell's field that holds it.
AMOUNTS = {"usd": "all_in_usd", **{name: name for name in ("tokens", "wall_ms", "wasted_usd", "critical_path_ms")}}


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


class ArmTotals(Struct, kw_only=True):
    # How many instances had each set of counts, and how many runs were of each kind.
    instances: dict[Counts, int]
    runs: dict[RunKind, int]
    # The known part of each amount, and in how many attempts that is all of it.
    amounts: dict[str, float]
    exact: dict[str, int]
    estimated_usd: float
    unscored: int
    pending: int
    # Means over instances: of the known rewards, and of all with each missing one taken as 0, and as 1.
    reward: float | None
    lowest_reward: float
    highest_reward: float
    # Graded attempts with no reward.
    lost_rewards: int
    # Whether a reward is outside 0 to 1.
    other_scale: bool
    unrecorded_calls: set[str]


def kind_of(cell: Cell) -> RunKind:
    category = cell.failure_category
    findings, unchecked = " ".join(cell.findings), " ".join(cell.unchecked_findings)
    return RunKind(None if cell.has_only_reward else category, findings, unchecked, GRADES.get(category or ""))


def counted_reward(cell: Cell) -> float | None:
    """A run that failed without a verdict earned nothing. One with a verdict and no reward has an unreadable score."""
    if cell.failure_category not in GRADES and not cell.has_only_reward:
        return None
    return 0.0 if cell.reward is None and not isinstance(cell.resolved, bool) else cell.reward


def totals_of_cells(cells: list[Cell]) -> dict[str, ArmTotals]:
    by_arm: dict[str, list[Cell]] = defaultdict(list)
    for cell in cells:
        by_arm[cell.arm_name].append(cell)
    return {arm: _totals(own) for arm, own in by_arm.items()}


def _totals(cells: list[Cell]) -> ArmTotals:
    kinds, rewards = list(map(kind_of, cells)), list(map(counted_reward, cells))
    by_instance: dict[str, list[int]] = defaultdict(list)
    for index, cell in enumerate(cells):
        by_instance[cell.instance_name].append(index)
    counts, means, lowest, highest = Counter[Counts](), [], [], []
    for attempts in by_instance.values():
        tried, grades = len(attempts), [kinds[index].success for index in attempts]
        counts[Counts(tried, tried - grades.count(None), grades.count(True))] += 1
        known = [reward for index in attempts if (reward := rewards[index]) is not None]
        means += [fsum(known) / len(known)] if known else []
        lowest.append(fsum(known) / tried)
        highest.append((fsum(known) + (tried - len(known))) / tried)
    rows = list(map(vars, cells))
    amounts = {name: [row[field] for row in rows] for name, field in AMOUNTS.items()}
    return ArmTotals(
        instances=counts,
        runs=Counter(kinds),
        amounts={name: fsum(map(known_part, values)) for name, values in amounts.items()},
        exact={name: len(values) - [*map(type, values)].count(Unavailable) for name, values in amounts.items()},
        estimated_usd=fsum(cell.estimated_usd for cell in cells),
        unscored=sum(cell.has_only_reward for cell in cells),
        pending=sum(cell.is_pending for cell in cells),
        reward=fsum(means) / len(means) if means else None,
        lowest_reward=fsum(lowest) / len(lowest),
        highest_reward=fsum(highest) / len(highest),
        lost_rewards=sum(one is None and kind.success is not None for one, kind in zip(rewards, kinds, strict=True)),
        other_scale=any(reward is not None and not 0 <= reward <= 1 for reward in rewards),
        unrecorded_calls={kind for cell in cells for kind in cell.unrecorded_calls},
    )
