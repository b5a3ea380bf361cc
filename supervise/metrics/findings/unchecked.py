"""The findings that a run recorded too little to rule out."""

from supervise.base.measured import Unavailable, missing
from supervise.documents.blocks import Decision, Diagnosis, Economics, Orchestration, Outcome
from supervise.metrics.facts import Facts
from supervise.metrics.findings.cheating import is_checked_for_cheating
from supervise.metrics.steps.commands_read import commands_read


def unchecked_findings(
    facts: Facts,
    orchestration: Orchestration,
    decision: Decision,
    economics: Economics,
    outcome: Outcome,
    diagnosis: Diagnosis,
    raised: set[str],
) -> list[str]:
    """Each rests on the same records as a figure, and is ruled out only where that is exact.

    A finding that is not listed is about the records themselves, so any run can tell.
    """
    commands = commands_read(facts)
    evidence: dict[str, object] = {
        "brain-truncated": economics.brain_truncations,
        "cache-miss": diagnosis.avoidable_usd,
        "check-bypassed": commands,
        "duplicate-work": diagnosis.shared_files,
        "false-accept": outcome.verify_pass,
        "large-result": diagnosis.avoidable_usd,
        "never-settled": orchestration.workers_settled,
        "no-delegation": orchestration.workers_spawned,
        "patch-mismatch": outcome.patch,
        "rejected-replies": diagnosis.avoidable_usd,
        "repeated-error": commands,
        "retry-loop": decision.settled_by_status,
        "steer-undelivered": orchestration.steers_delivered,
        "straggler": orchestration.waves,
        "stray-files": outcome.patch,
        "stuck-loop": diagnosis.tool_errors,
        "tests-touched": outcome.patch,
        "tests-weakened": outcome.patch,
        "unbacked-claim": commands,
        "worker-error": decision.settled_by_status,
        "worktree-leak": diagnosis.shared_files,
    }
    if not is_checked_for_cheating(facts.tree):
        evidence |= dict.fromkeys(("answer-lookup", "grader-tampered"), missing("its steps were not checked"))
    return [code for code, figure in evidence.items() if isinstance(figure, Unavailable) and code not in raised]
