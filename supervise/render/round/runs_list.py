"""The table that `supervise runs` prints."""

import os
import re

from supervise.documents.base import Unit, camel
from supervise.documents.rollup import Cell
from supervise.render.kit.screen import Screen, Terminal, without_blank
from supervise.render.kit.values import TextCell, TextTable, cell
from supervise.render.round.cells import RUN_HEADER, run_cells

_SHOWN = {"Outcome": "failure_category", "Cost": "all_in_usd", "Time": "wall_ms", "Workers": "workers"}


def runs_list(runs: list[Cell], sorted_by: str | None, terminal: Terminal, *, with_legend: bool) -> str:
    """No path is cut. Where one would be, what they all begin with is said once, above the table."""
    screen, table = Screen(terminal), _table(runs, sorted_by)
    if with_legend and sorted_by != "workers":
        table = without_blank(table, "Workers")
    paths = [row[0].text for row in table.rows]
    start = re.sub(r"[^/#]*\Z", "", os.path.commonprefix(paths))  # noqa: RUF071 (a run in a file follows a #)
    if start and len(paths) > 1 and not screen.fits(table):
        screen.say(f"Each path begins with {start}", "dim")
        for row in table.rows:
            row[0].text = row[0].text.removeprefix(start)
    screen.table(table, keeps_whole=True)
    if with_legend:
        screen.legend()
    return str(screen)


def _table(runs: list[Cell], sorted_by: str | None) -> TextTable:
    """The path names the instance and arm. A figure that the runs are sorted by is always among the columns."""
    here = os.getcwd() + os.sep
    columns = [RUN_HEADER.index(name) for name in _SHOWN]
    table = TextTable(["Run", *_SHOWN], [], 2)
    for run in runs:
        cells = run_cells(run, None)
        table.rows.append([TextCell(run.run_ref.removeprefix(here)), *(cells[at] for at in columns)])
    if sorted_by and sorted_by not in _SHOWN.values():
        table.header.append(camel(sorted_by))
        for run, row in zip(runs, table.rows, strict=True):
            value = getattr(run, sorted_by)
            row.append(TextCell(str(value)) if isinstance(value, str | list) else cell(value, _unit_of(sorted_by)))
    return table


def _unit_of(field: str) -> Unit:
    units: dict[str, Unit] = {"usd": "usd", "ms": "ms", "pct": "percent"}
    return units.get(field.rpartition("_")[2], "count")
