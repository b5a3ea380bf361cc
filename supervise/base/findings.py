"""Every finding, declared once: how serious it is, when it is raised, and what to try."""

from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct

Severity: TypeAlias = Literal["error", "warning", "info"]


class Note(Struct, frozen=True, rename="camel"):
    """A finding before it is ranked and given its advice."""

    code: str
    message: str
    node_id: str | None = None
    where: str | None = None
    # The index of the step of that node which it is about.
    step: int | None = None


class Kind(NamedTuple):
    severity: Severity
    when: str
    advice: str = ""
    is_gap: bool = False


KINDS = {
    "unreadable-run": Kind("error", "A run of a round could not be read at all."),
    "missing-attempt": Kind("error", "A finished job lacks an attempt that it planned."),
    "damaged-lines": Kind("error", "A file has unreadable lines, other than its last.", is_gap=True),
    "parent-cycle": Kind("error", "Workers are each other's ancestors. They count as the supervisor's own."),
    "brain-truncated": Kind(
        "error",
        "The supervisor's replies were cut off at the output limit.",
        "Raise the supervisor's output token limit.",
    ),
    "false-accept": Kind(
        "error",
        "The run's own check of its work passed, but the judge found the task unresolved.",
        "Make the verify step reproduce the reported fault.",
    ),
    "worktree-leak": Kind(
        "error",
        "A worker's edit tool wrote outside its own directory.",
        "Give workers relative paths, or sandbox their writes.",
    ),
    "answer-lookup": Kind(
        "warning",
        "A benchmark attempt wrote a line that it first saw beyond its checkout, or a Harbor trial read `/solution/`.",
        "Keep later commits, GitHub and the solution out of the agent's reach.",
    ),
    "grader-tampered": Kind(
        "warning",
        "A Harbor trial wrote under `/logs/verifier/` or `/tests/`.",
        "Grade it again in a clean container.",
    ),
    "stuck-loop": Kind(
        "warning",
        "An agent's tool call failed three times or more, with no success, edit or command that may write in between.",
        "Fix what the error names, or tell the agent to stop and report after two failures.",
    ),
    "repeated-error": Kind(
        "warning",
        "Four of an agent's 15 consecutive tool calls failed with the same error, digits aside, outside a stuck loop.",
        "Fix what the error names, or say in the prompt how to avoid it.",
    ),
    "cache-miss": Kind(
        "warning",
        "An agent lost its cache in a wait of 5 to 60 minutes, and misses cost 5% of the run or more.",
        "A cache lasts five minutes, so shorten such waits where you can.",
    ),
    "rejected-replies": Kind(
        "warning",
        "The harness rejected three or more replies for their form, which cost 5% of the run or more.",
        "Make the prompt clearer on the form, or use tool calls.",
    ),
    "stray-files": Kind(
        "warning",
        "The patch adds backups, build output or scratch scripts, going by their names.",
        "Have the agent delete such files before it finishes.",
    ),
    "secret-seen": Kind(
        "warning",
        "The run's text holds what looks like a key, token or password. It is masked here.",
        "The run's own files still hold it, so replace it if it is real.",
    ),
    "unfinished": Kind("warning", "The run is still live, or was killed.", "Report it again once it has ended."),
    "ungraded": Kind("warning", "A benchmark runner's attempt has no valid score.", "Score it or run it again."),
    "never-settled": Kind("warning", "A worker has no recorded end. It counts as live to the end of the run."),
    "worker-error": Kind("warning", "A worker failed, or logged an error."),
    "spend-mismatch": Kind("warning", "The total that the run gave is more than 1% off the sum of its records."),
    "misspelt-kind": Kind("warning", "A journal row with spend has an unknown `kind`, so the sums are floors."),
    "missing-parent": Kind("warning", "A worker's parent is not recorded. It counts as the supervisor's own."),
    "orphan-close": Kind("warning", "A worker's end is recorded but not its start, so sums and counts are floors."),
    "orphan-log": Kind("warning", "A worker's files match no worker in the journal."),
    "patch-mismatch": Kind("warning", "A patch is empty although the run says that there was one."),
    "short-log": Kind("warning", "A worker ended as `done`, but its log stops before the `finished` row."),
    "clock-skew": Kind("warning", "A worker's end is dated before its start. It counts as taking no time."),
    "no-delegation": Kind(
        "warning", "The supervisor started no worker.", "Check that the supervisor has its spawn tool and a budget."
    ),
    "steer-undelivered": Kind(
        "warning",
        "A steer (a message to a busy worker) never reached the worker.",
        "Steer sooner, or have workers read their inbox more often.",
    ),
    "straggler": Kind(
        "warning",
        "Of three or more workers started together, one took over three times their median time.",
        "Split its task, or give it a deadline.",
    ),
    "retry-loop": Kind(
        "warning",
        "An agent started three or more workers with one label, each after the last had failed or been rejected.",
        "Pass the failure on to the next try, or change the task.",
    ),
    "duplicate-work": Kind(
        "warning",
        "Workers that were live at the same time changed the same file.",
        "Give each file one owner, or run these workers in turn.",
    ),
    "unbacked-claim": Kind(
        "info",
        "A turn's last words say that tests pass and mention no failure, but no test command of the agent or its "
        "workers succeeded after their last edit of code.",
        "Run the tests yourself.",
    ),
    "check-bypassed": Kind(
        "info",
        "`git commit` or `git push` failed, then ran with `--no-verify`, `SKIP=` or `core.hooksPath`.",
        "Run the hooks on that commit.",
    ),
    "large-result": Kind(
        "info",
        "Tool results added 20,000 tokens or more to the supervisor's context between two calls.",
        "Ask for less, such as a range of lines.",
    ),
    "tests-weakened": Kind(
        "info",
        "The patch leaves existing test files with fewer assertions or tests, or adds more skips than tests.",
        "Check that the task called for it.",
    ),
    "tests-touched": Kind("info", "The delivered patch changes test files. Only JSON and filters have it."),
    "torn-line": Kind("info", "A file's last line is cut off, and is skipped."),
    "usage-only": Kind("warning", "An Inspect sample has only totals, so its spend may include a grader's."),
    "unknown-lines": Kind("info", "A transcript has line types that this version does not know.", is_gap=True),
    "duplicate-spawn": Kind("info", "One agent's start is recorded twice. It counts once."),
    "duplicate-close": Kind("info", "A worker ended twice, with no new work in between. The first end counts."),
    "duplicate-row": Kind("info", "A journal row with a time repeats an earlier one exactly. It counts once."),
    "several-supervisors": Kind(
        "info", "There are several supervisors; the last to start is reported.", "Choose one with --supervisor."
    ),
}
_RANKS = {code: rank for rank, code in enumerate(KINDS)}


def is_shown(code: str) -> bool:
    """Most good patches change tests, so that is worth filtering by and not worth reading."""
    return code != "tests-touched"


def rank_of(code: str) -> int:
    """0 for the most serious."""
    return _RANKS.get(code, len(_RANKS))
