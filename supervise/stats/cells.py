"""A report cut down to what a round needs of it."""

from supervise.base.findings import KINDS
from supervise.base.measured import Measured, Reason, Unavailable, floored, known_part, missing, or_none, reasons_of
from supervise.base.money import why_unrecorded
from supervise.documents.report import Report
from supervise.documents.rollup import SUSPECT_FINDINGS, Cell


def reward_of(report: Report) -> float | None:
    """The judge's score. The verdict stands in only where the judge gave none, never for one that is unreadable."""
    score, resolved = report.outcome.judge_score, or_none(report.outcome.judge_resolved)
    return float(resolved) if score is None and resolved is not None else or_none(score)


def _unchecked(report: Report) -> list[str]:
    """A report that does not say has ruled out none."""
    if isinstance(report.unchecked_findings, Unavailable):
        return sorted(KINDS.keys() - {finding.code for finding in report.findings})
    return report.unchecked_findings


def _is_suspect(report: Report, unchecked: list[str]) -> Measured[bool]:
    if any(finding.code in SUSPECT_FINDINGS for finding in report.findings):
        return True
    is_unchecked = any(code in unchecked for code in SUSPECT_FINDINGS)
    return missing("the run recorded too little of its steps") if is_unchecked else False


def cell_of(report: Report) -> Cell:
    orchestration, economics, outcome = report.orchestration, report.economics, report.outcome
    brain, workers, diagnosis = economics.brain, economics.workers, report.diagnosis
    counts = (brain.tokens_in, brain.tokens_out, workers.tokens_in, workers.tokens_out)
    unfinished = reasons_of(economics.all_in_usd) if outcome.sup_status == "running" else []
    why_more_tokens: list[Reason] = [*(reasons_of(*counts) or unfinished), *why_unrecorded(economics.unrecorded_calls)]
    tokens = sum(map(known_part, counts))
    if why_more_tokens:
        # A model's tokens may be those of no known agent.
        models = or_none(economics.by_model) or []
        tokens = max(tokens, sum(known_part(one.tokens_in) + known_part(one.tokens_out) for one in models))
    unchecked = _unchecked(report)
    return Cell(
        instance_id=report.instance_id,
        arm=report.arm,
        rep=report.rep,
        tag=report.tag,
        run_ref=report.run_ref,
        resolved=outcome.judge_resolved,
        reward=reward_of(report),
        failure_category=or_none(diagnosis.failure_category),
        failure_cause=None if isinstance(outcome.failure_cause, Unavailable) else outcome.failure_cause,
        failure_error=outcome.failure_error,
        findings=list({finding.code: None for finding in report.findings}),
        workers=orchestration.workers_spawned,
        steers=orchestration.steers,
        waves=orchestration.waves,
        max_concurrency=orchestration.max_concurrency,
        utilization=orchestration.worker_utilization,
        idle_pct=orchestration.idle_pct,
        accepted=report.decision.accepted,
        wall_ms=orchestration.supervisor_wall_ms,
        tokens=floored(int(tokens), why_more_tokens),
        usd=economics.total_usd,
        usd_is_brain_only=economics.is_brain_only,
        all_in_usd=economics.all_in_usd,
        estimated_usd=float(known_part(economics.estimated_usd)),
        wasted_usd=diagnosis.wasted_usd,
        critical_path_ms=diagnosis.critical_path_ms,
        supervisor_id=or_none(report.supervisor_id),
        harness=report.harness,
        models=report.models,
        title=report.title,
        cwd=report.cwd,
        started_at=report.started_at,
        ended_at=report.ended_at,
        sup_status=or_none(outcome.sup_status),
        tool_errors=diagnosis.tool_errors,
        avoidable_usd=diagnosis.avoidable_usd,
        live=report.live,
        unrecorded_calls=economics.unrecorded_calls,
        unpriced_models=economics.unpriced_models,
        usd_by_day=economics.usd_by_day,
        usd_by_cause=economics.usd_by_cause,
        unchecked_findings=unchecked,
        suspect=_is_suspect(report, unchecked),
    )
