"""The rollup of a round."""

from typing import Annotated, Literal

from supervise.base.failures import FailureCause
from supervise.base.measured import Measured
from supervise.documents.base import Document, Metric, UnrecordedCalls
from supervise.documents.comparison import NOT_STORED, Arm, ByFinding, Comparison
from supervise.documents.rows import LiveAgent

# A crash or an empty delivery is the arm's own failure. Only a fault of the judge or of the recording leaves no grade.
GRADES = {"passed": True, "rubric_miss": False, "agent_runtime": False, "no_patch": False}
SUSPECT_FINDINGS = ("answer-lookup", "grader-tampered")
CAUSES_OF_CATEGORIES: dict[str, FailureCause] = {
    "no_patch": "no_patch",
    "judge_infra": "grader_error",
    "not_judged": "not_graded",
    "recording_error": "not_graded",
}
# The arm of runs that name neither an arm nor a harness.
NO_ARM = "runs"


class Cell(Document):
    """One run of a round. Its figures are those of its report."""

    instance_id: str | None
    arm: str | None
    rep: int | None
    tag: str | None
    run_ref: str
    resolved: Measured[bool | None]
    reward: float | None
    failure_category: str | None
    findings: list[str]
    workers: Measured[int]
    steers: Measured[int]
    waves: Measured[int]
    max_concurrency: Measured[int]
    utilization: Measured[float]
    idle_pct: Measured[float]
    accepted: Measured[int]
    wall_ms: Measured[int]
    tokens: Measured[int]
    usd: Measured[float]
    usd_is_brain_only: bool
    all_in_usd: Measured[float]
    estimated_usd: float
    wasted_usd: Measured[float]
    critical_path_ms: Measured[int]
    supervisor_id: str | None
    harness: str | None
    models: list[str]
    title: str | None
    cwd: str | None
    started_at: str | None
    ended_at: str | None
    # The run's report files, relative to the rollup's and without their ending; null if none were written.
    report: str | None = None
    sup_status: str | None = None
    # The run's path below the round, where nothing else names its instance.
    place: str | None = None
    tool_errors: Measured[int] = NOT_STORED
    avoidable_usd: Measured[float] = NOT_STORED
    live: Measured[list[LiveAgent]] = NOT_STORED
    unrecorded_calls: UnrecordedCalls = []
    unpriced_models: list[str] = []
    usd_by_day: dict[str, Measured[float]] = {}
    usd_by_cause: Measured[dict[str, float]] = NOT_STORED
    # Those that the run recorded too little to rule out.
    unchecked_findings: list[str] = []
    # Whether it has a finding that makes a pass suspect.
    suspect: Measured[bool] = NOT_STORED
    failure_cause: FailureCause | None = None
    failure_error: str | None = None

    @property
    def is_pending(self) -> bool:
        return self.sup_status == "running" and self.failure_category == "not_judged" and not self.has_only_reward

    @property
    def has_only_reward(self) -> bool:
        """Its runner gave a score that is neither a pass nor a fail."""
        return self.failure_category == "not_judged" and self.reward is not None

    @property
    def cause(self) -> FailureCause | None:
        """`failure_cause`, or for a cell that was stored without one, as much as its category tells."""
        if self.failure_cause or self.failure_category in (None, "passed") or self.has_only_reward:
            return self.failure_cause
        return CAUSES_OF_CATEGORIES.get(self.failure_category or "", "unexplained")

    @property
    def arm_name(self) -> str:
        """Runs under different tags are different arms."""
        arm = self.arm or self.harness or NO_ARM
        return f"{self.tag}/{arm}" if self.tag else arm

    @property
    def own_instance(self) -> str | None:
        """A session, which has no category, goes by its id. A run never does: many runs can share a root's id."""
        return self.instance_id or self.place or (None if self.failure_category else self.supervisor_id)

    @property
    def instance_name(self) -> str:
        return self.own_instance or self.run_ref


class Rollup(Document):
    """The summary of a round. A figure that is named in `coverage` is over only the runs that measured it in full."""

    schema_id: Literal["tangle.supervisor-run-rollup@1"] = "tangle.supervisor-run-rollup@1"
    title: str | None
    cells: Annotated[int, Metric("Runs", "count", "Every run found, readable or not.")]
    resolved_count: Annotated[Measured[int], Metric("Resolved", "count", "Runs that the judge found resolved.")]
    all_in_usd_total: Annotated[
        Measured[float],
        Metric("All-in cost", "usd", "What all runs and any lone calls cost. It is a floor if a part is unknown."),
    ]
    estimated_usd_total: Annotated[
        float, Metric("Estimated part", "usd", "The part of `allInUsdTotal` that is an estimate.")
    ]
    usd_total: Annotated[Measured[float], Metric("Recorded total", "usd", "The sum of the runs' `totalUsd`.")]
    workers_spawned_total: Annotated[
        Measured[int], Metric("Workers spawned", "count", "The sum of the runs' `workersSpawned`.")
    ]
    accepted_total: Annotated[Measured[int], Metric("Accepted", "count", "The sum of the runs' `accepted`.")]
    steers_total: Annotated[Measured[int], Metric("Steers", "count", "The sum of the runs' `steers`.")]
    cells_with_steers: Annotated[Measured[int], Metric("Runs with steers", "count", "Runs with at least one steer.")]
    cells_with_unavailable_steers: Annotated[
        int, Metric("Runs with unknown steers", "count", "Runs whose steers were not measured.")
    ]
    waves_mean: Annotated[Measured[float], Metric("Mean waves", "ratio", "The mean of the runs' `waves`.")]
    max_concurrency_max: Annotated[
        Measured[int], Metric("Most at once", "count", "The highest `maxConcurrency` of any run.")
    ]
    utilization_mean: Annotated[
        Measured[float], Metric("Mean utilization", "ratio", "The mean of the runs' `workerUtilization`.")
    ]
    idle_pct_mean: Annotated[Measured[float], Metric("Mean idle share", "percent", "The mean of the runs' `idlePct`.")]
    coverage: Annotated[dict[str, int], Metric("Coverage", "detail", "For each figure, how many runs measured it.")]
    arms: Annotated[dict[str, Arm], Metric("Arms", "detail", "Each arm's figures, as `compare` gives them.")]
    comparisons: Annotated[
        list[Comparison], Metric("Comparisons", "detail", "Each other arm against `--baseline`; empty without one.")
    ]
    per_cell: Annotated[list[Cell], Metric("Runs", "detail", "A summary of each run, in path order.")]
    by_finding: ByFinding = NOT_STORED
    # Whether each run has a page beside its report.
    has_pages: bool = False
