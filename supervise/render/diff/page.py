"""What a diff's page draws."""

from collections.abc import Callable
from typing import Any

from supervise.base.measured import known_part, or_none
from supervise.base.text import duration
from supervise.documents.diff import Diff
from supervise.documents.report import Report
from supervise.documents.rollup import GRADES
from supervise.documents.rows import WorkerRow
from supervise.render.diff import cells as view
from supervise.render.diff.lanes import longest_ms, tracks
from supervise.render.diff.sentence import larger_side
from supervise.render.kit.values import TextCell, cell
from supervise.render.run import cells as run_view

_FIGURES_OPEN, _LANES_DRAWN, _ROWS_SHOWN, _TICKS = 8, 40, 300, 4
_TICK_SECONDS = (0.001, 0.01, 0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200)


# The address of a run, or of an agent or a step in it.
RunLink = Callable[[str | None, int | None], str]


def diff_page(diff: Diff, links: tuple[RunLink, RunLink] | None = None) -> dict[str, Any]:
    sides, pairs = view.sides(diff), view.notable_pairs(diff, _ROWS_SHOWN)
    rows = [(view.figure_cells(diff, path), _bars(diff, path)) for path in view.differing(diff)]
    return {
        "title": f"{sides[0].name} and {sides[1].name}",
        "links": links and dict(zip("AB", links, strict=True)),
        "summary": diff.summary,
        "sides": list(zip(sides, map(_mood, (diff.a, diff.b)), strict=True)),
        "figures": rows[:_FIGURES_OPEN],
        "more_figures": rows[_FIGURES_OPEN:],
        "ticks": _ticks(longest_ms(diff)),
        "tracks": tracks(diff, _LANES_DRAWN),
        "are_solo": view.are_solo(diff),
        "workers_note": view.workers_note(diff),
        "workers": [(view.pair_name(pair), _worker(pair.a), _worker(pair.b), view.cost_change(pair)) for pair in pairs],
        "more_workers": len(or_none(diff.workers) or []) - len(pairs),
        "tools": view.tools_table(diff, _ROWS_SHOWN),
        "tools_reason": None if isinstance(diff.tools, list) else cell(diff.tools, "text").reason,
        "files": view.files_table(diff, _ROWS_SHOWN),
        "findings": view.shown_pairs(diff),
        "step_command": view.step_commands(diff),
        "legend": view.LEGEND,
    }


def _mood(report: Report) -> str:
    """Only a verdict earns a tick: a session that completed may still have given up."""
    grade = GRADES.get(or_none(report.diagnosis.failure_category) or "")
    return "good" if grade else "bad" if grade is False or report.outcome.sup_status == "failed" else "unsure"


def _bars(diff: Diff, path: str) -> list[float]:
    """Each side as a share of the larger. There are none unless both are amounts, measured in full."""
    one = diff.metrics[path]
    amounts = [value for value in (one.a, one.b) if value is not None and type(value) in (int, float)]
    sizes = [size for size in map(known_part, amounts) if size >= 0]
    return [size / (larger_side(one) or 1) for size in sizes] if len(sizes) == 2 else []


def _ticks(longest: int) -> list[tuple[float, str]]:
    steps = (round(1000 * seconds) for seconds in _TICK_SECONDS)
    hours = 3_600_000 * (longest // (3_600_000 * _TICKS) + 1)
    step = next((step for step in steps if step * _TICKS >= longest), hours)
    # The last sixth is left free, as a label there would run off the edge.
    return [(at / longest, duration(at) if at else "0") for at in range(0, longest * 5 // 6, step)]


def _worker(row: WorkerRow | None) -> tuple[str, TextCell, TextCell, str | None] | None:
    if row is None:
        return None
    return run_view.fate(row), cell(row.wall_ms, "ms"), view.worker_cost(row), row.worker_id
