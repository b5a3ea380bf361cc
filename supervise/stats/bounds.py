"""How low and how high an arm's figures could be, whichever way its ungraded attempts go."""

from supervise.base.measured import half_up
from supervise.documents.comparison import Interval
from supervise.stats.statistics import pass_chances
from supervise.stats.totals import Counts


def six(value: float) -> float:
    return half_up(value, 6)


def interval(bounds: tuple[float, float]) -> Interval:
    return six(bounds[0]), six(bounds[1])


def pass_bounds(instances: dict[Counts, int], most: int) -> tuple[dict[str, Interval], dict[str, Interval]]:
    """Those of pass@k and of pass^k, up to k = `most`, for the instances of one arm."""
    worst, best = [], []
    for (attempts, graded, successes), count in sorted(instances.items()):
        # An instance with nothing graded could go either way at any k.
        tried = attempts if graded else most
        worst.append((tried, successes, count))
        best.append((tried, successes + tried - graded, count))
    ends = list(enumerate(zip(pass_chances(worst, most), pass_chances(best, most), strict=True), 1))
    at_k, all_k = ({str(k): interval((low[side], high[side])) for k, (low, high) in ends} for side in (0, 1))
    return at_k, all_k
