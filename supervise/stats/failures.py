"""An arm's failed and ungraded attempts, counted by cause and by recorded error."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from supervise.base.failures import FailureCause
from supervise.documents.comparison import ErrorCount, FailureCount

EXAMPLES = 3
_ERRORS_LISTED = 10


class Failures(NamedTuple):
    """Attempts with one cause and one error."""

    cause: FailureCause
    error: str | None
    runs: int
    # At least the first few of their instances, in sorted order.
    instances: list[str]


def failure_counts(failures: Iterable[Failures]) -> list[FailureCount]:
    by_cause: dict[FailureCause, list[Failures]] = defaultdict(list)
    for group in failures:
        by_cause[group.cause].append(group)
    counts = [
        FailureCount(cause=cause, runs=_runs(groups), examples=_examples(groups), errors=_errors(groups))
        for cause, groups in by_cause.items()
    ]
    return sorted(counts, key=lambda count: (-count.runs, count.cause))


def _errors(failures: list[Failures]) -> list[ErrorCount]:
    by_error: dict[str, list[Failures]] = defaultdict(list)
    for group in failures:
        if group.error:
            by_error[group.error].append(group)
    counts = [ErrorCount(error=error, runs=_runs(same), examples=_examples(same)) for error, same in by_error.items()]
    return sorted(counts, key=lambda count: (-count.runs, count.error))[:_ERRORS_LISTED]


def _runs(failures: list[Failures]) -> int:
    return sum(group.runs for group in failures)


def _examples(failures: list[Failures]) -> list[str]:
    return sorted({instance for group in failures for instance in group.instances})[:EXAMPLES]
