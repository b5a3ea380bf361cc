"""Each candidate against the baseline, instance by instance."""

from math import ceil, sqrt
from statistics import NormalDist
from typing import Any

import polars as pl
from msgspec import Struct

from supervise.base.errors import UsageError
from supervise.base.measured import Measured, derive, measured, missing, need
from supervise.documents.comparison import Comparison, EqualSpend, Tries
from supervise.stats.arms import NON_BINARY, too_few
from supervise.stats.bounds import interval, six
from supervise.stats.permutation import Pattern, p_value
from supervise.stats.statistics import difference_interval, holm, pass_chances

_SIGNIFICANT_BELOW = 0.05
_FEWEST_DIFFERENCES = 6
_POWER = 0.8
_CHANGES_KEPT = 500
_RUNS_KEPT = 10


def _base(name: str) -> pl.Expr:
    return pl.col(f"{name}_base")


class _Pairing(Struct):
    """Baseline columns end in `_base`."""

    # Every instance of either arm, and those graded in both.
    either: pl.DataFrame
    shared: pl.DataFrame
    p_value: Measured[float]


def comparisons(instances: pl.DataFrame, baseline: str) -> list[Comparison]:
    compared = _compared(instances, baseline)
    checked = set(instances.filter(pl.col("checked") > 0)["arm"])

    def verdicts(successes: pl.Expr) -> list[str]:
        recounted = instances.with_columns(successes=successes)
        is_same = baseline not in checked or recounted["successes"].equals(instances["successes"])
        return [one.verdict for one in (compared if is_same else _compared(recounted, baseline))]

    # A pass that could not be checked may be suspect too, so each side gets the benefit of the doubt in turn.
    is_baseline, most, fewest = pl.col("arm") == baseline, pl.col("successes") - pl.col("suspects"), pl.col("cleared")
    worst = verdicts(pl.when(is_baseline).then(most).otherwise(fewest))
    best = verdicts(pl.when(is_baseline).then(fewest).otherwise(most))
    return [
        one.model_copy(update={"holds_without_suspects": _holds(one, low, high, checked)})
        for one, low, high in zip(compared, worst, best, strict=True)
    ]


@measured
def _holds(one: Comparison, worst: str, best: str, checked: set[str]) -> Measured[bool]:
    """`worst` and `best` bound the verdict without suspects. `checked` are the arms with steps."""
    need(one.delta)
    if not checked >= {one.baseline, one.candidate}:
        return missing("an arm has no steps that could be checked")
    low, now, high = map(("worse", "inconclusive", "better").index, (worst, one.verdict, best))
    if not min(low, high) <= now <= max(low, high):
        return False
    return low == high or missing("it depends on passes that could not be checked")


def _compared(instances: pl.DataFrame, baseline: str) -> list[Comparison]:
    by_arm = {str(arm): part for (arm,), part in instances.partition_by("arm", as_dict=True).items()}
    if baseline not in by_arm:
        raise UsageError(f"There is no arm called {baseline}. The arms are: {', '.join(sorted(by_arm))}.")
    base = by_arm.pop(baseline)
    pairings = {name: _pair(base, by_arm[name]) for name in sorted(by_arm)}
    p_values = {name: p for name, pairing in pairings.items() if isinstance(p := pairing.p_value, float)}
    adjusted = holm(p_values)
    return [
        _comparison(
            baseline, name, pair, adjusted.get(name, pair.p_value), _could_be_worse(pair, name, p_values), len(p_values)
        )
        for name, pair in pairings.items()
    ]


def _pair(base: pl.DataFrame, candidate: pl.DataFrame) -> _Pairing:
    either = candidate.join(base, "instance", how="full", suffix="_base", coalesce=True)
    shared = _graded_in_both(either)
    if base["unscored"].sum() or candidate["unscored"].sum():
        return _Pairing(either, shared.clear(), NON_BINARY)
    if shared.is_empty():
        return _Pairing(either, shared, missing("no instance is graded in both arms"))
    return _Pairing(either, shared, _p_value(shared))


def _graded_in_both(either: pl.DataFrame) -> pl.DataFrame:
    return either.filter((pl.col("graded") > 0) & (_base("graded") > 0)).with_columns(
        difference=pl.col("successes") / pl.col("graded") - _base("successes") / _base("graded")
    )


def _p_value(shared: pl.DataFrame) -> float:
    keys = ("graded_base", "successes_base", "graded", "successes")
    return p_value([Pattern(*row) for row in shared.group_by(keys).len().sort(keys).rows()])


@measured
def _could_be_worse(pairing: _Pairing, candidate: str, p_values: dict[str, float]) -> Measured[bool]:
    """An instance that the candidate never ran counts as one failed attempt."""
    p_now = need(pairing.p_value)
    failing = pairing.either.with_columns(pl.col("successes").fill_null(0), graded=pl.col("attempts").fill_null(1))
    worst = _graded_in_both(failing)
    if worst["difference"].sum() >= 0:
        return False
    p_worst = p_now if worst["graded"].sum() == pairing.shared["graded"].sum() else _p_value(worst)
    return holm(p_values | {candidate: p_worst})[candidate] < _SIGNIFICANT_BELOW


def _comparison(
    baseline: str,
    candidate: str,
    pairing: _Pairing,
    adjusted: Measured[float],
    could_be_worse: Measured[bool],
    candidates: int,
) -> Comparison:
    shared, difference = pairing.shared, pl.col("difference")
    pairs = shared.height
    total, squares, deviation = shared.select(
        total=difference.sum(), squares=(difference**2).sum(), deviation=difference.std()
    ).row(0)
    delta = derive(pairing.p_value, lambda _: six(total / pairs))
    error: Measured[float] = derive(
        delta, lambda _: deviation / sqrt(pairs) if pairs > 1 else missing("there is only one pair")
    )
    fixed, broken = _ids(shared, difference > 0), _ids(shared, difference < 0)
    is_significant = isinstance(adjusted, float) and adjusted < _SIGNIFICANT_BELOW
    usd_ratio = derive(delta, lambda _: _ratio(shared, "usd", "cost"))
    graded, base_graded = (column.fill_null(0) > 0 for column in (pl.col("graded"), _base("graded")))
    return Comparison(
        baseline=baseline,
        candidate=candidate,
        verdict="inconclusive" if not is_significant else "better" if total > 0 else "worse",
        pairs=pairs,
        unpaired=_ids(pairing.either, graded != base_graded),
        delta=delta,
        standard_error=derive(error, six),
        interval95=derive(delta, lambda _: interval(difference_interval(total, squares, pairs))),
        p_value=derive(pairing.p_value, _six_digits),
        p_adjusted=derive(adjusted, _six_digits),
        could_flip=derive(delta, lambda delta: _could_flip(pairing.either, delta)),
        could_be_worse=could_be_worse,
        min_detectable=derive(error, lambda error: _min_detectable(error, len(fixed) + len(broken))),
        instances_needed=derive(
            delta,
            lambda _: None if is_significant else _instances_needed(total / pairs, squares / pairs, pairs, candidates),
        ),
        fixed=fixed,
        broken=broken,
        usd_ratio=usd_ratio,
        token_ratio=derive(delta, lambda _: _ratio(shared, "tokens", "token count")),
        wall_ratio=derive(delta, lambda _: _ratio(shared, "wall_ms", "wall time")),
        equal_spend=_equal_spend(shared, usd_ratio),
    )


def _ids(rows: pl.DataFrame, where: pl.Expr) -> list[str]:
    return rows.select(pl.col("instance").filter(where).sort()).to_series().to_list()


def _six_digits(value: float) -> float:
    return float(f"{value:.6g}")


def _min_detectable(error: float, differences: int) -> Measured[float]:
    if differences < _FEWEST_DIFFERENCES:
        return missing(f"fewer than {_FEWEST_DIFFERENCES} instances differ")
    return six(2.8 * error) if error > 1e-12 else missing("every instance differs by the same amount")


def _instances_needed(mean: float, mean_square: float, pairs: int, candidates: int) -> Measured[int]:
    """The size of a paired test of the differences, with a correction for continuity."""
    if abs(mean) < 1e-12:
        return missing("there is no difference to show")
    significance, power = map(NormalDist().inv_cdf, (1 - _SIGNIFICANT_BELOW / 2 / candidates, _POWER))
    spread = significance * sqrt(mean_square) + power * sqrt(max(0, mean_square - mean**2))
    return max(ceil((spread / mean) ** 2 + 1 / abs(mean)), _FEWEST_DIFFERENCES, pairs + 1)


def _could_flip(either: pl.DataFrame, delta: float) -> bool:
    """Over the instances that both arms attempted, with every ungraded attempt going one way, then the other."""
    both = either.drop_nulls(["attempts", "attempts_base"])
    worst, base_worst = pl.col("successes") / pl.col("attempts"), _base("successes") / _base("attempts")
    slack, base_slack = 1 - pl.col("graded") / pl.col("attempts"), 1 - _base("graded") / _base("attempts")
    lowest, highest = both.select(
        lowest=(worst - base_worst - base_slack).sum(), highest=(worst + slack - base_worst).sum()
    ).row(0)
    return bool((delta >= 0 and lowest < -1e-9) or (delta <= 0 and highest > 1e-9))


def _ratio(shared: pl.DataFrame, name: str, what: str) -> Measured[float]:
    columns = [f"{column}{side}" for side in ("", "_base") for column in (name, f"{name}_exact", "attempts")]
    amount, exact, tried, base_amount, base_exact, base_tried = shared.select(pl.col(columns).sum()).row(0)
    if exact < tried or base_exact < base_tried:
        return missing(f"an attempt on a shared instance has no exact {what}")
    if not base_amount:
        return missing(f"the baseline's {what} is zero")
    return six((amount / tried) / (base_amount / base_tried))


@measured
def _equal_spend(shared: pl.DataFrame, usd_ratio: Measured[float]) -> Measured[EqualSpend]:
    ratio = need(usd_ratio)
    k = max(1, ceil(ratio))
    keys = ("graded_base", "successes_base")
    counts: list[Any] = shared.group_by(keys).len().sort(keys).rows()
    reached = [0.0, *(at_k for at_k, _ in pass_chances(counts, k))]
    if len(reached) <= k:
        return too_few(k)
    between = reached[k] - (k - ratio) * (reached[k] - reached[k - 1])
    return EqualSpend(k=k, pass_at_k=six(reached[k]), interpolated=six(between))


def changes(attempts: pl.DataFrame, compared: list[Comparison]) -> dict[str, dict[str, Tries]]:
    """Broken instances first: they are the ones to look at."""
    broken = [key for comparison in compared for key in comparison.broken[: _CHANGES_KEPT // 2]]
    fixed = [key for comparison in compared for key in comparison.fixed[:_CHANGES_KEPT]]
    found: dict[str, dict[str, Tries]] = {key: {} for key in list(dict.fromkeys(broken + fixed))[:_CHANGES_KEPT]}
    success = pl.col("success")
    rows = (
        attempts.filter(pl.col("instance").is_in(pl.Series(list(found), dtype=pl.String).implode()))
        .group_by("instance", "arm")
        .agg(
            successes=success.sum(),
            graded=success.count(),
            attempts=pl.len(),
            runs=pl.col("source").filter(pl.col("findings").is_not_null()).head(_RUNS_KEPT),
        )
    )
    for key, arm, successes, graded, tried, runs in rows.sort("arm").rows():
        found[key][arm] = Tries(successes=successes, graded=graded, attempts=tried, runs=runs)
    return found
