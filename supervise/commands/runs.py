"""A round's runs, filtered and sorted."""

from typing import Any, get_args

from msgspec import Struct

from supervise.base.errors import UsageError
from supervise.base.failures import FailureCause
from supervise.base.findings import KINDS
from supervise.base.measured import Unavailable
from supervise.commands.kit.results import cells_of
from supervise.commands.kit.settings import Settings
from supervise.commands.kit.sources import runs_named
from supervise.documents.base import camel
from supervise.documents.blocks import FailureCategory
from supervise.documents.rollup import Cell
from supervise.stats.instances import with_places

_ANY = "any"
# The headings of the printed table, where they are not the fields' names.
_HEADINGS = {
    "cause": "failure_cause",
    "cost": "all_in_usd",
    "time": "wall_ms",
    "wasted": "wasted_usd",
    "idle": "idle_pct",
}


class RunFilter(Struct, frozen=True):
    arm: str | None = None
    instance: str | None = None
    failure: str | None = None
    finding: str | None = None
    cause: str | None = None

    def admits(self, cell: Cell) -> bool:
        has_failed = cell.failure_category not in (None, "passed") and not (cell.is_pending or cell.has_only_reward)
        return (
            self.arm in (None, cell.arm, cell.arm_name)
            and self.instance in (None, cell.instance_name)
            and (self.failure in (None, cell.failure_category) or (self.failure == _ANY and has_failed))
            and (self.finding is None or self.finding in cell.findings)
            and self.cause in (None, cell.cause)
        )


def list_runs(out: str, settings: Settings, wanted: RunFilter, sort: str | None) -> list[Cell]:
    """In path order, or by `sort` with the largest first and the unknown last."""
    return runs_with_verdict_files(out, settings, wanted, sort)[0]


def runs_with_verdict_files(
    out: str, settings: Settings, wanted: RunFilter, sort: str | None
) -> tuple[list[Cell], dict[str, str]]:
    """A run that is read alone has to be told of the verdict that the search found for it."""
    field = sort and sort_field(sort)
    _refuse_unknown("failure", wanted.failure, [_ANY, *get_args(FailureCategory)])
    _refuse_unknown("cause", wanted.cause, [*get_args(FailureCause)])
    job, runs = runs_named(out, settings)
    cells = with_places(cells_of(job, runs)[0], job.store.ref(job.root))
    # A mistyped name must not pass for "no such run".
    _refuse_unknown("finding", wanted.finding, sorted({*KINDS, *(code for cell in cells for code in cell.findings)}))
    _refuse_unknown("arm", wanted.arm, sorted({name for cell in cells for name in (cell.arm, cell.arm_name) if name}))
    cells = list(filter(wanted.admits, cells))
    if field:
        cells.sort(key=lambda cell: _rank(getattr(cell, field)), reverse=True)
    return cells, {run.ref(job.store): job.store.ref(run.verdict_file) for run in runs if run.verdict_file}


def sort_field(column: str) -> str:
    names = {camel(name): name for name in Cell.model_fields} | _HEADINGS
    for name, field in names.items():
        if name.lower() == column.lower().replace("_", ""):
            return field
    raise UsageError(f"There is no column {column}. Choose from: {', '.join(names)}.")


def _refuse_unknown(what: str, given: str | None, known: list[str]) -> None:
    if given is not None and given not in known:
        raise UsageError(f"There is no {what} {given}. Choose from: {', '.join(known)}.")


def _rank(value: Any) -> tuple[Any, ...]:
    """A floor stands at what is known of it."""
    known = value.at_least if isinstance(value, Unavailable) else value
    return () if known is None else (len(known) if isinstance(known, list) else known,)
