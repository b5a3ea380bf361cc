"""The formulas, free of tables. docs/guide/benchmarks.md says what each assumes."""

from collections.abc import Sequence
from math import sqrt

Z95 = 1.959963984540054


def wilson(rate: float, n: float) -> tuple[float, float]:
    shrink = 1 + Z95**2 / n
    centre = (rate + Z95**2 / (2 * n)) / shrink
    reach = Z95 * sqrt(rate * (1 - rate) / n + Z95**2 / (4 * n * n)) / shrink
    return max(0.0, centre - reach), min(1.0, centre + reach)


def effective_size(rate: float, error: float, instances: int, attempts: int) -> float:
    """How many independent attempts the repeats are worth."""
    if instances == 1:
        return attempts
    if rate in (0, 1):
        return instances
    return min(attempts, max(instances, rate * (1 - rate) / error**2)) if error > 1e-12 else attempts


def difference_interval(total: float, total_of_squares: float, pairs: int) -> tuple[float, float]:
    """With one +1 and one -1 added, without which the interval covers far too little at small sizes."""
    n = pairs + 2
    mean = total / n
    reach = 1.96 * sqrt(max(0.0, (total_of_squares + 2) / n - mean**2) / n)
    return max(-1.0, mean - reach), min(1.0, mean + reach)


def pass_chances(counts: Sequence[tuple[int, int, int]], most: int) -> list[tuple[float, float]]:
    """pass@k and pass^k from k = 1, for as long as every instance has k graded attempts.

    `counts` holds graded attempts, successes, and how many instances had those.
    """
    reach = min([most, *(graded for graded, _, _ in counts)]) if counts else 0
    instances = sum(weight for _, _, weight in counts)
    none_pass, all_pass = [0.0] * reach, [0.0] * reach
    for graded, successes, weight in counts:
        none = every = weight / instances
        for drawn in range(reach):
            none *= max(0, graded - successes - drawn) / (graded - drawn)
            every *= max(0, successes - drawn) / (graded - drawn)
            none_pass[drawn] += none
            all_pass[drawn] += every
    return [(1 - none, every) for none, every in zip(none_pass, all_pass, strict=True)]


def holm(p_values: dict[str, float]) -> dict[str, float]:
    adjusted, highest = {}, 0.0
    for rank, (name, p_value) in enumerate(sorted(p_values.items(), key=lambda item: item[1])):
        highest = adjusted[name] = min(1.0, max(highest, (len(p_values) - rank) * p_value))
    return adjusted
