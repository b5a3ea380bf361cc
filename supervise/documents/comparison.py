"""Arms, and how they compare. Rates, errors and dollars have 6 places, and p-values 6 significant digits."""

from typing import Annotated, Literal

from supervise.base.causes import Cause
from supervise.base.failures import FailureCause
from supervise.base.measured import Measured, missing
from supervise.documents.base import Document, Metric, UnrecordedCalls

Interval = tuple[float, float]
NOT_STORED = missing("not in this document")


class ErrorCount(Document):
    error: str
    runs: int
    examples: list[str]


class FailureCount(Document):
    """The runs of an arm that have one cause. `examples` holds up to three instance ids."""

    cause: FailureCause
    runs: int
    examples: list[str]
    # The commonest recorded errors of those runs.
    errors: list[ErrorCount] = []


class Arm(Document):
    """One setup that was tried. An instance is a task, and an attempt is one run of the arm on one instance."""

    instances: Annotated[int, Metric("Instances", "count", "Distinct instances that the arm attempted.")]
    attempts: Annotated[int, Metric("Attempts", "count", "Every attempt, graded or not.")]
    graded: Annotated[int, Metric("Graded", "count", "Attempts with a verdict. A crash is graded, as a failure.")]
    pending: Annotated[
        Measured[int], Metric("Pending", "count", "Runs that have not ended and have no verdict. They are ungraded.")
    ] = NOT_STORED
    successes: Annotated[Measured[int], Metric("Successes", "count", "Attempts that succeeded.")]
    success_rate: Annotated[
        Measured[float],
        Metric(
            "Success rate", "share", "Each instance's share of graded attempts that succeeded, averaged over instances."
        ),
    ]
    standard_error: Annotated[
        Measured[float],
        Metric(
            "Standard error",
            "share",
            "Of `successRate`: the sample deviation of the instances' rates, divided by √instances.",
        ),
    ]
    interval95: Annotated[
        Measured[Interval],
        Metric(
            "95% interval",
            "share",
            "The Wilson interval of `successRate`, allowing for repeats of an instance not being independent.",
        ),
    ]
    rate_bounds: Annotated[
        Measured[Interval],
        Metric("Bounds", "share", "The success rate if every ungraded attempt failed, and if every one succeeded."),
    ]
    mean_reward: Annotated[
        Measured[float], Metric("Mean reward", "ratio", "Each instance's mean score, averaged over instances.")
    ]
    reward_bounds: Annotated[
        Measured[Interval], Metric("Reward bounds", "detail", "`meanReward` if every missing score were 0, and if 1.")
    ] = NOT_STORED
    pass_at_k: Annotated[
        dict[str, Measured[float]],
        Metric("pass@k", "detail", "For each k, the chance that at least one of k attempts succeeds."),
    ]
    pass_all_k: Annotated[
        dict[str, Measured[float]], Metric("pass^k", "detail", "For each k, the chance that all of k attempts succeed.")
    ]
    pass_at_k_bounds: Annotated[
        Measured[dict[str, Interval]],
        Metric("pass@k bounds", "detail", "`passAtK` if every ungraded attempt failed, and if every one succeeded."),
    ] = NOT_STORED
    pass_all_k_bounds: Annotated[
        Measured[dict[str, Interval]],
        Metric("pass^k bounds", "detail", "`passAllK` if every ungraded attempt failed, and if every one succeeded."),
    ] = NOT_STORED
    flaky: Annotated[Measured[int], Metric("Flaky", "count", "Instances with both a success and a failure.")]
    total_usd: Annotated[Measured[float], Metric("Total cost", "usd", "The all-in cost of all attempts.")]
    estimated_usd: Annotated[float, Metric("Estimated part", "usd", "The part of `totalUsd` that is an estimate.")]
    mean_usd: Annotated[Measured[float], Metric("Cost per attempt", "usd", "`totalUsd` divided by the attempts.")]
    usd_per_success: Annotated[
        Measured[float], Metric("Cost per success", "usd", "`totalUsd` divided by the successes.")
    ]
    mean_tokens: Annotated[
        Measured[float], Metric("Tokens per attempt", "tokens", "Input and output tokens of an attempt, on average.")
    ]
    mean_wall_ms: Annotated[Measured[int], Metric("Time per attempt", "ms", "The wall time of an attempt, on average.")]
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
        Measured[dict[str, int]],
        Metric("Findings", "detail", "How many runs have each finding, the most frequent first."),
    ]
    suspect_passes: Annotated[
        Measured[int],
        Metric("Suspect passes", "count", "Passes with `answer-lookup` or `grader-tampered`. Zero proves nothing."),
    ] = NOT_STORED
    success_rate_without_suspects: Annotated[
        Measured[float], Metric("Rate without suspects", "share", "`successRate` with suspect passes as failures.")
    ] = NOT_STORED
    unrecorded_calls: UnrecordedCalls = []
    failure_causes: Annotated[
        Measured[list[FailureCount]],
        Metric(
            "Causes",
            "detail",
            "Failed and ungraded attempts by `failureCause`, the commonest first, as `{cause, runs, examples, "
            "errors}`. `errors` groups a cause's runs by `failureError`, as `{error, runs, examples}`.",
        ),
    ] = NOT_STORED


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
    """Means per run, as `{baseline, candidate, delta, instances, leftOut}`, on instances that both arms measured."""

    workers: Annotated[Measured[Contrast], Metric("Workers", "ratio", "The mean of `workersSpawned`.")]
    steers: Annotated[Measured[Contrast], Metric("Steers", "ratio", "The mean of `steers`.")]
    idle_pct: Annotated[Measured[Contrast], Metric("Idle time", "percent", "The mean of `idlePct`.")]
    tool_errors: Annotated[Measured[Contrast], Metric("Tool errors", "ratio", "The mean number of failed tool calls.")]
    avoidable_usd: Annotated[Measured[Contrast], Metric("Avoidable spend", "usd", "The mean of `avoidableUsd`.")]


class CauseContrast(Document):
    """Dollars per attempt in both arms. If either is a floor, `delta` is the difference of what is known."""

    cause: Cause
    baseline: Measured[float]
    candidate: Measured[float]
    delta: float


class CostContrast(Document):
    """On the shared instances where every run's cost can be split. The largest difference comes first."""

    causes: list[CauseContrast]
    instances: int
    left_out: int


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
    """One arm (the candidate) against the baseline, over the instances that are graded in both."""

    baseline: Annotated[str, Metric("Baseline", "text", "The arm that the candidate is compared with.")]
    candidate: Annotated[str, Metric("Candidate", "text", "The arm that is compared with the baseline.")]
    verdict: Annotated[
        Literal["better", "worse", "inconclusive"],
        Metric("Verdict", "text", "`better` or `worse` when `pAdjusted` is below 0.05, else `inconclusive`."),
    ]
    pairs: Annotated[int, Metric("Pairs", "count", "Instances graded in both arms.")]
    unpaired: Annotated[list[str], Metric("Unpaired", "detail", "Instances graded in only one of the two arms.")]
    delta: Annotated[
        Measured[float],
        Metric("Difference", "share", "The candidate's success rate less the baseline's, averaged over instances."),
    ]
    standard_error: Annotated[Measured[float], Metric("Standard error", "share", "The standard error of `delta`.")]
    interval95: Annotated[
        Measured[Interval],
        Metric(
            "95% interval",
            "share",
            "The interval of `delta`. One difference of +1 and one of −1 are added first, so that it holds for small "
            "samples.",
        ),
    ]
    p_value: Annotated[
        Measured[float],
        Metric(
            "p-value",
            "ratio",
            "The chance of so large a difference, either way, if the arms were alike. From permuting the arms within "
            "each instance.",
        ),
    ]
    p_adjusted: Annotated[
        Measured[float],
        Metric("Adjusted p-value", "ratio", "`pValue`, corrected for the number of candidates by Holm's method."),
    ]
    could_flip: Annotated[
        Measured[bool], Metric("Could flip", "flag", "Whether ungraded attempts could reverse the sign of `delta`.")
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
        Metric(
            "Least detectable", "share", "About the least difference that these data could show: 2.8 standard errors."
        ),
    ]
    instances_needed: Annotated[
        Measured[int | None],
        Metric(
            "Instances needed",
            "count",
            "The pairs in all that would show `delta` with 80% power. Null unless the verdict is `inconclusive`.",
        ),
    ] = NOT_STORED
    holds_without_suspects: Annotated[
        Measured[bool],
        Metric("Holds without suspects", "flag", "Whether the verdict is the same with suspect passes as failures."),
    ] = NOT_STORED
    fixed: Annotated[list[str], Metric("Fixed", "detail", "Instances where the candidate's success rate is higher.")]
    broken: Annotated[list[str], Metric("Broken", "detail", "Instances where the candidate's success rate is lower.")]
    usd_ratio: Annotated[
        Measured[float], Metric("Cost ratio", "ratio", "The candidate's mean cost divided by the baseline's.")
    ]
    token_ratio: Annotated[
        Measured[float], Metric("Token ratio", "ratio", "The candidate's mean tokens divided by the baseline's.")
    ]
    wall_ratio: Annotated[
        Measured[float], Metric("Time ratio", "ratio", "The candidate's mean wall time divided by the baseline's.")
    ]
    equal_spend: Annotated[
        Measured[EqualSpend],
        Metric(
            "At equal spend",
            "detail",
            "What the baseline would reach by spending the candidate's budget on retries: its pass@k, with k being "
            "`usdRatio` rounded up, and `interpolated` at `usdRatio` itself.",
        ),
    ]
    behaviour: Annotated[
        Measured[Behaviour], Metric("Behaviour", "detail", "How the arms' runs differ on the instances that both ran.")
    ] = NOT_STORED
    cost_by_cause: Annotated[
        Measured[CostContrast],
        Metric("Cost by cause", "detail", "Each arm's dollars per attempt by cause, on the instances that both ran."),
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
        Metric(
            "Changes", "detail", "Each arm's successes and attempts, for up to 500 of the broken and fixed instances."
        ),
    ]
    notes: Annotated[list[str], Metric("Notes", "detail", "What was skipped while reading the sources.")]
    by_finding: ByFinding = NOT_STORED
