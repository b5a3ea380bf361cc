"""A report's gaps, with each figure under its label in place of its JSON name."""

from functools import cache

from supervise.documents.base import camel, metrics_of
from supervise.documents.blocks import Decision, Diagnosis, Economics, Orchestration, Outcome, RoleSpend
from supervise.documents.report import Report


def gap_lines(report: Report) -> list[str]:
    return [f"{_labels().get(metric, metric)}: {reason}" for metric, reason in report.gap_pairs]


@cache
def _labels() -> dict[str, str]:
    blocks = (Report, Orchestration, Decision, Economics, Outcome, Diagnosis)
    labels = {camel(name): metric.label for block in blocks for name, metric in metrics_of(block).items()}
    return labels | {
        f"{role}.{camel(name)}": f"{whose} {metric.label.lower()}"
        for role, whose in (("brain", "Supervisor's"), ("workers", "Workers'"))
        for name, metric in metrics_of(RoleSpend).items()
    }
