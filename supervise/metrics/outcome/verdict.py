"""Whether the run worked, and if not, why."""

from supervise.base.measured import Measured, Unavailable, broken, derive, is_broken, not_applicable, or_none
from supervise.documents.blocks import FailureCategory, Outcome
from supervise.documents.rows import PatchStats
from supervise.metrics.outcome.causes import failure_cause
from supervise.parse.patch import is_test_file, read_patch
from supervise.record.run_files import Judge, error_text
from supervise.record.tree import Tree

_NOT_GRADED = not_applicable("a session has no judge")
_GARBLED_SCORE = broken("the judge's `score` is not a number")


def measure_outcome(tree: Tree) -> Outcome:
    bundle, account, judge = tree.bundle, tree.account, tree.account.judge
    patch = derive(bundle.patch, lambda data: patch_stats(data, bundle.patch_ref or "the patch"))
    category = failure(tree, patch)[0]
    cause, error = (category, None) if isinstance(category, Unavailable) else failure_cause(tree, category, patch)
    return Outcome(
        sup_status=account.status,
        sup_verdict=account.verdict,
        delivered=account.delivered,
        judge_resolved=derive(judge, lambda judge: judge.resolved),
        judge_score=derive(judge, lambda judge: _GARBLED_SCORE if judge.has_garbled_score else judge.score),
        judge_passed=derive(judge, lambda judge: judge.passed),
        judge_total=derive(judge, lambda judge: judge.total),
        judge_source=account.judge_source,
        verify_pass=account.verify_pass,
        verify_rc=account.verify_rc,
        patch=patch,
        failure_cause=cause,
        failure_error=error,
    )


def failure(tree: Tree, patch: Measured[PatchStats]) -> tuple[Measured[FailureCategory], Measured[str | None]]:
    """The category, and the error, note or rationale that goes with it."""
    if not tree.traits.is_graded:
        return _NOT_GRADED, _NOT_GRADED
    account = tree.account
    judge = or_none(account.judge) or Judge()
    said = error_text(judge.error) or judge.note or judge.rationale
    # An attempt that hit a limit has completed, and its state says which.
    stopped = error_text(account.state.error) if tree.traits.needs_score else None
    if judge.resolved:
        return "passed", None
    if account.is_empty and isinstance(tree.journal, Unavailable):
        return "recording_error", tree.journal.unavailable
    if account.is_pending:
        return "not_judged", "the run has not ended"
    if tree.traits.needs_score and judge.resolved is None:
        said = said if judge.score is None else f"its score, {judge.score:g}, is neither a pass nor a fail"
        return "judge_infra" if judge.error else "not_judged", "; ".join(filter(None, (said, stopped))) or None
    if account.fault:
        return "agent_runtime", account.fault
    if account.delivered is False:
        return "no_patch", said or "the supervisor delivered nothing"
    if judge.found_no_patch or (not isinstance(patch, Unavailable) and not patch.files):
        return "no_patch", said or "the patch is empty"
    if isinstance(account.judge, Unavailable):
        if is_broken(account.judge):
            return "judge_parse", account.judge.unavailable
        return "not_judged", account.end_reason
    if judge.error or judge.resolved is None:
        return "judge_infra", said or "the judge gave no verdict"
    tests = f"{judge.passed} of {judge.total} tests passed" if judge.passed is not None and judge.total else None
    if tests and judge.failed_tests:
        return "rubric_miss", "; ".join(filter(None, (stopped, tests, f"failed: {', '.join(judge.failed_tests)}")))
    return "rubric_miss", said or tests or stopped


def patch_stats(data: bytes, name: str) -> Measured[PatchStats]:
    changes = read_patch(data, name)
    if isinstance(changes, Unavailable):
        return changes
    paths = {change.path for change in changes}
    return PatchStats(
        files=len(paths),
        lines_added=sum(change.added for change in changes),
        lines_removed=sum(change.removed for change in changes),
        test_files_touched=sorted(filter(is_test_file, paths)),
    )
