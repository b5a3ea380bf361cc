"""The findings that a run recorded too little to rule out."""

from supervise.base.measured import Measured, Unavailable, missing
from supervise.documents.report import Report


def unchecked_findings(report: Report, tool_errors: Measured[int]) -> list[str]:
    """Each rests on the same records as a figure, and is ruled out only where that is exact.

    A finding that is not listed is about the records themselves, so any run can tell.
    """
    orchestration, diagnosis, outcome = report.orchestration, report.diagnosis, report.outcome
    evidence: dict[str, object] = {
        "brain-truncated": report.economics.brain_truncations,
        "cache-miss": diagnosis.avoidable_usd,
        "check-bypassed": diagnosis.commands_read,
        "duplicate-work": diagnosis.shared_files,
        "false-accept": outcome.verify_pass,
        "large-result": diagnosis.avoidable_usd,
        "never-settled": orchestration.workers_settled,
        "no-delegation": orchestration.workers_spawned,
        "patch-mismatch": outcome.patch,
        "rejected-replies": diagnosis.avoidable_usd,
        "repeated-error": diagnosis.commands_read,
        "retry-loop": report.decision.settled_by_status,
        "steer-undelivered": orchestration.steers_delivered,
        "straggler": orchestration.waves,
        "stray-files": outcome.patch,
        "stuck-loop": tool_errors,
        "tests-touched": outcome.patch,
        "tests-weakened": outcome.patch,
        "unbacked-claim": diagnosis.commands_read,
        "worker-error": report.decision.settled_by_status,
        "worktree-leak": diagnosis.shared_files,
    }
    if not report.checked_for_cheating:
        evidence |= dict.fromkeys(("answer-lookup", "grader-tampered"), missing("its steps were not checked"))
    raised = {finding.code for finding in report.findings}
    return [code for code, figure in evidence.items() if isinstance(figure, Unavailable) and code not in raised]
