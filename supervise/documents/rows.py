"""The small records inside a report. In these, null stands for "not recorded"."""

from typing import Annotated, Literal, TypeAlias

from supervise.base.findings import Severity
from supervise.base.measured import Measured
from supervise.documents.base import Document, Metric

AvoidableCause: TypeAlias = Literal["stuck-loop", "rejected-replies", "cache-miss"]


class WorkerRow(Document):
    """One worker. Its spend is its own, without that of any workers it started."""

    worker: Annotated[str, Metric("Worker", "text", "The worker's name: that of its log file, else its label.")]
    worker_id: Annotated[str | None, Metric("Id", "text", "The worker's id; null for a log that matches no worker.")]
    parent_id: Annotated[str | None, Metric("Parent", "text", "The id of the agent that started the worker.")]
    label: Annotated[str | None, Metric("Label", "text", "The name that the worker's parent gave it.")]
    status: Annotated[
        str | None, Metric("Status", "text", "`done`, `down` (failed) or `cancelled`; null with no recorded end.")
    ]
    passed: Annotated[bool | None, Metric("Passed", "flag", "Whether the work passed the run's own check.")]
    model: Annotated[str | None, Metric("Model", "text", "The worker's model; the first, if several.")]
    spawned_at: Annotated[str | None, Metric("Started", "text", "When the worker started, in UTC.")]
    ended_at: Annotated[str | None, Metric("Ended", "text", "When the worker last ended, in UTC.")]
    wall_ms: Annotated[
        int | None,
        Metric("Wall time", "ms", "From start to finish in the worker's log, else the time that it was live."),
    ]
    tokens_in: Annotated[int | None, Metric("Tokens in", "tokens", "Input tokens, including cached ones.")]
    tokens_out: Annotated[int | None, Metric("Tokens out", "tokens", "Output tokens, including reasoning.")]
    usd: Annotated[float | None, Metric("Recorded cost", "usd", "Dollars that the run recorded for the worker.")]
    all_in_usd: Annotated[float | None, Metric("All-in cost", "usd", "Recorded dollars, plus estimates for the rest.")]
    estimated_usd: Annotated[
        float | None, Metric("Estimated part", "usd", "The part of `allInUsd` that is an estimate.")
    ]
    partial: Annotated[bool, Metric("Partial", "flag", "Whether the worker's tokens or dollars are only floors.")]
    patch_bytes: Annotated[int | None, Metric("Patch size", "bytes", "The size of the worker's patch.")]
    tool_calls: Annotated[int | None, Metric("Tool calls", "count", "The worker's calls to tools.")]
    tool_errors: Annotated[int | None, Metric("Tool errors", "count", "Tool calls that failed or exited non-zero.")]
    files_changed: Annotated[
        list[str] | None,
        Metric("Files changed", "text", "Paths in the worker's patch, else those that its edit tools wrote."),
    ]
    task: Annotated[str | None, Metric("Asked", "text", "The first 300 characters of the worker's task.")]
    result: Annotated[str | None, Metric("Came back", "text", "The first 300 characters of the worker's answer.")]
    error: Annotated[str | None, Metric("Error", "text", "The worker's error; of a long one, both ends.")]
    agent_type: Annotated[
        str | None, Metric("Agent type", "text", "The kind of agent that the worker's parent chose.")
    ] = None
    calls: Annotated[int | None, Metric("Model calls", "count", "The worker's calls to a model.")] = None
    peak_context: Annotated[
        int | None, Metric("Peak context", "tokens", "The most input tokens in one model call.")
    ] = None
    stuck: Annotated[
        bool | None,
        Metric(
            "Stuck",
            "flag",
            "Whether the worker ended while retrying a failing tool call, or such retries took most of its cost.",
        ),
    ] = None
    status_unknown: Annotated[
        bool, Metric("Status unknown", "flag", "Whether the worker may have ended although `status` is null.")
    ] = False
    only_tokens_partial: Annotated[
        bool, Metric("Only tokens partial", "detail", "Whether `allInUsd` is whole although `partial` is true.")
    ] = False

    @property
    def cost_is_floor(self) -> bool:
        return self.partial and not self.only_tokens_partial


class LiveAgent(Document):
    """An agent that has not ended. Times are in UTC."""

    node_id: str
    # Null for the supervisor.
    parent_id: str | None
    label: str
    # The tool call that has no result yet.
    tool: str | None
    target: str | None
    tool_since: str | None
    # The last sign of life from it, or from a worker below it.
    last_seen_at: str | None
    waits_for: Literal["person", "workers"] | None
    # The input of its last model call.
    context_tokens: int | None
    all_in_usd: Measured[float]
    estimated_usd: float


class ModelSpend(Document):
    model: str | None
    calls: Measured[int]
    tokens_in: Measured[int]
    tokens_out: Measured[int]
    cache_read: Measured[int]
    cache_write: Measured[int]
    all_in_usd: Measured[float]


class AgentTypeSpend(Document):
    agent_type: str | None
    agents: Measured[int]
    tokens_in: Measured[int]
    tokens_out: Measured[int]
    all_in_usd: Measured[float]


class ToolUsage(Document):
    # Null for failed results whose calls are missing.
    name: str | None
    calls: Measured[int]
    errors: Measured[int]
    total_ms: Measured[int]


class WorkerSteers(Document):
    worker: str
    queued: int
    delivered: int


class Distribution(Document):
    n: int
    min: int
    p50: int
    p90: int
    max: int
    sum: int


class PatchStats(Document):
    files: int
    lines_added: int
    lines_removed: int
    test_files_touched: list[str]


class PriceUsed(Document):
    """Dollars per million tokens, for calls with more than `aboveTokens` of input."""

    model: str
    source: str
    above_tokens: int
    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float
    # Dollars per thousand searches.
    search: float | None = None
    # Null for the standard tier, and for any region.
    tier: str | None = None
    region: str | None = None
    # Dollars per thousand calls.
    request: float = 0.0
    # The rates that are not known, such as `cacheRead`. Each holds the least that such tokens can cost.
    unknown: list[str] = []


class SharedFile(Document):
    path: str
    workers: list[str]


class Finding(Document):
    code: str
    severity: Severity
    message: str
    node_id: str | None
    where: str | None
    # The index of the step of that node which it is about.
    step: int | None = None


class SteerMark(Document):
    worker_id: str
    at_ms: int
    delivered: bool | None
    message: str | None


class Timeline(Document):
    """Milliseconds from the start of the run. A live period's end is null if none was recorded."""

    span_ms: int
    live: dict[str, list[tuple[int, int | None]]]
    away: list[tuple[int, int]]
    steers: list[SteerMark]
