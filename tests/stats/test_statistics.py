"""The statistics, against scipy and by seeded simulation."""

import itertools

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from supervise.base.measured import Unavailable
from supervise.documents.rollup import GRADES, Cell
from supervise.stats.arms import arms, associations
from supervise.stats.attempts import attempts_of_cells, by_instance, conform, totals_of_table
from supervise.stats.paired import comparisons
from supervise.stats.permutation import Pattern, p_value
from supervise.stats.statistics import holm, pass_chances
from supervise.stats.totals import AMOUNTS, totals_of_cells


def instances_of(**by_arm):
    """Each arm is a list of instances, each a list of its attempts' verdicts."""
    rows = [
        {"arm": arm, "instance": str(n), "success": bool(verdict)}
        for arm, instances in by_arm.items()
        for n, verdicts in enumerate(instances)
        for verdict in verdicts
    ]
    attempts = conform(pl.DataFrame(rows))
    instances = by_instance(attempts)
    return totals_of_table(attempts, instances), instances


def paired(base, candidate):
    return comparisons(instances_of(a=base, b=candidate)[1], "a")[0]


@pytest.mark.parametrize("successes, n", [(0, 5), (1, 7), (13, 20), (325, 500), (9, 9)])
def test_the_interval_of_single_attempts_is_wilsons(successes, n):
    arm = arms(instances_of(a=[[index < successes] for index in range(n)])[0])["a"]
    assert arm.interval95 == pytest.approx(stats.binomtest(successes, n).proportion_ci(method="wilson"), abs=1e-6)


def test_the_standard_error_is_over_instances():
    verdicts = np.random.default_rng(1).random((30, 4)) < np.linspace(0, 1, 30)[:, None]
    arm = arms(instances_of(a=verdicts)[0])["a"]
    assert arm.standard_error == pytest.approx(stats.sem(verdicts.mean(axis=1)), abs=1e-6)


@pytest.mark.parametrize("fixed, broken", [(0, 0), (5, 0), (53, 25), (40, 41), (900, 1000), (4000, 4200)])
def test_with_one_attempt_each_the_test_is_mcnemars(fixed, broken):
    base, candidate = [[0]] * fixed + [[1]] * (broken + 3), [[1]] * fixed + [[0]] * broken + [[1]] * 3
    expected = stats.binomtest(fixed, fixed + broken).pvalue if fixed else 1
    assert paired(base, candidate).p_value == pytest.approx(expected, rel=1e-5 if fixed < 2000 else 1e-3)


verdicts = st.lists(st.booleans(), min_size=1, max_size=3)


@given(st.lists(st.tuples(verdicts, verdicts), min_size=1, max_size=4))
def test_the_p_value_counts_every_way_of_dealing_the_attempts(pairs):
    def differences(base, candidate):
        both = base + candidate
        dealt = (sum(hand) for hand in itertools.combinations(both, len(candidate)))
        return [won / len(candidate) - (sum(both) - won) / len(base) for won in dealt]

    observed = abs(sum(np.mean(candidate) - np.mean(base) for base, candidate in pairs))
    sums = [abs(sum(deal)) for deal in itertools.product(*itertools.starmap(differences, pairs))]
    patterns = [Pattern(len(base), sum(base), len(candidate), sum(candidate), 1) for base, candidate in pairs]
    assert p_value(patterns) == pytest.approx(np.mean(np.array(sums) >= observed - 1e-9))


@given(st.integers(1, 60).flatmap(lambda n: st.tuples(st.just(n), st.integers(0, n))))
def test_pass_at_k_is_hypergeometric(counts):
    n, successes = counts
    k = np.arange(1, n + 1)
    any_passes, all_pass = zip(*pass_chances([(n, successes, 1)], n), strict=True)
    assert any_passes == pytest.approx(stats.hypergeom.sf(0, n, successes, k), abs=1e-9)
    assert all_pass == pytest.approx(stats.hypergeom.pmf(k, n, successes, k), abs=1e-9)


def test_holm_never_lets_a_larger_p_value_overtake():
    assert holm({"a": 0.01, "b": 0.04, "c": 0.03, "d": 0.6}) == pytest.approx(
        {"a": 0.04, "b": 0.09, "c": 0.09, "d": 0.6}
    )


SIZES = pytest.mark.parametrize("instances, most_repeats", [(6, 1), (12, 1), (10, 5), (40, 4)])


def simulated(rng, ease, most_repeats):
    return [rng.random(rng.integers(1, most_repeats + 1)) < chance for chance in ease]


def each_paired(trials):
    """One table serves all the trials, as making it takes longer than a comparison."""
    named = {f"{n}{side}": arm for n, pair in enumerate(trials) for side, arm in zip("ab", pair, strict=True)}
    parts = instances_of(**named)[1].partition_by("arm", as_dict=True)
    return [comparisons(pl.concat([parts[f"{n}a",], parts[f"{n}b",]]), f"{n}a")[0] for n in range(len(trials))]


@SIZES
def test_intervals_cover_about_95_percent(instances, most_repeats):
    rng = np.random.default_rng(instances)
    trials = {str(n): simulated(rng, rng.beta(0.8, 1.2, instances), most_repeats) for n in range(1000)}
    covered = np.mean(
        [arm.interval95[0] <= 0.4 <= arm.interval95[1] for arm in arms(instances_of(**trials)[0]).values()]
    )
    # With six attempts there are only seven outcomes, and Wilson's coverage at this rate is exactly 91.2%.
    assert (0.9 if instances == 6 else 0.93) <= covered <= 0.99


@SIZES
def test_equal_arms_are_rarely_called_different(instances, most_repeats):
    rng = np.random.default_rng(instances)
    eases = rng.beta(0.8, 1.2, (300, instances))
    results = each_paired([[simulated(rng, ease, most_repeats) for _ in "ab"] for ease in eases])
    false_alarms = sum(result.verdict != "inconclusive" for result in results)
    assert false_alarms <= stats.binom.ppf(0.99, len(results), 0.05)
    assert np.mean([result.interval95[0] <= 0 <= result.interval95[1] for result in results]) >= 0.93


def test_the_interval_of_a_real_difference_covers_it():
    rng = np.random.default_rng(1)
    eases = 0.8 * rng.random((300, 15))
    results = each_paired([(simulated(rng, ease, 3), simulated(rng, ease + 0.2, 3)) for ease in eases])
    assert np.mean([result.interval95[0] <= 0.2 <= result.interval95[1] for result in results]) >= 0.93


amounts = st.sampled_from([0, 3, 1500, Unavailable("lost"), Unavailable("cut off", 7)])
cells = st.builds(
    Cell.model_construct,
    instance_id=st.sampled_from("xyz"),
    arm=st.sampled_from("ab"),
    **dict.fromkeys(("tag", "rep", "steers", "workers", "waves", "idle_pct", "utilization"), st.none()),
    run_ref=st.just("run"),
    resolved=st.none() | st.booleans(),
    reward=st.sampled_from([None, None, 0.0, 0.25, 1.0, 4.0]),
    failure_category=st.sampled_from([None, "not_judged", "judge_infra", *GRADES]),
    sup_status=st.sampled_from(["running", "completed"]),
    findings=st.lists(st.sampled_from(["straggler", "torn-line"]), unique=True),
    unrecorded_calls=st.sampled_from([[], ["titles"]]),
    estimated_usd=st.sampled_from([0.0, 0.5]),
    **dict.fromkeys(AMOUNTS.values(), amounts),
)


@given(st.lists(cells, min_size=1, max_size=12))
def test_cells_and_their_table_add_up_alike(cells):
    table = attempts_of_cells(cells)
    ours, theirs = totals_of_cells(cells), totals_of_table(table, by_instance(table))
    assert (arms(ours), associations(ours)) == (arms(theirs), associations(theirs))
