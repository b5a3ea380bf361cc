"""The rows of `usage` for a spreadsheet."""

import io

from supervise.base.measured import Unavailable, or_none
from supervise.documents.base import camel, metrics_of
from supervise.documents.usage import Usage, UsageFigures, UsageRow
from supervise.export.spreadsheet import write_csv

_FIGURES = list(metrics_of(UsageFigures))
_MEASURED = [name for name in _FIGURES if name not in ("sessions", "estimated_usd")]


def usage_csv(usage: Usage) -> str:
    """A figure that is not exact is an empty cell, and its floor is in a column of its own."""
    names = [*usage.row_keys, *["title"] * ("session" in usage.by), *_FIGURES]
    header = [*map(camel, names), *(camel(f"{name}_at_least") for name in _MEASURED)]
    rows = ([*(or_none(getattr(row, name)) for name in names), *_floors(row)] for row in usage.rows)
    write_csv(text := io.StringIO(), header, rows)
    return text.getvalue()


def _floors(row: UsageRow) -> list[float | None]:
    values = (getattr(row, name) for name in _MEASURED)
    return [value.at_least if isinstance(value, Unavailable) else value for value in values]
