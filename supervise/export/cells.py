"""The columns of the runs table that a rollup holds."""

from supervise.documents.rollup import Cell
from supervise.export.tables import TABLES, ExportColumn, ExportTable

# A report's field and the cell's, where their names differ.
_CELL_FIELDS = {
    "judge_resolved": "resolved",
    "workers_spawned": "workers",
    "worker_utilization": "utilization",
    "supervisor_wall_ms": "wall_ms",
    "total_usd": "usd",
}


def _columns() -> list[ExportColumn]:
    """The brain's and the workers' own figures share names with the run's, and no cell has them."""
    return [
        column._replace(holder=lambda cell: cell, field=field)
        for column in TABLES["runs"].columns()
        if (field := _CELL_FIELDS.get(column.field, column.field)) in Cell.model_fields
        and column.name.lower().startswith(column.field.replace("_", ""))
    ]


CELLS = ExportTable(_columns)
