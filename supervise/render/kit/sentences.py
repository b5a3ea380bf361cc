"""The sentence that each rendering opens with."""

from typing import TYPE_CHECKING

from supervise.base.measured import Unavailable, known_part, or_none
from supervise.base.text import counted, duration, one_line, shorten
from supervise.documents.report import Report
from supervise.render.kit.values import figure, percent, points

if TYPE_CHECKING:
    from supervise.documents.comparison import Arm, Comparison
    from supervise.documents.rollup import Rollup

OUTCOMES = {
    "passed": "Resolved",
    "rubric_miss": "Not resolved",
    "no_patch": "No patch delivered",
    "agent_runtime": "Broke off",
    "not_judged": "Not judged",
    "judge_infra": "The judge failed",
    "judge_parse": "Verdict unreadable",
    "recording_error": "Nothing readable",
}
CAUSES = {
    "timeout": "Ran out of time",
    "limit": "Hit a limit",
    "model_error": "The model's API failed",
    "crash": "Crashed",
    "grader_error": "The grader failed",
    "no_patch": "No patch delivered",
    "patch_not_applied": "The patch did not apply",
    "none_fixed": "Fixed no target test",
    "some_fixed": "Fixed only some target tests",
    "broke_others": "Broke other tests",
    "tests_failed": "Tests failed",
    "not_graded": "Not graded",
    "unexplained": "Failed, with no cause on record",
}
BARE_CAUSES = ("not_graded", "unexplained")
_CAUSE_OF_CATEGORY = {"no_patch": "no_patch", "judge_infra": "grader_error", "judge_parse": "grader_error"}
_STATUSES = {
    "completed": "Completed",
    "failed": "Failed",
    "cancelled": "Interrupted",
    "running": "Still running, or killed",
}
_SENTENCES_OF_VERDICT = 4


def is_ungraded(report: Report) -> bool:
    return isinstance(report.diagnosis.failure_category, Unavailable)


def run_name(report: Report) -> str:
    """For where nothing else names the harness."""
    return _named(report, report.arm or report.harness)


def run_title(report: Report) -> str:
    return _named(report, report.arm)


def _named(report: Report, kind: str | None) -> str:
    folder = report.run_ref.rpartition("/")[2]
    name = report.instance_id or (report.title if is_ungraded(report) else or_none(report.supervisor_id)) or folder
    return shorten(one_line(name), 200) + (f" [{shorten(one_line(kind), 80)}]" if kind else "")


def cause_words(cause: str | None, category: str | None) -> str | None:
    """None where the cause says no more than the category does."""
    if cause is None or category is None or cause in (*BARE_CAUSES, _CAUSE_OF_CATEGORY.get(category)):
        return None
    return CAUSES[cause]


def cause_clause(report: Report) -> str | None:
    """For the middle of a sentence."""
    words = cause_words(or_none(report.outcome.failure_cause), or_none(report.diagnosis.failure_category))
    return words and words[0].lower() + words[1:]


def outcome_words(report: Report) -> str:
    return ": ".join(filter(None, (_category_words(report), cause_clause(report))))


def _category_words(report: Report) -> str:
    category, state = or_none(report.diagnosis.failure_category), or_none(report.outcome.sup_status)
    status = _STATUSES.get(state or "")
    if category is None:
        return status or "Outcome unknown"
    if category == "not_judged" and (score := or_none(report.outcome.judge_score)) is not None:
        return f"Scored {score:g}"
    if category == "not_judged" and status:
        verdict = or_none(report.outcome.sup_verdict)
        return f"{status}{f' ({shorten(one_line(verdict), 30)})' if verdict else ''}, not judged"
    return status if category == "agent_runtime" and status and state != "completed" else OUTCOMES[category]


def has_estimate(report: Report) -> bool:
    return known_part(report.economics.estimated_usd) > 0


def run_sentence(report: Report) -> str:
    orchestration, cost = report.orchestration, report.economics.all_in_usd
    wall, workers = orchestration.supervisor_wall_ms, orchestration.workers_spawned
    parts = [] if isinstance(wall, Unavailable) else [f"took {duration(wall)}"]
    if known_part(cost) or not isinstance(cost, Unavailable):
        parts.append(f"cost {figure(cost, 'usd', estimated=has_estimate(report)).replace('≥', 'at least')}")
    sentences = [outcome_words(report)]
    if parts:
        count = or_none(workers)
        with_workers = "" if count is None else f", with {counted(count, 'worker') if count else 'no workers'}"
        sentences.append(f"It {' and '.join(parts)}{with_workers}")
    if isinstance(cost, Unavailable) and not cost.at_least:
        sentences.append("Its cost is unknown")
    return ". ".join(sentences) + "."


def round_opening(rollup: "Rollup") -> list[str]:
    verdicts = verdict_sentences(rollup.arms, rollup.comparisons) if rollup.comparisons else []
    return [_round_sentence(rollup) + ("" if verdicts else _provisional(*rollup.arms.values())), *verdicts]


def _round_sentence(rollup: "Rollup") -> str:
    judged, cost, runs = rollup.coverage["resolvedCount"], rollup.all_in_usd_total, counted(rollup.cells, "run")
    if isinstance(rollup.resolved_count, Unavailable):
        outcome = f"{runs}, with no verdict"
    elif judged == rollup.cells:
        outcome = f"{rollup.resolved_count:,} of {runs} resolved"
    else:
        outcome = f"{rollup.resolved_count:,} resolved, with verdicts on {judged:,} of {runs}"
    if isinstance(cost, Unavailable) and not cost.at_least:
        return f"{outcome}. The cost is unknown."
    amount = figure(cost, "usd", estimated=rollup.estimated_usd_total > 0).replace("≥", "at least")
    return f"{outcome}. The round cost {amount}."


def verdict_sentences(arms: dict[str, "Arm"], comparisons: list["Comparison"]) -> list[str]:
    if not comparisons:
        name, arm = next(iter(arms.items()))
        if isinstance(arm.success_rate, Unavailable):
            reward = "" if isinstance(arm.mean_reward, Unavailable) else f" Its mean reward is {arm.mean_reward:.3g}."
            return [f"{one_line(name)} has no success rate: {arm.success_rate.unavailable}.{reward}{_provisional(arm)}"]
        rate = f"{percent(arm.success_rate)} of the time (95% interval {figure(arm.interval95, 'share')})"
        return [f"{one_line(name)} succeeds {rate}, with no other arm to compare it with.{_provisional(arm)}"]
    decided_first = sorted(comparisons, key=lambda one: one.verdict == "inconclusive")
    rest = len(comparisons) - _SENTENCES_OF_VERDICT
    sentences = [
        _verdict(one) + _provisional(arms[one.baseline], arms[one.candidate])
        for one in decided_first[:_SENTENCES_OF_VERDICT]
    ]
    return sentences + [f"The table has {counted(rest, 'more arm')}."] * (rest > 0)


def _provisional(*arms: "Arm") -> str:
    pending = sum(or_none(arm.pending) or 0 for arm in arms)
    return f" This is provisional, with {counted(pending, 'run')} not yet ended." if pending else ""


def p_words(p_value: float) -> str:
    return "p < 0.0001" if p_value < 0.0001 else f"p = {p_value:.{3 if 0.045 < p_value < 0.055 else 2}g}"


def _verdict(one: "Comparison") -> str:
    candidate, baseline = (shorten(one_line(name), 60) for name in (one.candidate, one.baseline))
    if isinstance(one.delta, Unavailable):
        return f"{candidate} cannot be compared with {baseline}: {one.delta.unavailable}."
    claim = "is not shown to differ from" if one.verdict == "inconclusive" else f"is {one.verdict} than"
    price = "" if isinstance(one.usd_ratio, Unavailable) else f", at {one.usd_ratio:.2f}× the cost"
    evidence = f"over {counted(one.pairs, 'instance')} (adjusted {p_words(known_part(one.p_adjusted))})"
    doubt = " This verdict does not hold if suspect passes count as failures." * (one.holds_without_suspects is False)
    return f"{candidate} {claim} {baseline}: {points(one.delta)} points {evidence}{price}.{doubt}"
