"""The tables on a run's page of where the money went, and of the tools."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from supervise.base.measured import known_part, or_none
from supervise.documents.report import Report
from supervise.render.kit.values import TextTable
from supervise.render.run.cells import figures_table, is_solo, shares_are_estimated

_ROWS = 100

# A title, a table, and each row's share of the first figure.
Breakdown: TypeAlias = tuple[str, TextTable, list[str]]


def breakdowns(report: Report) -> list[Breakdown]:
    economics, estimated = report.economics, shares_are_estimated(report)
    tables: list[tuple[str, str, Sequence[Any] | None, str]] = [
        ("Cost by model", "Model", or_none(economics.by_model), "model all_in_usd calls tokens_in tokens_out"),
        (
            "Cost by agent type",
            "Type",
            None if is_solo(report) else or_none(economics.by_agent_type),
            "agent_type all_in_usd agents tokens_in tokens_out",
        ),
        ("Tools", "Tool", or_none(report.diagnosis.tools), "name calls errors total_ms"),
    ]
    return [(title, *_table(noun, rows, fields.split(), estimated)) for title, noun, rows, fields in tables if rows]


def _table(noun: str, rows: Sequence[Any], fields: list[str], estimated: bool) -> tuple[TextTable, list[str]]:
    sizes = [known_part(getattr(row, fields[1])) for row in rows]
    whole = sum(sizes) or 1
    table = figures_table(noun, rows, fields, _ROWS, estimated)
    return table, [f"{100 * size / whole:.1f}%" for size in sizes[:_ROWS]]
