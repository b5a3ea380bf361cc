"""What a run says of itself in state.json or its journal's summary, and in result.json, failure.json and driver.log."""

from supervise.base.lines import read_document
from supervise.base.measured import (
    Measured,
    Unavailable,
    broken,
    derive,
    is_broken,
    is_gap,
    is_not_applicable,
    missing,
    not_applicable,
    or_none,
)
from supervise.base.text import shorten
from supervise.parse.loops.judge import read_judge
from supervise.record.bundle import Bundle
from supervise.record.run_files import LoopsResult, RuntimeEnd, State, error_text, state_in
from supervise.record.tree import NO_SUPERVISOR, Account, Journal, Traits

_ROOT_STATUSES: dict[str | None, str] = {"done": "completed", "down": "failed", "cancelled": "cancelled"}
_RUNTIME_FAULTS = ("driver-failed", "deadline", "aborted", "cancelled")
_DRIVER_DEADLINE = 3
_ENDED = ("done", "down", "failed", "cancelled")


class _Documents:
    """Each file as it was read, and as an empty document where it could not be."""

    def __init__(self, bundle: Bundle, journal: Journal | None) -> None:
        self.state_file = read_document(bundle.state, "state.json", State)
        self.state_name = "state.json"
        if journal and journal.summary and is_not_applicable(self.state_file):
            self.state_name = "the run's own summary"
            self.state_file = state_in(journal.summary)
        self.result_file = read_document(bundle.result, "result.json", LoopsResult)
        self.runtime_file = read_document(bundle.runtime_result, "result.json", RuntimeEnd)
        tree = (or_none(self.runtime_file) or RuntimeEnd()).tree
        if journal and tree and tree.root and tree.root not in (journal.root.id, journal.root.spawn.root):
            self.runtime_file = broken(f"result.json is about another run, {shorten(tree.root, 60)}")
        self.crash = or_none(read_document(bundle.runtime_failure, "failure.json", RuntimeEnd))
        self.state = or_none(self.state_file) or State()
        self.result = or_none(self.result_file) or LoopsResult()
        self.runtime = or_none(self.runtime_file) or RuntimeEnd()

    def own_word(self, journal: Journal | None, traits: Traits) -> tuple[Measured[str], Measured[str], Measured[bool]]:
        """The supervisor's status, its verdict, and whether it delivered."""
        state, result = self.state, self.result
        status = state.status or result.sup_status or self._implied_status(journal)
        delivered = state.result.delivered if state.result and state.result.delivered is not None else result.delivered
        return (
            status or self._unstated("status", None, traits),
            state.verdict or result.sup_verdict or self.runtime.kind or self._unstated("verdict", status, traits),
            self._unstated("result.delivered", status, traits) if delivered is None else delivered,
        )

    def _implied_status(self, journal: Journal | None) -> str | None:
        # A failure.json beside a result is left over from an earlier attempt.
        if self.runtime.kind:
            return "completed"
        if self.crash and not is_broken(self.runtime_file):
            return "failed"
        is_bare = isinstance(self.state_file, Unavailable) and not is_gap(self.state_file)
        return _ROOT_STATUSES.get(journal.root.status) if journal and is_bare else None

    def _unstated(self, key: str, status: str | None, traits: Traits) -> Unavailable:
        state, runtime = self.state_file, self.runtime_file
        if status and not traits.gives_verdicts:
            return not_applicable("a session has no verdict and delivers no patch")
        if traits.needs_score:
            return missing("the attempt records no end")
        if not isinstance(state, Unavailable):
            return missing(f"{self.state_name} has no {key}")
        if is_gap(state):
            return state
        if status:
            return not_applicable(f"this run's result has no {key}")
        return runtime if isinstance(runtime, Unavailable) and is_gap(runtime) else missing("the run records no end")

    def timed_out(self, log: bytes) -> bool:
        return self.result.driver_rc == _DRIVER_DEADLINE or b"deadline exceeded" in log

    def fault(self, status: str | None, *, timed_out: bool) -> str | None:
        if timed_out:
            return "the deadline was exceeded"
        if status == "running":
            return "the run never finished"
        if status and status != "completed":
            error = self.state.error or (self.crash.error if self.crash else None)
            return error_text(error) or f"its status is {status}"
        if self.runtime.reason in _RUNTIME_FAULTS:
            return error_text(self.runtime.error) or self.runtime.reason
        code = self.result.oc_rc or self.result.driver_rc
        return f"the agent exited with code {code}" if code and not status else None

    def lacks(self, key: str) -> Unavailable:
        return self.result_file if isinstance(self.result_file, Unavailable) else missing(f"result.json has no {key}")


def read_account(bundle: Bundle, traits: Traits, journal: Journal | None) -> Account:
    documents, log = _Documents(bundle, journal), bundle.driver_log
    result = documents.result
    instance = result.iid or bundle.instance_id
    judge = read_judge(bundle.judge, instance)
    status, verdict, delivered = documents.own_word(journal, traits) if traits.has_supervisor else (NO_SUPERVISOR,) * 3
    files = (documents.state_file, documents.result_file, documents.runtime_file, documents.crash, judge)
    runtime = documents.runtime
    nodes = runtime.tree.nodes if runtime.tree else None
    has_result = any(not isinstance(file, Unavailable) or is_broken(file) for file in (bundle.result, bundle.judge))
    timed_out = documents.timed_out(or_none(log) or b"")
    # For a worker that never settled, Runtime's total holds the budget and not what was spent.
    is_measured = all(gap.kind != "never-settled" for gap in runtime.spend_gaps or ())
    return Account(
        is_empty=not any(map(or_none, files)),
        state=documents.state,
        state_source=documents.state_name,
        instance_id=instance,
        arm=result.arm or bundle.arm,
        status=status,
        verdict=verdict,
        delivered=delivered,
        fault=documents.fault(or_none(status), timed_out=timed_out),
        timed_out=timed_out or runtime.reason == "deadline",
        end_reason=_end_reason(documents.runtime.reason, journal),
        has_ended=has_result or timed_out or or_none(status) not in (None, "running"),
        is_pending=status == "running" and not (has_result or timed_out),
        worker_count=result.workers,
        settled_count=result.settled,
        ended_nodes=[node.id for node in nodes or () if node.id and node.status in _ENDED],
        runtime_total=runtime.spent_total if is_measured else None,
        runner_finished=not isinstance(documents.result_file, Unavailable),
        runner_wall_ms=documents.lacks("wall_s") if result.wall_s is None else round(result.wall_s * 1000),
        worker_total=result.recovered_spend,
        worker_total_source="result.json recoveredSpend",
        steer_calls=derive(log, _steer_calls),
        verify_pass=documents.lacks("verify_pass") if result.verify_pass is None else result.verify_pass,
        verify_rc=documents.lacks("verify_rc") if result.verify_rc is None else result.verify_rc,
        judge=judge,
        judge_source=None if isinstance(judge, Unavailable) else bundle.judge_source or "judge.json",
    )


def _end_reason(reason: str | None, journal: Journal | None) -> str | None:
    # Older versions of Runtime give this reason whenever there is no winner.
    if reason == "all-children-down" and journal and (done := sum(node.status == "done" for node in journal.workers)):
        return f"{reason}, by its own account, though {done} finished"
    return reason


def _steer_calls(log: bytes) -> Measured[int]:
    if not log or log.isspace():
        return missing("driver.log is empty")
    # Lines after the last mention, often all but the first, need not be split.
    mentioning = log[: log.find(b"\n", log.rfind(b"supervisor_steer") + 1) + 1 or None]
    return sum(line.count(b"supervisor_steer") for line in mentioning.splitlines() if b"registered tools:" not in line)
