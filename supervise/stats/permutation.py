"""The paired test: could this difference come from dealing each instance's attempts to the two arms at random?

Dealt at random, an instance's successes in one arm are hypergeometric. The sum of the differences has the convolution
of those for its distribution, which is worked out exactly on a lattice. With one attempt each, this is McNemar's test.
"""

from collections.abc import Sequence
from functools import reduce
from math import erfc, exp, gcd, lcm, lgamma, sqrt
from operator import add
from typing import NamedTuple

import polars as pl

_EXACT_UP_TO_INSTANCES = 5000
# About a second of multiplying and adding.
_WORK_BUDGET = 10**9
_LONGEST_LATTICE = 10**7
_COARSEST_SCALE = 240
# The steps along the lattice that one instance can add, each with its chance.
_Moves = list[tuple[int, float]]


class Pattern(NamedTuple):
    """Graded attempts and successes of the baseline and the candidate, and how many instances had those."""

    base_graded: int
    base_successes: int
    graded: int
    successes: int
    instances: int

    @property
    def all_successes(self) -> int:
        return self.base_successes + self.successes

    @property
    def deals(self) -> range:
        """The successes that the candidate could be dealt."""
        return range(max(0, self.all_successes - self.base_graded), min(self.graded, self.all_successes) + 1)

    def chance(self, dealt: int) -> float:
        ways = _log_choose(self.graded, dealt) + _log_choose(self.base_graded, self.all_successes - dealt)
        return exp(ways - _log_choose(self.graded + self.base_graded, self.all_successes))

    def difference(self, dealt: int) -> float:
        return dealt / self.graded - (self.all_successes - dealt) / self.base_graded

    @property
    def variance(self) -> float:
        n = self.graded + self.base_graded
        share = self.all_successes / n
        return share * (1 - share) * n / (n - 1) * (1 / self.graded + 1 / self.base_graded)


def _log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def p_value(patterns: Sequence[Pattern]) -> float:
    """Two-sided."""
    varying = [pattern for pattern in patterns if len(pattern.deals) > 1]
    if not varying:
        return 1.0
    scale = lcm(*(n for pattern in varying for n in (pattern.graded, pattern.base_graded)))
    width = sum(p.instances * (p.difference(p.deals[-1]) - p.difference(p.deals[0])) for p in varying)
    steps = sum(pattern.instances * len(pattern.deals) for pattern in varying)
    affordable = int(min(2 * _WORK_BUDGET / steps, _LONGEST_LATTICE) / width)
    instances = sum(pattern.instances for pattern in varying)
    if instances > _EXACT_UP_TO_INSTANCES or affordable < min(scale, _COARSEST_SCALE):
        return _normal(varying)
    # On a coarser lattice this is still an exact test, of differences that are rounded a little.
    return _exact(varying, min(scale, affordable))


def _exact(patterns: list[Pattern], scale: int) -> float:
    points = [[round(pattern.difference(dealt) * scale) for dealt in pattern.deals] for pattern in patterns]
    stride = gcd(*(point - own[0] for own in points for point in own)) or 1
    paired, odd, lowest, highest, observed = list[_Moves](), list[_Moves](), 0, 0, 0
    for pattern, own in zip(patterns, points, strict=True):
        moves = [((at - own[0]) // stride, pattern.chance(dealt)) for at, dealt in zip(own, pattern.deals, strict=True)]
        paired += [moves] * (pattern.instances // 2)
        odd += [moves] * (pattern.instances % 2)
        lowest += own[0] * pattern.instances
        highest += own[-1] * pattern.instances
        observed += own[pattern.successes - pattern.deals[0]] * pattern.instances
    # The work grows with the square of the instances, so each half of them is convolved alone.
    common = reduce(_convolve, paired, pl.Series([1.0]))
    left, right = reduce(_convolve, odd[::2], common), reduce(_convolve, odd[1::2], common)
    below = _chance_of_sum_up_to((-abs(observed) - lowest) // stride, left, right)
    above = _chance_of_sum_up_to((highest - abs(observed)) // stride, left.reverse(), right.reverse())
    return min(1.0, below + above)


def _convolve(chances: pl.Series, moves: _Moves) -> pl.Series:
    margin = pl.Series([0.0]).new_from_index(0, width := moves[-1][0])
    padded = margin.clone().extend(chances).extend(margin)
    return reduce(add, (padded.slice(width - shift, len(chances) + width) * chance for shift, chance in moves))


def _chance_of_sum_up_to(most: int, left: pl.Series, right: pl.Series) -> float:
    right_below = pl.Series([0.0]).extend(right.cum_sum())
    room = most + 1 - pl.int_range(len(left), eager=True)
    return float((left * right_below.gather(room.clip(0, len(right)))).sum())


def _normal(patterns: list[Pattern]) -> float:
    observed = abs(sum(pattern.instances * pattern.difference(pattern.successes) for pattern in patterns))
    deviation = sqrt(sum(pattern.instances * pattern.variance for pattern in patterns))
    # Half a step of the lattice, as a correction for continuity.
    sizes = {(pattern.graded, pattern.base_graded) for pattern in patterns}
    half_step = sum(1 / n for n in next(iter(sizes))) / 2 if len(sizes) == 1 else 0.0
    return erfc(max(0.0, observed - half_step) / deviation / sqrt(2))
