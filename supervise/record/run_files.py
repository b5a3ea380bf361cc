"""The small JSON files around a journal: state, result, verdict, and Runtime's terminal files."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field

from supervise.record.journal import Amount, Event, Row, Score, Spend, TokenCount
from supervise.record.journal import Closing as Closing
from supervise.record.journal import WorkerCounts as WorkerCounts

ExitCode = Annotated[int, Meta(ge=-(2**32), le=2**32)]


class Failure(Row):
    name: str | None = None
    message: str | None = None


def error_text(error: Failure | str | None) -> str | None:
    return error.message or error.name if isinstance(error, Failure) else error


class State(Row):
    id: str | None = None
    status: str | None = None
    verdict: str | None = None
    task: str | None = None
    title: str | None = None
    workspace_dir: str | None = None
    started_at: str | float | None = None
    completed_at: str | float | None = None
    driver_model: str | None = None
    worker_model: str | None = None
    error: Failure | str | None = None
    result: Closing | None = None
    worker_counts: WorkerCounts | None = None
    # What `error` calls itself, which stays when the text is left out.
    error_name: str | None = None


def state_in(summary: Event) -> State:
    return State(
        id=summary.id,
        status=summary.status,
        title=summary.title,
        workspace_dir=summary.cwd,
        started_at=summary.at,
        completed_at=summary.until,
        error=summary.error,
        error_name=summary.error_name,
        result=summary.total,
        worker_counts=summary.worker_counts,
    )


class WorkerTotal(Row):
    """The runner's own sum of the workers' uncached tokens."""

    tokens_in: TokenCount | None = field(default=None, name="workerTokIn")
    tokens_out: TokenCount | None = field(default=None, name="workerTokOut")


class LoopsResult(Struct, gc=False):
    iid: str | None = None
    arm: str | None = None
    model: str | None = None
    workers: TokenCount | None = None
    settled: TokenCount | None = None
    wall_s: Amount | None = None
    driver_rc: ExitCode | None = None
    oc_rc: ExitCode | None = None
    verify_rc: ExitCode | None = None
    verify_pass: bool | None = None
    sup_status: str | None = None
    sup_verdict: str | None = None
    delivered: bool | None = None
    patch_path: str | None = field(default=None, name="patchPath")
    recovered_spend: WorkerTotal | None = field(default=None, name="recoveredSpend")


class Realness(Row):
    gated: bool | None = None


class Judge(Row):
    resolved: Any = None
    score: Score | None = None
    passed: TokenCount | None = None
    total: TokenCount | None = None
    note: str | None = None
    error: Failure | str | None = None
    rationale: str | None = None
    realness: Realness | None = None
    has_garbled_score: bool = False
    # Why there is no verdict: the grader ran and gave no valid score, or its file cannot be read.
    has_failed: bool = False
    is_unreadable: bool = False
    patch_applied: bool | None = None
    # Of the tests that the patch should fix, and of those that passed before it.
    fixed: TokenCount | None = None
    unfixed: TokenCount | None = None
    broken: TokenCount | None = None
    # The first few.
    failed_tests: list[str] | None = None

    def mark_garbled(self, names: set[str]) -> None:
        self.has_garbled_score = "score" in names

    @property
    def found_no_patch(self) -> bool:
        return self.note == "empty-patch"

    @property
    def is_gated(self) -> bool:
        return bool(self.realness and self.realness.gated)


class RuntimeNode(Row):
    id: str | None = None
    status: str | None = None


class RuntimeTree(Row):
    root: str | None = None
    nodes: list[RuntimeNode] | None = None


class SpendGap(Row):
    kind: str | None = None


class RuntimeEnd(Row):
    """result.json or failure.json."""

    kind: str | None = None
    reason: str | None = None
    error: Failure | str | None = None
    tree: RuntimeTree | None = None
    spent_total: Spend | None = None
    spend_gaps: list[SpendGap] | None = None
