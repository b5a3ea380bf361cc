"""The sentence on what differs most between two runs. It claims only what floors can show."""

from supervise.base.measured import Unavailable, known_part, or_none
from supervise.documents.diff import Change, Diff
from supervise.documents.report import Report
from supervise.render.kit.sentences import cause_clause, has_estimate
from supervise.render.kit.values import figure
from supervise.stats.diff import figures, proven_delta

COST, WALL = "economics.allInUsd", "orchestration.supervisorWallMs"
# The figures that the sentence may name, each with the words for more of it and for less.
MAIN_FIGURES = {
    COST: ("cost more", "cost less"),
    WALL: ("took longer", "took less time"),
    "diagnosis.avoidableUsd": ("had more avoidable spend", "had less avoidable spend"),
    "diagnosis.wastedUsd": ("wasted more", "wasted less"),
    "orchestration.workersSpawned": ("used more workers", "used fewer workers"),
    "orchestration.steers": ("steered more", "steered less"),
}
_ENDINGS = {
    "passed": "was resolved",
    "rubric_miss": "was not resolved",
    "no_patch": "delivered no patch",
    "agent_runtime": "broke off",
    "not_judged": "was not judged",
    "judge_infra": "got no verdict",
    "judge_parse": "got no verdict",
    "recording_error": "could not be read",
    "completed": "completed",
    "failed": "failed",
    "cancelled": "was interrupted",
    "running": "has not ended",
}
_RECORDED_DOLLARS = ("usd", "totalUsd", "costPerAcceptedPatchUsd")
_CLAUSES = 2
# Added to a count's size, so that one steer against none does not outweigh double the cost.
_FEW = 10


def is_estimate(report: Report, path: str) -> bool:
    parts = path.split(".")
    if figures()[path].unit != "usd" or parts[-1] in _RECORDED_DOLLARS:
        return False
    role = "workers" if parts[-1] == "wastedUsd" else parts[1]
    if role in ("brain", "workers"):
        return known_part(getattr(report.economics, role).estimated_usd) > 0
    return has_estimate(report)


def diff_sentence(diff: Diff) -> str:
    ending_a, ending_b = _ending(diff.a), _ending(diff.b)
    parts = [f"A {ending_a} and B {ending_b}"] if ending_a != ending_b else []
    proven = [path for path in MAIN_FIGURES if proven_delta(diff.metrics[path])]
    largest = sorted(proven, key=lambda path: -_weight(diff, path))[:_CLAUSES]
    if largest:
        parts.append("B " + " and ".join(_clause(diff, path) for path in largest))
    if not parts:
        is_alike = not any(map(proven_delta, diff.metrics.values()))
        parts.append(f"A and B differ in {'no figure' if is_alike else 'no main figure'} that both measured")
    if proven_delta(diff.metrics[COST]) is None:
        parts.append("their costs cannot be compared")
    return "; ".join(parts) + "."


def _ending(report: Report) -> str:
    category, status = or_none(report.diagnosis.failure_category), or_none(report.outcome.sup_status)
    ending, cause = _ENDINGS.get(category or status or "", "has no known outcome"), cause_clause(report)
    return f"{ending} ({cause})" if cause else ending


def larger_side(change: Change) -> float:
    return max((known_part(value) for value in (change.a, change.b) if value is not None), default=0)


def _weight(diff: Diff, path: str) -> float:
    """The difference as a share of the figure, or for dollars of the whole cost."""
    change, unit = diff.metrics[path], figures()[path].unit
    size = max(larger_side(change), larger_side(diff.metrics[COST]) if unit == "usd" else 0)
    return abs(proven_delta(change) or 0) / (size + _FEW * (unit == "count"))


def _clause(diff: Diff, path: str) -> str:
    change, unit = diff.metrics[path], figures()[path].unit
    a, b = (
        figure(value, unit, estimated=is_estimate(report, path)).replace("≥", "at least")
        for value, report in ((change.a, diff.a), (change.b, diff.b))
    )
    if a == b and not isinstance(change.delta, Unavailable):
        return f"{MAIN_FIGURES[path][change.delta < 0]} (by {figure(abs(change.delta), unit)})"
    return f"{MAIN_FIGURES[path][(proven_delta(change) or 0) < 0]} ({b} against {a})"
