"""Each arm's own figures, and those of each finding."""

from collections import Counter
from collections.abc import Iterable
from math import fsum, sqrt

from supervise.base import limits
from supervise.base.measured import Measured, Unavailable, derive, floored, half_up, missing, not_applicable, or_none
from supervise.base.text import counted
from supervise.documents.comparison import Arm, Association, Interval, Successes
from supervise.documents.rollup import NO_ARM
from supervise.stats.bounds import interval, pass_bounds, six
from supervise.stats.failures import failure_counts
from supervise.stats.statistics import effective_size, pass_chances, wilson
from supervise.stats.suspects import rate_without_suspects, suspect_passes
from supervise.stats.totals import ArmTotals, Counts

NON_BINARY = missing("non_binary_reward: rewards other than 0 and 1 need a --threshold")
_UNGRADED = missing("no attempt was graded")
NO_RUNS = not_applicable("the source has no runs")
_WHAT = {"usd": "cost", "tokens": "token count", "wall_ms": "wall time", "wasted_usd": "waste"}


def arms(totals: dict[str, ArmTotals], most: int | None = None) -> dict[str, Arm]:
    """By name. `most` is the largest k of pass@k."""
    found = {name: _arm(totals[name], most) for name in sorted(totals)}
    if reason := _why_incomplete(found):
        for name, arm in found.items():
            if not isinstance(arm.total_usd, Unavailable):
                found[name] = arm.model_copy(update={"total_usd": floored(arm.total_usd, [reason])})
    return found


def _why_incomplete(found: dict[str, Arm]) -> str | None:
    """An unreadable run that names no arm may hold attempts of any."""
    findings = or_none(found[NO_ARM].findings) if NO_ARM in found else None
    count = (findings or {}).get("unreadable-run")
    return f"{counted(count, 'unreadable run')} may belong to any arm" if count else None


def _graded_counts(instances: dict[Counts, int]) -> list[tuple[int, int, int]]:
    """Graded attempts, successes, and how many instances had those."""
    counts = Counter[tuple[int, int]]()
    for (_, graded, successes), count in instances.items():
        counts[graded, successes] += count
    return [(graded, successes, count) for (graded, successes), count in sorted(counts.items()) if graded]


def _mean(weighted: list[tuple[float, int]]) -> float:
    return fsum(value * weight for value, weight in weighted) / (sum(weight for _, weight in weighted) or 1)


def _arm(totals: ArmTotals, most_asked: int | None) -> Arm:
    by_counts = Counter[Counts]()
    for group in totals.groups:
        by_counts[group.counts] += group.size
    instances, runs, counts = by_counts.items(), totals.runs.items(), _graded_counts(by_counts)
    sums, unscored, most = totals.sums, int(totals.sums["unscored"]), most_asked or max(by_counts).attempts
    tried = sum(one.attempts * count for one, count in instances)
    graded = sum(one.graded * count for one, count in instances)
    successes = sum(one.successes * count for one, count in instances)
    flaky = sum(count for one, count in instances if 0 < one.successes < one.graded)
    lowest = _mean([(one.successes / one.attempts, count) for one, count in instances])
    highest = _mean([((one.successes + one.attempts - one.graded) / one.attempts, count) for one, count in instances])

    # Repeats of one instance are not independent, so the rate and its error are over instances.
    rates = [(won / among, count) for among, won, count in counts]
    n, mean_rate = sum(count for _, count in rates), _mean(rates)
    error = sqrt(_mean([((rate - mean_rate) ** 2, count) for rate, count in rates]) / (n - 1)) if n > 1 else 0.0
    scored: Measured[None] = NON_BINARY if unscored else None
    rate: Measured[float] = derive(scored, lambda _: mean_rate if n else _UNGRADED)
    chances = [] if unscored else pass_chances(counts, min(most, limits.PASS_AT_K))
    at_k_bounds, all_k_bounds = pass_bounds(by_counts, len(chances)) if chances else ({}, {})
    reward = _mean_reward(totals, graded)
    failures = [(kind.category, count) for kind, count in runs if kind.category and kind.category != "passed"]
    findings = [(code, count) for kind, count in runs for code in kind.findings.split()]

    def by_k(side: int) -> dict[str, Measured[float]]:
        beyond = range(len(chances) + 1, min(most, limits.PASS_AT_K) + 1)
        reached: dict[str, Measured[float]] = {str(k): six(pair[side]) for k, pair in enumerate(chances, 1)}
        return reached | {str(k): rate if isinstance(rate, Unavailable) else too_few(k) for k in beyond}

    def mean(name: str, over: int, places: int) -> Measured[float]:
        unknown = tried - int(sums[f"{name}_exact"])
        reason = f"{unknown:,} of {tried:,} attempts have no exact {_WHAT.get(name, 'critical path')}"
        return floored(half_up(sums[name] / over, places), [reason] if unknown else [])

    def whole(value: Measured[float]) -> Measured[int]:
        if isinstance(value, Unavailable):
            return Unavailable(value.unavailable, value.at_least and int(value.at_least), kind=value.kind)
        return int(value)

    wins = derive(scored, lambda _: successes if n else _UNGRADED)
    suspects = derive(scored, lambda _: suspect_passes(totals))
    return Arm(
        instances=sum(by_counts.values()),
        attempts=tried,
        graded=graded + unscored,
        pending=int(sums["pending"]),
        successes=derive(scored, lambda _: successes),
        success_rate=derive(rate, six),
        standard_error=derive(rate, lambda _: six(error) if n > 1 else missing("there is only one instance")),
        interval95=derive(rate, lambda rate: interval(wilson(rate, effective_size(rate, error, n, graded)))),
        rate_bounds=derive(scored, lambda _: interval((lowest, highest))),
        mean_reward=reward,
        reward_bounds=derive(reward, lambda _: _reward_bounds(totals)),
        pass_at_k=by_k(0),
        pass_all_k=by_k(1),
        pass_at_k_bounds=at_k_bounds,
        pass_all_k_bounds=all_k_bounds,
        flaky=derive(scored, lambda _: flaky),
        total_usd=mean("usd", 1, 6),
        estimated_usd=six(sums["estimated_usd"]),
        mean_usd=mean("usd", tried, 6),
        usd_per_success=derive(wins, lambda wins: mean("usd", wins, 6) if wins else missing("nothing succeeded")),
        mean_tokens=mean("tokens", tried, 3),
        mean_wall_ms=whole(mean("wall_ms", tried, 0)),
        mean_wasted_usd=mean("wasted_usd", tried, 6) if runs else NO_RUNS,
        mean_critical_path_ms=whole(mean("critical_path_ms", tried, 0)) if runs else NO_RUNS,
        failures=_tallied(failures) if runs else NO_RUNS,
        suspect_passes=suspects,
        success_rate_without_suspects=derive(suspects, lambda _: derive(rate, lambda _: rate_without_suspects(totals))),
        failure_causes=failure_counts(totals.failures),
        unrecorded_calls=sorted(totals.unrecorded_calls),
        findings=_tallied(findings) if runs else NO_RUNS,
    )


def _mean_reward(totals: ArmTotals, graded: int) -> Measured[float]:
    if totals.lost_rewards:
        return missing(f"{totals.lost_rewards:,} of {graded:,} graded attempts have no known reward")
    means = [(earned / size / rewarded, size) for _, rewarded, size, earned, *_ in totals.groups if rewarded]
    return six(_mean(means)) if means else missing("no attempt has a reward")


def _reward_bounds(totals: ArmTotals) -> Measured[Interval]:
    """The mean over instances with each missing reward taken as 0, and as 1."""
    lowest = _mean([(earned / size / counts.attempts, size) for counts, _, size, earned, *_ in totals.groups])
    unknown = _mean([(1 - rewarded / counts.attempts, size) for counts, rewarded, size, *_ in totals.groups])
    if unknown and totals.other_scale:
        return missing("some rewards are outside 0 to 1, so a missing one could be anything")
    return interval((lowest, lowest + unknown))


def too_few(k: int) -> Unavailable:
    return missing(f"incomplete_attempts: an instance has fewer than {k} graded attempts")


def _tallied(pairs: Iterable[tuple[str, int]]) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for name, count in sorted(pairs):
        counts[name] += count
    return dict(counts.most_common())


def associations(totals: dict[str, ArmTotals]) -> Measured[dict[str, Association]]:
    """How runs with each finding fared, over the graded runs of all arms, the most frequent first."""
    runs = [pair for arm in totals.values() for pair in arm.runs.items()]
    if not runs:
        return NO_RUNS
    if any(arm.sums["unscored"] for arm in totals.values()):
        return NON_BINARY
    graded = [(kind, count) for kind, count in runs if kind.success is not None]
    total, wins = sum(count for _, count in graded), sum(count for kind, count in graded if kind.success)
    seen = _tallied((code, count) for kind, count in graded for code in kind.findings.split())
    won = _tallied((code, count * bool(kind.success)) for kind, count in graded for code in kind.findings.split())
    unchecked, unchecked_won = Counter[str](), Counter[str]()
    for kind, count in graded:
        for code in kind.unchecked.split():
            unchecked[code] += count
            unchecked_won[code] += count * bool(kind.success)
    return {
        code: Association(
            present=_successes(won[code], count),
            absent=_successes(wins - won[code] - unchecked_won[code], total - count - unchecked[code]),
        )
        for code, count in seen.items()
    }


def _successes(won: int, graded: int) -> Successes:
    rate = six(won / graded) if graded else missing("no graded run is known to be without this finding")
    return Successes(successes=won, graded=graded, success_rate=rate)
