"""Each arm's own figures."""

from collections import Counter, defaultdict
from math import sqrt
from typing import Any

import polars as pl

from supervise.base import limits
from supervise.base.measured import Measured, Unavailable, derive, floored, half_up, missing, not_applicable
from supervise.models.comparison import Arm
from supervise.stats.attempts import AMOUNTS
from supervise.stats.bounds import interval, pass_bounds, reward_bounds, six
from supervise.stats.statistics import effective_size, pass_chances, wilson

NON_BINARY = missing("non_binary_reward: rewards other than 0 and 1 need a --threshold")
_UNGRADED = missing("no attempt was graded")
_NO_RUNS = not_applicable("the source has no runs")
_WHAT = {"usd": "cost", "tokens": "token count", "wall_ms": "wall time", "wasted_usd": "waste"}


def arms(attempts: pl.DataFrame, instances: pl.DataFrame, most: int | None = None) -> dict[str, Arm]:
    """By name. `instances` is `by_instance(attempts)`, and `most` the largest k of pass@k."""
    successes, graded, tried = pl.col("successes"), pl.col("graded"), pl.col("attempts")
    rate = pl.when(graded > 0).then(successes / graded)
    earned = pl.col("reward").fill_null(0) * pl.col("rewarded")
    sums = instances.group_by("arm").agg(
        pl.col(*AMOUNTS, *(f"{name}_exact" for name in AMOUNTS), "estimated_usd", "unscored").sum(),
        pl.col("attempts", "graded", "successes", "pending", "lost_rewards").sum(),
        pl.col("other_scale").any(),
        instances=pl.len(),
        graded_instances=(graded > 0).sum(),
        most=tried.max(),
        rate=rate.mean(),
        deviation=rate.std(),
        lowest=(successes / tried).mean(),
        highest=((successes + tried - graded) / tried).mean(),
        reward=pl.col("reward").mean(),
        lowest_reward=(earned / tried).mean(),
        highest_reward=((earned + (tried - pl.col("rewarded"))) / tried).mean(),
        flaky=((successes > 0) & (successes < graded)).sum(),
    )
    runs = attempts.drop_nulls("findings").group_by("arm", "category", "findings").len()
    kinds = {arm: part.drop("arm").rows() for (arm,), part in runs.partition_by("arm", as_dict=True).items()}
    unrecorded: dict[str, set[str]] = defaultdict(set)
    for arm, calls in attempts.select("arm", "unrecorded_calls").drop_nulls().unique().rows():
        unrecorded[arm].update(calls.split("\n"))
    by_arm = instances.partition_by("arm", as_dict=True)
    return {
        (name := row["arm"]): _arm(row, by_arm[name,], kinds.get(name), most or row["most"], unrecorded[name])
        for row in sums.sort("arm").iter_rows(named=True)
    }


def graded_counts(instances: pl.DataFrame) -> pl.DataFrame:
    """How many instances had each number of graded attempts and of successes."""
    keys = ("graded", "successes")
    return instances.filter(pl.col("graded") > 0).group_by(keys).len().sort(keys)


def _arm(sums: dict[str, Any], instances: pl.DataFrame, runs: list[Any] | None, most: int, unrecorded: set[str]) -> Arm:
    tried, n = sums["attempts"], sums["graded_instances"]
    scored: Measured[None] = NON_BINARY if sums["unscored"] else None
    rate: Measured[float] = derive(scored, lambda _: sums["rate"] if n else _UNGRADED)
    error = (sums["deviation"] or 0.0) / sqrt(n or 1)
    counts: list[Any] = [] if sums["unscored"] else graded_counts(instances).rows()
    chances = pass_chances(counts, min(most, limits.PASS_AT_K))
    at_k_bounds, all_k_bounds = pass_bounds(instances, len(chances)) if chances else ({}, {})
    reward = _mean_reward(sums)

    def by_k(side: int) -> dict[str, Measured[float]]:
        beyond = range(len(chances) + 1, min(most, limits.PASS_AT_K) + 1)
        reached: dict[str, Measured[float]] = {str(k): six(pair[side]) for k, pair in enumerate(chances, 1)}
        return reached | {str(k): rate if isinstance(rate, Unavailable) else too_few(k) for k in beyond}

    def mean(name: str, over: int, places: int) -> Measured[float]:
        unknown = tried - sums[f"{name}_exact"]
        reason = f"{unknown:,} of {tried:,} attempts have no exact {_WHAT.get(name, 'critical path')}"
        return floored(half_up(sums[name] / over, places), [reason] if unknown else [])

    def whole(value: Measured[float]) -> Measured[int]:
        if isinstance(value, Unavailable):
            return Unavailable(value.unavailable, value.at_least and int(value.at_least), kind=value.kind)
        return int(value)

    wins = derive(scored, lambda _: sums["successes"] if n else _UNGRADED)
    return Arm(
        instances=sums["instances"],
        attempts=tried,
        graded=sums["graded"] + sums["unscored"],
        pending=sums["pending"],
        successes=derive(scored, lambda _: int(sums["successes"])),
        success_rate=derive(rate, six),
        standard_error=derive(rate, lambda _: six(error) if n > 1 else missing("there is only one instance")),
        interval95=derive(rate, lambda rate: interval(wilson(rate, effective_size(rate, error, n, sums["graded"])))),
        rate_bounds=derive(scored, lambda _: interval((sums["lowest"], sums["highest"]))),
        mean_reward=reward,
        reward_bounds=derive(
            reward,
            lambda _: reward_bounds(sums["lowest_reward"], sums["highest_reward"], has_other_scale=sums["other_scale"]),
        ),
        pass_at_k=by_k(0),
        pass_all_k=by_k(1),
        pass_at_k_bounds=at_k_bounds,
        pass_all_k_bounds=all_k_bounds,
        flaky=derive(scored, lambda _: int(sums["flaky"])),
        total_usd=mean("usd", 1, 6),
        estimated_usd=six(sums["estimated_usd"]),
        mean_usd=mean("usd", tried, 6),
        usd_per_success=derive(wins, lambda wins: mean("usd", wins, 6) if wins else missing("nothing succeeded")),
        mean_tokens=mean("tokens", tried, 3),
        mean_wall_ms=whole(mean("wall_ms", tried, 0)),
        mean_wasted_usd=mean("wasted_usd", tried, 6) if runs else _NO_RUNS,
        mean_critical_path_ms=whole(mean("critical_path_ms", tried, 0)) if runs else _NO_RUNS,
        failures=_tallied([(kind, n) for kind, _, n in runs if kind and kind != "passed"]) if runs else _NO_RUNS,
        unrecorded_calls=sorted(unrecorded),
        findings=_tallied([(code, n) for _, codes, n in runs for code in codes.split()]) if runs else _NO_RUNS,
    )


def _mean_reward(sums: dict[str, Any]) -> Measured[float]:
    if sums["lost_rewards"]:
        return missing(f"{sums['lost_rewards']:,} of {sums['graded']:,} graded attempts have no known reward")
    return missing("no attempt has a reward") if sums["reward"] is None else six(sums["reward"])


def too_few(k: int) -> Unavailable:
    return missing(f"incomplete_attempts: an instance has fewer than {k} graded attempts")


def _tallied(pairs: list[tuple[str, int]]) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for name, count in sorted(pairs):
        counts[name] += count
    return dict(counts.most_common())
