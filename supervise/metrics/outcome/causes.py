"""Why a run failed or has no grade, from what its runner and its judge recorded. Nothing here is a guess."""

from supervise.base.failures import Ending, FailureCause, ending_of, error_name
from supervise.base.measured import Measured, Unavailable, is_broken, or_none
from supervise.base.text import one_line, shorten
from supervise.documents.blocks import FailureCategory
from supervise.documents.rows import PatchStats
from supervise.record.run_files import Failure, Judge, error_text
from supervise.record.tree import Tree

_ERROR_CHARACTERS = 80


def failure_cause(
    tree: Tree, category: FailureCategory, patch: Measured[PatchStats]
) -> tuple[FailureCause | None, str | None]:
    """The first cause that fits, and the error that was recorded with it."""
    account = tree.account
    judge = or_none(account.judge) or Judge()
    has_only_reward = category == "not_judged" and judge.score is not None
    if category == "passed" or has_only_reward:
        return None, None
    if category == "recording_error" or account.is_pending:
        return "not_graded", None
    if ending := _ending(tree):
        return ending
    if judge.error or judge.has_failed or category == "judge_infra":
        return "grader_error", _short(error_text(judge.error) or judge.note)
    is_empty = not isinstance(patch, Unavailable) and not patch.files
    if category == "no_patch" or judge.found_no_patch or is_empty:
        return "no_patch", None
    if judge.is_unreadable or is_broken(account.judge):
        return "unexplained", None
    return "not_graded" if judge.resolved is None else _by_tests(judge), None


def _ending(tree: Tree) -> tuple[Ending, str | None] | None:
    account = tree.account
    error = account.state.error
    # An attempt that hit a limit has completed, and its state says which.
    text = account.fault or (error_text(error) if tree.traits.needs_score else None)
    if not text:
        return None
    own_name = error.name if isinstance(error, Failure) else None
    name = account.state.error_name or error_name(text) or error_name(own_name or "")
    if account.timed_out:
        return "timeout", name
    # A bare `Error` tells less than its message.
    return ending_of(name), _short(text) if name in (None, "Error", "Exception") else name


def _by_tests(judge: Judge) -> FailureCause:
    if judge.patch_applied is False:
        return "patch_not_applied"
    if judge.unfixed:
        return "some_fixed" if judge.fixed else "none_fixed"
    if judge.broken:
        return "broke_others"
    has_counts = judge.passed is not None and judge.total is not None and judge.passed < judge.total
    return "tests_failed" if has_counts else "unexplained"


def _short(error: str | None) -> str | None:
    return shorten(one_line(error), _ERROR_CHARACTERS) if error else None
