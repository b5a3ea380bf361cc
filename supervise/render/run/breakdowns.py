"""The tables on a run's page of where the money went, and of the tools."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from supervise.base.measured import known_part, or_none
from supervise.base.text import shorten
from supervise.documents.base import Unit
from supervise.documents.report import Report
from supervise.render.kit.values import TextCell, TextTable, cell
from supervise.render.run.cells import shares_are_estimated

_ROWS = 100
_COLUMNS: dict[str, tuple[str, Unit]] = {
    "all_in_usd": ("Cost", "usd"),
    "calls": ("Calls", "count"),
    "agents": ("Agents", "count"),
    "tokens_in": ("Tokens in", "tokens"),
    "tokens_out": ("Tokens out", "tokens"),
    "errors": ("Errors", "count"),
    "total_ms": ("Time", "ms"),
}

# A title, a table, and each row's share of the first figure.
Breakdown: TypeAlias = tuple[str, TextTable, list[str]]


def breakdowns(report: Report) -> list[Breakdown]:
    economics, estimated = report.economics, shares_are_estimated(report)
    tables: list[tuple[str, str, Sequence[Any] | None, str]] = [
        ("Cost by model", "Model", or_none(economics.by_model), "model all_in_usd calls tokens_in tokens_out"),
        (
            "Cost by agent type",
            "Type",
            or_none(economics.by_agent_type),
            "agent_type all_in_usd agents tokens_in tokens_out",
        ),
        ("Tools", "Tool", or_none(report.diagnosis.tools), "name calls errors total_ms"),
    ]
    return [(title, *_table(noun, rows, fields.split(), estimated)) for title, noun, rows, fields in tables if rows]


def _table(noun: str, rows: Sequence[Any], fields: list[str], estimated: bool) -> tuple[TextTable, list[str]]:
    name, *figures = fields
    cells = [
        [
            TextCell(shorten(getattr(row, name) or "not recorded", 80)),
            *(cell(getattr(row, f), _COLUMNS[f][1], estimated=estimated and f == "all_in_usd") for f in figures),
        ]
        for row in rows[:_ROWS]
    ]
    sizes = [known_part(getattr(row, figures[0])) for row in rows]
    whole = sum(sizes) or 1
    table = TextTable([noun, *(_COLUMNS[field][0] for field in figures)], cells, more=len(rows) - len(cells))
    return table, [f"{100 * size / whole:.1f}%" for size in sizes[:_ROWS]]
