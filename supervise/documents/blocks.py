"""The metrics of a run."""

from typing import Annotated, Literal, TypeAlias

from supervise.base import limits
from supervise.base.failures import FailureCause
from supervise.base.measured import Measured, Unavailable, floored, known_part, not_applicable, reasons_of
from supervise.documents.base import WRITTEN_DIRECTLY, Document, Metric, UnrecordedCalls
from supervise.documents.rows import (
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

# The values of `totalUsdSource`.
SUM_OF_AGENTS, OWN_TOTAL = "brain + workers", "the run's closing figure"
BRAIN_ONLY = f"{OWN_TOTAL}, brain only"
_NOT_IN_REPORT = not_applicable("not in this report")

FailureCategory: TypeAlias = Literal[
    "passed", "recording_error", "agent_runtime", "no_patch", "judge_parse", "judge_infra", "not_judged", "rubric_miss"
]


class Orchestration(Document):
    """How the work was spread over workers and time."""

    workers_spawned: Annotated[Measured[int], Metric("Workers spawned", "count", "Workers started, at any depth.")]
    workers_settled: Annotated[
        Measured[int], Metric("Workers finished", "count", "Workers that ended by themselves, done or failed.")
    ]
    workers_cancelled: Annotated[
        Measured[int], Metric("Workers cancelled", "count", "Workers that were stopped before they finished.")
    ]
    follow_ups: Annotated[
        Measured[int], Metric("Follow-ups", "count", "Times that a worker which had ended was given more work.")
    ]
    steers: Annotated[
        Measured[int], Metric("Steers", "count", "Distinct messages sent to workers that were still busy.")
    ]
    steers_delivered: Annotated[
        Measured[int], Metric("Steers delivered", "count", "Messages to busy workers that the worker accepted.")
    ]
    steers_by_worker: Annotated[
        Measured[list[WorkerSteers]],
        Metric("Steers by worker", "detail", "Steers sent and delivered, for each worker with a log or a steer."),
        WRITTEN_DIRECTLY,
    ]
    driver_steer_calls: Annotated[
        Measured[int],
        Metric("Driver steer calls", "count", "Calls of the `supervisor_steer` tool that a run's driver.log mentions."),
    ]
    waves: Annotated[
        Measured[int], Metric("Waves", "count", "Groups of workers that were started with no worker ending in between.")
    ]
    wave_sizes: Annotated[
        Measured[list[int]], Metric("Wave sizes", "text", "The number of workers in each wave, in time order.")
    ]
    max_concurrency: Annotated[Measured[int], Metric("Most at once", "count", "The most workers live at one instant.")]
    respawns: Annotated[
        Measured[int],
        Metric("Respawns", "count", "Workers started after an earlier worker of the same parent had ended."),
    ]
    repeated_labels: Annotated[
        Measured[list[str]],
        Metric("Repeated labels", "text", "Names that one parent gave to more than one worker, in order of first use."),
    ]
    delegation_depth: Annotated[
        Measured[int], Metric("Delegation depth", "count", "Levels of workers. The supervisor's own are level 1.")
    ]
    time_to_first_spawn_ms: Annotated[
        Measured[int],
        Metric("Time to first spawn", "ms", "From the start of the run to the start of its first worker."),
    ]
    supervisor_wall_ms: Annotated[
        Measured[int],
        Metric("Wall time", "ms", "From the run's start to its end, less time spent waiting for a person."),
    ]
    supervisor_wall_source: Annotated[
        Measured[Literal["stamps", "journal-span"]],
        Metric(
            "Wall time source",
            "text",
            "`stamps` if the run recorded its end, or `journal-span` if the last time seen stands for it.",
        ),
    ]
    away_ms: Annotated[
        Measured[int], Metric("Time away", "ms", "Time spent waiting for a person while no worker was live.")
    ]
    idle_ms: Annotated[Measured[int], Metric("Idle time", "ms", "The part of the wall time with no live worker.")]
    idle_pct: Annotated[
        Measured[float], Metric("Idle share", "percent", "The percentage of the wall time with no live worker.")
    ]
    worker_utilization: Annotated[
        Measured[float], Metric("Utilization", "ratio", "The average number of live workers over the wall time.")
    ]


class Decision(Document):
    """What came back, and what the supervisor did with it."""

    settled_by_status: Annotated[
        Measured[dict[str, int]],
        Metric("By status", "text", "Workers by how they ended: `done`, `down` (failed) or `cancelled`."),
    ]
    settled_verdicts: Annotated[
        Measured[dict[str, int]],
        Metric(
            "By verdict",
            "text",
            "Workers by the run's own verdict on their work: `valid`, `invalid`, the verdict's text, or the reason "
            "for cancelling.",
        ),
    ]
    accepted: Annotated[
        Measured[int], Metric("Accepted", "count", "Workers whose work passed the run's own check, with a patch.")
    ]
    empty_pass: Annotated[
        Measured[int],
        Metric("Empty passes", "count", "Workers that passed the run's own check with no patch, as reviewers do."),
    ]
    rejected: Annotated[Measured[int], Metric("Rejected", "count", "Workers whose work failed the run's own check.")]
    observe_then_respawn: Annotated[
        Measured[int],
        Metric(
            "Respawns after evidence",
            "count",
            "Respawns where one of the parent's workers had ended since it last started one.",
        ),
    ]
    respawn_without_evidence: Annotated[
        Measured[int],
        Metric(
            "Blind respawns",
            "count",
            "Respawns where none of the parent's workers had ended since it last started one.",
        ),
    ]
    review_actions: Annotated[
        Measured[int], Metric("Review actions", "count", "Steers, plus messages from workers to their parents.")
    ]
    worker_evidence_bytes: Annotated[
        Measured[int],
        Metric(
            "Worker evidence", "bytes", "The size, in UTF-8, of the `evidence` that workers logged as they finished."
        ),
    ]


class RoleSpend(Document):
    """What the supervisor (`brain`), or all workers together, spent."""

    tokens_in: Annotated[
        Measured[int],
        Metric("Tokens in", "tokens", "Input tokens, including those read from and written to the cache."),
    ]
    tokens_out: Annotated[Measured[int], Metric("Tokens out", "tokens", "Output tokens, including reasoning.")]
    cache_read: Annotated[Measured[int], Metric("Cache reads", "tokens", "Input tokens that were read from the cache.")]
    cache_write: Annotated[
        Measured[int], Metric("Cache writes", "tokens", "Input tokens that were written to the cache.")
    ]
    usd: Annotated[Measured[float], Metric("Recorded cost", "usd", "Dollars that the run itself recorded.")]
    all_in_usd: Annotated[
        Measured[float], Metric("All-in cost", "usd", "Recorded dollars, plus an estimate for tokens that have none.")
    ]
    estimated_usd: Annotated[
        Measured[float], Metric("Estimated part", "usd", "The part of the all-in cost that is an estimate.")
    ]
    source: Annotated[str, Metric("Source", "text", "The file or database that the tokens and dollars come from.")]


class Economics(Document):
    """What the run cost. Every token counts once, for the agent that spent it."""

    brain: Annotated[RoleSpend, Metric("Supervisor", "detail", "What the supervisor itself spent.")]
    workers: Annotated[RoleSpend, Metric("Workers", "detail", "What all workers spent, cancelled ones too.")]
    all_in_usd: Annotated[
        Measured[float],
        Metric(
            "All-in cost",
            "usd",
            "What the whole run cost: recorded dollars plus estimates for the rest, or the harness's own total where "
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
            "The part of the harness's own total that is in no agent's share, such as the cost of calls that no file "
            "holds. Below zero if the shares exceed the total.",
        ),
    ] = _NOT_IN_REPORT
    judge_usd: Annotated[
        Measured[float],
        Metric("Judge's cost", "usd", "What grading the run cost, recorded or estimated. It is in no other figure."),
    ] = _NOT_IN_REPORT
    total_usd: Annotated[
        Measured[float],
        Metric(
            "Recorded total",
            "usd",
            "The total that the run itself gave, if above zero; else the sum of its agents' recorded dollars.",
        ),
    ]
    total_usd_source: Annotated[
        str,
        Metric(
            "Recorded total source",
            "text",
            "Where `totalUsd` comes from. It says `brain only` if that is the supervisor's spend, without the "
            "workers'.",
        ),
    ]
    cost_per_accepted_patch_usd: Annotated[
        Measured[float],
        Metric("Cost per accepted patch", "usd", "`totalUsd` divided by the number of accepted workers."),
    ]
    brain_truncations: Annotated[
        Measured[int], Metric("Cut-off replies", "count", "The supervisor's replies that hit the output limit.")
    ]
    worker_wall_ms_distribution: Annotated[
        Measured[Distribution],
        Metric(
            "Worker wall times",
            "text",
            "The count, least, median, 90th percentile (by nearest rank), most and sum of finished workers' wall "
            "times.",
        ),
    ]
    per_worker: Annotated[
        Measured[list[WorkerRow]],
        Metric("Workers", "detail", "A row for each worker as they started, then for each log that matches none."),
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
            "Agents, tokens and all-in cost of each type of agent, the costliest first. The supervisor's type is "
            "`supervisor`, and one that is not recorded is null.",
        ),
        WRITTEN_DIRECTLY,
    ] = _NOT_IN_REPORT
    unrecorded_calls: UnrecordedCalls = []
    unpriced_models: Annotated[
        list[str], Metric("Unpriced models", "detail", "The models whose tokens have no recorded or listed price.")
    ] = []
    usd_by_day: Annotated[
        dict[str, Measured[float]],
        Metric("By day", "detail", "The all-in cost of each day in UTC. It is empty for a run within one day."),
    ] = {}
    usd_by_cause: Annotated[
        Measured[dict[str, float]],
        Metric("By cause", "detail", "How `profile` splits the known part of an attempt's cost. It is an estimate."),
    ] = _NOT_IN_REPORT

    @property
    def is_brain_only(self) -> bool:
        return self.total_usd_source == BRAIN_ONLY


class Outcome(Document):
    """Whether it worked. The judge is whatever grades the run from outside; in its fields, null means it gave none."""

    sup_status: Annotated[
        Measured[str], Metric("Status", "text", "`completed`, `failed`, `cancelled` or `running`, as the run says.")
    ]
    sup_verdict: Annotated[Measured[str], Metric("Own verdict", "text", "The supervisor's word for how the run ended.")]
    delivered: Annotated[Measured[bool], Metric("Delivered", "flag", "Whether the supervisor delivered a patch.")]
    judge_resolved: Annotated[
        Measured[bool | None], Metric("Resolved", "flag", "Whether the judge found the task solved.")
    ]
    judge_score: Annotated[Measured[float | None], Metric("Judge's score", "ratio", "The score that the judge gave.")]
    judge_passed: Annotated[
        Measured[int | None], Metric("Tests passed", "count", "How many of the judge's tests passed.")
    ]
    judge_total: Annotated[Measured[int | None], Metric("Tests run", "count", "How many tests the judge ran.")]
    judge_source: Annotated[
        str | None, Metric("Verdict source", "text", "The file or ledger row that holds the judge's verdict.")
    ]
    verify_pass: Annotated[
        Measured[bool], Metric("Verify passed", "flag", "Whether the run's own check of its work passed.")
    ]
    verify_rc: Annotated[
        Measured[int], Metric("Verify exit code", "count", "The exit code of the run's own check of its work.")
    ]
    patch: Annotated[
        Measured[PatchStats],
        Metric("Patch", "text", "The delivered patch's files and lines, as `git apply --numstat` counts them."),
    ]
    failure_cause: Annotated[
        Measured[FailureCause | None],
        Metric(
            "Cause",
            "text",
            "Why the run failed or has no grade; null for a pass. The first that fits: `timeout`, `limit`, "
            "`model_error` or `crash` (how the agent ended); `grader_error`; `no_patch`; `patch_not_applied`; "
            "`none_fixed`, `some_fixed` or `broke_others` (SWE-bench's tests); `tests_failed`; `not_graded`; "
            "`unexplained`.",
        ),
    ] = _NOT_IN_REPORT
    failure_error: Annotated[
        str | None,
        Metric("Recorded error", "text", "The name of the error or limit behind `failureCause`, else its first words."),
    ] = None


class Diagnosis(Document):
    """Where the time and money went, and why it failed."""

    critical_path: Annotated[
        Measured[list[str]],
        Metric(
            "Critical path",
            "detail",
            "The ids of the workers that the run waited for, in time order. Going back from the run's end: the "
            "supervisor's worker that finished last, then the last to finish before that one started, and so on. A "
            "cancelled or unfinished worker counts only if it was live when an incomplete run ended.",
        ),
    ]
    critical_path_ms: Annotated[
        Measured[int],
        Metric("Critical path time", "ms", "The time for which the workers on the critical path were live."),
    ]
    coordination_share: Annotated[
        Measured[float],
        Metric(
            "Coordination share",
            "share",
            "The share of the all-in cost spent by the supervisor and by workers that had workers.",
        ),
    ]
    wasted_usd: Annotated[
        Measured[float], Metric("Wasted", "usd", "The all-in cost of cancelled, failed and rejected workers.")
    ]
    wasted_by_cause: Annotated[
        Measured[dict[Literal["cancelled", "failed", "rejected"], Measured[float]]],
        Metric(
            "Wasted by cause",
            "detail",
            "`wastedUsd` split into `cancelled`, `failed` and `rejected`. A worker counts under the first that fits.",
        ),
    ]
    cache_hit_rate: Annotated[
        Measured[float], Metric("Cache hit rate", "share", "The share of the run's input tokens read from the cache.")
    ]
    shared_files: Annotated[
        Measured[list[SharedFile]],
        Metric("Shared files", "detail", "Files changed by two or more workers that were live at the same time."),
    ]
    failure_category: Annotated[
        Measured[FailureCategory],
        Metric(
            "Category",
            "text",
            "How the run came out. The first that fits: `passed`; `recording_error` (nothing could be read); "
            "`agent_runtime` (failed, cancelled, timed out or unfinished); `no_patch` (nothing was delivered); "
            "`judge_parse` (the verdict is unreadable); `judge_infra` (the judge failed or gave null); `not_judged`; "
            "`rubric_miss` (judged, and not resolved). A benchmark runner's attempt is `not_judged` unless its score "
            "is 0 or 1, however it ended.",
        ),
    ]
    failure_reason: Annotated[
        Measured[str | None], Metric("Reason", "text", "The error, note or rationale behind `failureCategory`.")
    ]
    story: Annotated[list[str], Metric("Story", "detail", "The run in at most twelve sentences, in time order.")]
    tools: Annotated[
        Measured[list[ToolUsage]],
        Metric(
            "Tools",
            "detail",
            "Calls, errors and time of the 100 most called tools, including those that start workers.",
        ),
        WRITTEN_DIRECTLY,
    ] = _NOT_IN_REPORT
    avoidable_usd: Annotated[
        Measured[float],
        Metric(
            "Avoidable",
            "usd",
            "The cost of stuck loops, of rejected replies, and of input that should have come from the cache.",
        ),
    ] = _NOT_IN_REPORT
    avoidable_by_cause: Annotated[
        Measured[dict[AvoidableCause, Measured[float]]],
        Metric(
            "Avoidable by cause",
            "detail",
            "`avoidableUsd` split into `stuck-loop`, `rejected-replies` and `cache-miss`. A call counts for the first.",
        ),
    ] = _NOT_IN_REPORT

    @property
    def tool_errors(self) -> Measured[int]:
        tools = self.tools
        if isinstance(tools, Unavailable):
            return tools
        errors = [tool.errors for tool in tools]
        # An empty list has no count to carry a reason, but the avoidable spend rests on the same steps.
        reasons = reasons_of(*errors) if tools else reasons_of(self.avoidable_usd)
        unlisted = ["only the most called tools are listed"] * (len(tools) >= limits.TOOLS_LISTED)
        return floored(int(sum(map(known_part, errors))), [*reasons, *unlisted])
