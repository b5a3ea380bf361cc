"""The rollup of a round: each figure over the runs that measured it, with how many those were."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from math import fsum
from typing import Any

from supervise.base.errors import require_type
from supervise.base.measured import Unavailable, dollars, floored, half_up, known_part, missing, or_none
from supervise.documents.base import camel
from supervise.documents.comparison import Comparison
from supervise.documents.report import Report
from supervise.documents.rollup import Cell, Rollup
from supervise.stats.arms import arms, associations
from supervise.stats.cells import cell_of
from supervise.stats.instances import with_places
from supervise.stats.totals import totals_of_cells


def _mean(values: list[float]) -> float:
    return fsum(values) / len(values)


# For each figure: the cell's field, how its values combine, and the places it is rounded to.
_FIGURES: dict[str, tuple[str, Callable[[list[float]], float], int]] = {
    "resolved_count": ("resolved", sum, 0),
    "usd_total": ("usd", fsum, 6),
    "workers_spawned_total": ("workers", sum, 0),
    "accepted_total": ("accepted", sum, 0),
    "steers_total": ("steers", sum, 0),
    "cells_with_steers": ("steers", lambda steers: sum(count > 0 for count in steers), 0),
    "waves_mean": ("waves", _mean, 3),
    "max_concurrency_max": ("max_concurrency", max, 0),
    "utilization_mean": ("utilization", _mean, 3),
    "idle_pct_mean": ("idle_pct", _mean, 3),
}


def rollup(reports: Iterable[Report], *, title: str | None = None, baseline: str | None = None) -> Rollup:
    """The rollup of these reports, in their order; with a baseline, each other arm is compared against it."""
    return roll_up_cells(list(map(cell_of, each_report(reports))), title, baseline)


def each_report(given: Iterable[Report] | Report) -> Iterator[Report]:
    """Checks what a caller of the library gave."""
    require_type(given, Iterable, "reports", "a list of reports")
    for one in [given] if isinstance(given, Report) else given:
        require_type(one, Report, "Each of the reports", "a Report")
        yield one


def roll_up_cells(
    cells: list[Cell], title: str | None, baseline: str | None, *, has_pages: bool = False, loose: Sequence[Cell] = ()
) -> Rollup:
    """`loose` is spend that is in no run."""
    cells = with_places(cells)
    figures: dict[str, Any] = dict.fromkeys(_FIGURES, missing("no run measured it"))
    coverage = {}
    for name, (field, combine, places) in _FIGURES.items():
        values = [value for cell in cells if (value := or_none(getattr(cell, field))) is not None]
        coverage[name] = len(values)
        if values:
            figures[name] = half_up(combine(values), places) if places else int(combine(values))

    totals = totals_of_cells(cells)
    unknown = sum(isinstance(cell.all_in_usd, Unavailable) for cell in cells)
    reasons = [f"{unknown:,} of {len(cells):,} runs have no exact all-in cost"] if unknown else []
    if any(isinstance(cell.all_in_usd, Unavailable) for cell in loose):
        reasons.append("spend outside the runs has no exact cost")
    return Rollup(
        title=title,
        cells=len(cells),
        all_in_usd_total=floored(dollars(sum(known_part(cell.all_in_usd) for cell in (*cells, *loose))), reasons),
        estimated_usd_total=dollars(sum(cell.estimated_usd for cell in (*cells, *loose))),
        cells_with_unavailable_steers=len(cells) - coverage["steers_total"],
        coverage={camel(name): count for name, count in coverage.items()},
        arms=arms(totals),
        comparisons=[] if baseline is None else _compared(cells, baseline),
        by_finding=associations(totals),
        per_cell=cells,
        has_pages=has_pages,
        **figures,
    )


def _compared(cells: list[Cell], baseline: str) -> list[Comparison]:
    """Only this needs polars."""
    from supervise.stats.attempts import attempts_of_cells, by_instance
    from supervise.stats.behaviour import with_behaviour
    from supervise.stats.paired import comparisons

    attempts = attempts_of_cells(cells)
    return with_behaviour(comparisons(by_instance(attempts), baseline), attempts)
