"""Arms, and how they compare. Rates, errors and dollars have 6 places, and p-values 6 significant digits."""

from typing import Annotated, Literal

from pydantic import Field

from supervise.base.measured import Measured, missing
from supervise.models.base import Document, Metric, UnrecordedCalls

Interval = tuple[float, float]
NOT_STORED = missing("not in this document")


class Arm(Document):
    """One way of attempting the instances."""

    instances: Annotated[int, Metric("Instances", "count", "Distinct instances attempted.")]
    attempts: Annotated[int, Metric("Attempts", "count", "Every attempt, graded or not.")]
    graded: Annotated[int, Metric("Graded", "count", "Attempts with a verdict. A crash is graded, as a failure.")]
    pending: Annotated[
        Measured[int], Metric("Pending", "count", "Runs that have not ended and have no verdict. They are ungraded.")
    ] = NOT_STORED
    successes: Annotated[Measured[int], Metric("Successes", "count", "Attempts that succeeded.")]
    success_rate: Annotated[
        Measured[float], Metric("Success rate", "share", "The mean over instances of their share of graded attempts.")
    ]
    standard_error: Annotated[
        Measured[float], Metric("Standard error", "share", "The sample deviation of those shares over √instances.")
    ]
    interval95: Annotated[
        Measured[Interval], Metric("95% interval", "share", "Wilson's, with an n that allows for repeats.")
    ]
    rate_bounds: Annotated[
        Measured[Interval],
        Metric("Bounds", "share", "The rate if every ungraded attempt failed, and if every one succeeded."),
    ]
    mean_reward: Annotated[Measured[float], Metric("Mean reward", "ratio", "The mean over instances of their mean.")]
    reward_bounds: Annotated[
        Measured[Interval], Metric("Reward bounds", "detail", "That mean if every missing reward were 0, and if 1.")
    ] = NOT_STORED
    pass_at_k: Annotated[
        dict[str, Measured[float]], Metric("pass@k", "detail", "By k: the chance that one of k attempts succeeds.")
    ]
    pass_all_k: Annotated[
        dict[str, Measured[float]], Metric("pass^k", "detail", "By k: the chance that all of k attempts succeed.")
    ]
    pass_at_k_bounds: Annotated[
        Measured[dict[str, Interval]],
        Metric("pass@k bounds", "detail", "By k: pass@k if every ungraded attempt failed, and if every one succeeded."),
    ] = NOT_STORED
    pass_all_k_bounds: Annotated[
        Measured[dict[str, Interval]], Metric("pass^k bounds", "detail", "The same for pass^k.")
    ] = NOT_STORED
    flaky: Annotated[Measured[int], Metric("Flaky", "count", "Instances that both succeeded and failed.")]
    total_usd: Annotated[Measured[float], Metric("Total cost", "usd", "All-in dollars over all attempts.")]
    estimated_usd: Annotated[float, Metric("Estimated part", "usd", "The estimates within that sum or floor.")]
    mean_usd: Annotated[Measured[float], Metric("Cost per attempt", "usd", "That total over the attempts.")]
    usd_per_success: Annotated[Measured[float], Metric("Cost per success", "usd", "That total over the successes.")]
    mean_tokens: Annotated[Measured[float], Metric("Tokens per attempt", "tokens", "Tokens in and out.")]
    mean_wall_ms: Annotated[Measured[int], Metric("Time per attempt", "ms", "Wall time.")]
    mean_wasted_usd: Annotated[
        Measured[float], Metric("Wasted per attempt", "usd", "The mean of the runs' `wastedUsd`.")
    ]
    mean_critical_path_ms: Annotated[
        Measured[int], Metric("Critical path per attempt", "ms", "The mean of the runs' `criticalPathMs`.")
    ]
    failures: Annotated[
        Measured[dict[str, int]], Metric("Failures", "detail", "Runs that did not pass, by `failureCategory`.")
    ]
    findings: Annotated[
        Measured[dict[str, int]], Metric("Findings", "detail", "Runs with each finding, the most frequent first.")
    ]
    unrecorded_calls: UnrecordedCalls = Field(default_factory=list)


class EqualSpend(Document):
    k: int
    pass_at_k: float
    # pass@k at the cost ratio itself, on the line between the whole numbers around it.
    interpolated: Measured[float] = NOT_STORED


class Contrast(Document):
    """One figure in both arms: the mean over instances of each one's mean per run."""

    baseline: float
    candidate: float
    delta: float
    # The shared instances on which every run measured it, and the others.
    instances: int
    left_out: int


class Behaviour(Document):
    """Each is `{baseline, candidate, delta, instances, leftOut}`, over the shared instances whose runs all have it."""

    workers: Annotated[Measured[Contrast], Metric("Workers", "ratio", "The mean of `workersSpawned`.")]
    steers: Annotated[Measured[Contrast], Metric("Steers", "ratio", "The mean of `steers`.")]
    idle_pct: Annotated[Measured[Contrast], Metric("Idle time", "percent", "The mean of `idlePct`.")]
    tool_errors: Annotated[Measured[Contrast], Metric("Tool errors", "ratio", "The mean number of failed tool calls.")]
    avoidable_usd: Annotated[Measured[Contrast], Metric("Avoidable spend", "usd", "The mean of `avoidableUsd`.")]


class Successes(Document):
    successes: int
    graded: int
    success_rate: Measured[float]


class Association(Document):
    """The graded runs that have a finding, and those that do not. It shows no cause."""

    present: Successes
    absent: Successes


ByFinding = Annotated[
    Measured[dict[str, Association]],
    Metric("Success by finding", "detail", "The success rate of graded runs with each finding `present` and `absent`."),
]


class Comparison(Document):
    """A candidate against the baseline, over the instances graded in both."""

    baseline: Annotated[str, Metric("Baseline", "text", "The arm compared against.")]
    candidate: Annotated[str, Metric("Candidate", "text", "The arm compared.")]
    verdict: Annotated[
        Literal["better", "worse", "inconclusive"],
        Metric("Verdict", "text", "`better` or `worse` when `pAdjusted` is below 0.05, else `inconclusive`."),
    ]
    pairs: Annotated[int, Metric("Pairs", "count", "Instances graded in both.")]
    unpaired: Annotated[list[str], Metric("Unpaired", "detail", "Instances graded in only one.")]
    delta: Annotated[
        Measured[float], Metric("Difference", "share", "The mean of the candidate's rate less the baseline's.")
    ]
    standard_error: Annotated[Measured[float], Metric("Standard error", "share", "That of the mean difference.")]
    interval95: Annotated[
        Measured[Interval], Metric("95% interval", "share", "Of the difference, with one +1 and one −1 added.")
    ]
    p_value: Annotated[
        Measured[float], Metric("p-value", "ratio", "Two-sided, from permuting arm labels within each instance.")
    ]
    p_adjusted: Annotated[Measured[float], Metric("Adjusted p-value", "ratio", "By Holm, over the candidates.")]
    could_flip: Annotated[
        Measured[bool], Metric("Could flip", "flag", "Whether ungraded attempts could reverse the difference.")
    ]
    could_be_worse: Annotated[
        Measured[bool],
        Metric(
            "Could be worse",
            "flag",
            "Whether the verdict would be `worse` had the candidate failed all that it left ungraded or never ran.",
        ),
    ] = NOT_STORED
    min_detectable: Annotated[
        Measured[float],
        Metric("Least detectable", "share", "2.8 standard errors: about the least difference this could show."),
    ]
    fixed: Annotated[list[str], Metric("Fixed", "detail", "Instances whose success rate rose.")]
    broken: Annotated[list[str], Metric("Broken", "detail", "Instances whose success rate fell.")]
    usd_ratio: Annotated[Measured[float], Metric("Cost ratio", "ratio", "Candidate's mean cost over the baseline's.")]
    token_ratio: Annotated[Measured[float], Metric("Token ratio", "ratio", "The same for tokens.")]
    wall_ratio: Annotated[Measured[float], Metric("Time ratio", "ratio", "The same for wall time.")]
    equal_spend: Annotated[
        Measured[EqualSpend],
        Metric(
            "At equal spend",
            "detail",
            "The baseline's pass@k with k the cost ratio rounded up, and `interpolated` at the ratio itself.",
        ),
    ]
    behaviour: Annotated[
        Measured[Behaviour], Metric("Behaviour", "detail", "How the arms' runs differ on the instances that both ran.")
    ] = NOT_STORED


class Tries(Document):
    successes: int
    graded: int
    attempts: int
    # The `runRef` of the first ten attempts that are runs.
    runs: tuple[str, ...] = ()


class Comparisons(Document):
    """What `compare` gives."""

    schema_id: Literal["supervise.compare@1"] = "supervise.compare@1"
    summary: Annotated[str, Metric("Summary", "text", "The verdict in plain words.")]
    arms: Annotated[dict[str, Arm], Metric("Arms", "detail", "Each arm by name, the baseline first.")]
    comparisons: Annotated[list[Comparison], Metric("Comparisons", "detail", "Each other arm against the baseline.")]
    changes: Annotated[
        dict[str, dict[str, Tries]],
        Metric("Changes", "detail", "By instance and arm, for up to 500 of the broken and fixed instances."),
    ]
    notes: Annotated[list[str], Metric("Notes", "detail", "What was skipped while reading the sources.")]
    by_finding: ByFinding = NOT_STORED
