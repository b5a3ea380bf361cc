"""The metrics of a run."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from supervise.base.measured import Measured, not_applicable
from supervise.models.base import WRITTEN_DIRECTLY, Document, Metric, UnrecordedCalls
from supervise.models.rows import (
    AgentTypeSpend,
    AvoidableCause,
    Distribution,
    ModelSpend,
    PatchStats,
    PriceUsed,
    SharedFile,
    ToolUsage,
    WorkerRow,
    WorkerSteers,
)

BRAIN_ONLY = "the run's closing figure, brain only"
_NOT_IN_REPORT = not_applicable("not in this report")

FailureCategory: TypeAlias = Literal[
    "passed", "recording_error", "agent_runtime", "no_patch", "judge_parse", "judge_infra", "not_judged", "rubric_miss"
]


class Orchestration(Document):
    """How the work was spread over workers and time."""

    workers_spawned: Annotated[Measured[int], Metric("Workers spawned", "count", "Every spawned node but the root.")]
    workers_settled: Annotated[
        Measured[int], Metric("Workers settled", "count", "Workers whose last close is a settle, of any status.")
    ]
    workers_cancelled: Annotated[
        Measured[int], Metric("Workers cancelled", "count", "Workers whose last close is a cancel.")
    ]
    follow_ups: Annotated[Measured[int], Metric("Follow-ups", "count", "Times a finished worker got more work.")]
    steers: Annotated[Measured[int], Metric("Steers", "count", "Distinct messages sent to live workers.")]
    steers_delivered: Annotated[Measured[int], Metric("Steers delivered", "count", "Steers that a worker accepted.")]
    steers_by_worker: Annotated[
        Measured[list[WorkerSteers]],
        Metric("Steers by worker", "detail", "An entry for each worker with a log or a steer, sorted by name."),
        WRITTEN_DIRECTLY,
    ]
    driver_steer_calls: Annotated[
        Measured[int],
        Metric("Driver steer calls", "count", "Mentions of `supervisor_steer` in driver.log, outside its tool list."),
    ]
    waves: Annotated[Measured[int], Metric("Waves", "count", "Runs of spawns with no close between them.")]
    wave_sizes: Annotated[Measured[list[int]], Metric("Wave sizes", "text", "The spawns in each wave, in time order.")]
    max_concurrency: Annotated[Measured[int], Metric("Most at once", "count", "The most workers live at one instant.")]
    respawns: Annotated[
        Measured[int], Metric("Respawns", "count", "Spawns later than the first close among one parent's children.")
    ]
    repeated_labels: Annotated[
        Measured[list[str]],
        Metric("Repeated labels", "text", "Labels that one parent used more than once, in order of first use."),
    ]
    delegation_depth: Annotated[
        Measured[int], Metric("Delegation depth", "count", "Levels of workers; the root's children are level 1.")
    ]
    time_to_first_spawn_ms: Annotated[
        Measured[int], Metric("Time to first spawn", "ms", "From the start of the run to its first worker.")
    ]
    supervisor_wall_ms: Annotated[
        Measured[int], Metric("Wall time", "ms", "From the start of the run to its end, less time away.")
    ]
    supervisor_wall_source: Annotated[
        Measured[Literal["stamps", "journal-span"]],
        Metric("Wall time source", "text", "`stamps`, or `journal-span` when the end is only the last time seen."),
    ]
    away_ms: Annotated[
        Measured[int], Metric("Time away", "ms", "Time spent waiting for a person while no worker was live.")
    ]
    idle_ms: Annotated[Measured[int], Metric("Idle time", "ms", "Time within the wall with no live worker.")]
    idle_pct: Annotated[Measured[float], Metric("Idle share", "percent", "Idle time as a percentage of the wall.")]
    worker_utilization: Annotated[
        Measured[float], Metric("Utilization", "ratio", "The average number of live workers over the wall.")
    ]


class Decision(Document):
    """What came back, and what the supervisor did with it."""

    settled_by_status: Annotated[
        Measured[dict[str, int]], Metric("By status", "text", "Outcomes by status: `done`, `down` or `cancelled`.")
    ]
    settled_verdicts: Annotated[
        Measured[dict[str, int]],
        Metric("By verdict", "text", "Outcomes by verdict: `valid`, `invalid`, a verdict's text or a cancel's reason."),
    ]
    accepted: Annotated[Measured[int], Metric("Accepted", "count", "Settled workers that passed, with a patch.")]
    empty_pass: Annotated[
        Measured[int], Metric("Empty passes", "count", "Settled workers that passed without a patch, as reviewers do.")
    ]
    rejected: Annotated[Measured[int], Metric("Rejected", "count", "Settled workers whose verdict is false.")]
    observe_then_respawn: Annotated[
        Measured[int],
        Metric("Respawns after evidence", "count", "Respawns with a sibling's close since the parent's last spawn."),
    ]
    respawn_without_evidence: Annotated[
        Measured[int], Metric("Blind respawns", "count", "Respawns with no such close.")
    ]
    review_actions: Annotated[
        Measured[int], Metric("Review actions", "count", "Steers, plus messages that workers sent up.")
    ]
    worker_evidence_bytes: Annotated[
        Measured[int], Metric("Worker evidence", "bytes", "UTF-8 bytes of `evidence` in workers' `finished` rows.")
    ]


class RoleSpend(Document):
    """What the brain, or all workers together, spent."""

    tokens_in: Annotated[Measured[int], Metric("Tokens in", "tokens", "Input, cache reads and writes included.")]
    tokens_out: Annotated[Measured[int], Metric("Tokens out", "tokens", "Output, reasoning included.")]
    cache_read: Annotated[Measured[int], Metric("Cache reads", "tokens", "The part of the input read from cache.")]
    cache_write: Annotated[Measured[int], Metric("Cache writes", "tokens", "The part of the input written to cache.")]
    usd: Annotated[Measured[float], Metric("Recorded cost", "usd", "Dollars that the run itself recorded.")]
    all_in_usd: Annotated[
        Measured[float], Metric("All-in cost", "usd", "Recorded dollars, plus an estimate for tokens that have none.")
    ]
    estimated_usd: Annotated[
        Measured[float], Metric("Estimated part", "usd", "The part of the all-in cost that is an estimate.")
    ]
    source: Annotated[str, Metric("Source", "text", "Where these figures come from.")]


class Economics(Document):
    """What the run cost. Every token counts once, for the node that spent it."""

    brain: Annotated[RoleSpend, Metric("Brain", "detail", "The root's own spend.")]
    workers: Annotated[RoleSpend, Metric("Workers", "detail", "The own spend of all workers, cancelled ones too.")]
    all_in_usd: Annotated[
        Measured[float],
        Metric(
            "All-in cost",
            "usd",
            "What the run really cost: the brain's and the workers' all-in cost, or the harness's own total where "
            "that covers every call. Comparisons use this.",
        ),
    ]
    estimated_usd: Annotated[
        Measured[float], Metric("Estimated part", "usd", "The part of the all-in cost that is an estimate.")
    ]
    unattributed_usd: Annotated[
        Measured[float],
        Metric(
            "Unattributed",
            "usd",
            "The harness's own total less the known shares of its agents, such as the cost of calls that no file "
            "holds. Below zero if the shares exceed the total.",
        ),
    ] = _NOT_IN_REPORT
    judge_usd: Annotated[
        Measured[float],
        Metric("Judge's cost", "usd", "What a grader's calls cost, recorded or estimated. It is in no other figure."),
    ] = _NOT_IN_REPORT
    total_usd: Annotated[
        Measured[float],
        Metric("Recorded total", "usd", "The run's own closing figure if above zero, else the recorded dollars."),
    ]
    total_usd_source: Annotated[
        str, Metric("Recorded total source", "text", "Says `brain only` when the closing figure leaves workers out.")
    ]
    cost_per_accepted_patch_usd: Annotated[
        Measured[float], Metric("Cost per accepted patch", "usd", "The recorded total over accepted workers.")
    ]
    brain_truncations: Annotated[
        Measured[int], Metric("Cut-off replies", "count", "The supervisor's replies that hit the output limit.")
    ]
    worker_wall_ms_distribution: Annotated[
        Measured[Distribution], Metric("Worker wall times", "text", "Settled workers' wall times, by nearest rank.")
    ]
    per_worker: Annotated[
        Measured[list[WorkerRow]],
        Metric("Workers", "detail", "A row for each worker in spawn order, then for each log that matches none."),
        WRITTEN_DIRECTLY,
    ]
    prices: Annotated[
        list[PriceUsed], Metric("Prices", "detail", "The rates behind the estimates, and where they came from.")
    ]
    by_model: Annotated[
        Measured[list[ModelSpend]],
        Metric("By model", "detail", "Calls, tokens and all-in cost of each model, the costliest first."),
        WRITTEN_DIRECTLY,
    ] = _NOT_IN_REPORT
    by_agent_type: Annotated[
        Measured[list[AgentTypeSpend]],
        Metric(
            "By agent type",
            "detail",
            "Agents, tokens and all-in cost of each type, the costliest first. The root's type is `supervisor`, and "
            "one that is not recorded is null.",
        ),
        WRITTEN_DIRECTLY,
    ] = _NOT_IN_REPORT
    unrecorded_calls: UnrecordedCalls = Field(default_factory=list)

    @property
    def is_brain_only(self) -> bool:
        return self.total_usd_source == BRAIN_ONLY


class Outcome(Document):
    """Whether it worked. In the judge's own fields, null means that the judge gave none."""

    sup_status: Annotated[
        Measured[str], Metric("Status", "text", "`completed`, `failed`, `cancelled` or `running`, as the run says.")
    ]
    sup_verdict: Annotated[Measured[str], Metric("Own verdict", "text", "The supervisor's word for how it ended.")]
    delivered: Annotated[Measured[bool], Metric("Delivered", "flag", "Whether the supervisor delivered a patch.")]
    judge_resolved: Annotated[Measured[bool | None], Metric("Resolved", "flag", "The judge's verdict.")]
    judge_score: Annotated[Measured[float | None], Metric("Judge's score", "ratio", "The judge's score.")]
    judge_passed: Annotated[Measured[int | None], Metric("Tests passed", "count", "The judge's tests that passed.")]
    judge_total: Annotated[Measured[int | None], Metric("Tests run", "count", "The judge's tests in all.")]
    judge_source: Annotated[str | None, Metric("Verdict source", "text", "The file or ledger row that was used.")]
    verify_pass: Annotated[Measured[bool], Metric("Verify passed", "flag", "Whether the run's own check passed.")]
    verify_rc: Annotated[Measured[int], Metric("Verify exit code", "count", "The exit code of that check.")]
    patch: Annotated[
        Measured[PatchStats], Metric("Patch", "text", "The delivered patch, as `git apply --numstat` counts it.")
    ]


class Diagnosis(Document):
    """Where the time and money went, and why it failed."""

    critical_path: Annotated[
        Measured[list[str]],
        Metric(
            "Critical path",
            "detail",
            "The workers the run waited for, in time order: from the end, the root's child that settled last, then "
            "back to its spawn, and so on. One that did not settle counts if it was live when an incomplete run ended.",
        ),
    ]
    critical_path_ms: Annotated[Measured[int], Metric("Critical path time", "ms", "Those workers' live time.")]
    coordination_share: Annotated[
        Measured[float],
        Metric("Coordination share", "share", "The all-in cost of the root and of workers that spawned, over all."),
    ]
    wasted_usd: Annotated[
        Measured[float], Metric("Wasted", "usd", "The all-in cost of cancelled, failed and rejected workers.")
    ]
    wasted_by_cause: Annotated[
        Measured[dict[Literal["cancelled", "failed", "rejected"], Measured[float]]],
        Metric("Wasted by cause", "detail", "The same, each worker under the first cause that fits."),
    ]
    cache_hit_rate: Annotated[
        Measured[float], Metric("Cache hit rate", "share", "Cache reads over tokens in, for the whole run.")
    ]
    shared_files: Annotated[
        Measured[list[SharedFile]],
        Metric("Shared files", "detail", "Files that workers who were live together both changed."),
    ]
    failure_category: Annotated[
        Measured[FailureCategory],
        Metric(
            "Category",
            "text",
            "The first that fits: `passed`; `recording_error` (nothing could be read); `agent_runtime` (failed, "
            "cancelled, timed out or unfinished); `no_patch`; `judge_parse` (verdict unreadable); `judge_infra` (the "
            "judge erred or gave null); `not_judged`; `rubric_miss` (judged, and failed). A benchmark "
            "runner's attempt is `not_judged` unless its score is 0 or 1, however it ended.",
        ),
    ]
    failure_reason: Annotated[
        Measured[str | None], Metric("Reason", "text", "The error, note or rationale behind the category.")
    ]
    story: Annotated[list[str], Metric("Story", "detail", "The run in at most twelve sentences, in time order.")]
    tools: Annotated[
        Measured[list[ToolUsage]],
        Metric("Tools", "detail", "Calls, errors and time of the 100 most called tools. A delegation is a tool call."),
        WRITTEN_DIRECTLY,
    ] = _NOT_IN_REPORT
    avoidable_usd: Annotated[
        Measured[float],
        Metric("Avoidable", "usd", "The cost of stuck loops and cache misses, with no call counted twice."),
    ] = _NOT_IN_REPORT
    avoidable_by_cause: Annotated[
        Measured[dict[AvoidableCause, Measured[float]]],
        Metric("Avoidable by cause", "detail", "The same by cause. A miss within a loop counts for the loop."),
    ] = _NOT_IN_REPORT
