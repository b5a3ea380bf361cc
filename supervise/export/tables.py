"""The tables of runs, workers and steps. Their columns follow from the metric declarations."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain, islice
from operator import attrgetter
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

from pydantic import BaseModel
from pydantic_core import to_json

from supervise.base.measured import Unavailable, or_none
from supervise.documents.base import camel, metrics_of
from supervise.documents.blocks import Decision, Diagnosis, Economics, Orchestration, Outcome, RoleSpend
from supervise.documents.report import Report
from supervise.documents.rows import WorkerRow
from supervise.export.steps import Row, StepRow
from supervise.stats.cells import reward_of

if TYPE_CHECKING:
    import polars as pl

_SUMS = ("count", "tokens", "bytes", "usd")
_RUN_KEYS = ("run_ref", "instance_id", "arm", "rep", "tag")
_WORKER_SPEND = ("tokens_in", "tokens_out", "usd", "all_in_usd")
_WHOSE = {"brain_": "For the supervisor alone. ", "workers_": "For all workers together. "}
_ROWS_AT_ONCE = 1000


class ExportColumn(NamedTuple):
    name: str
    kind: type
    definition: str
    # From a row's subject to the object that holds this column's field.
    holder: Callable[[Any], Any]
    field: str
    is_floor: bool = False

    def value(self, subject: Any) -> Any:
        holder = self.holder(subject)
        if isinstance(holder, Unavailable):
            return None
        found = getattr(holder, self.field)
        flag = "cost_is_floor" if self.field == "all_in_usd" else "partial"
        if self.field in _WORKER_SPEND and getattr(holder, flag, False):
            found = Unavailable("partial", found)
        if isinstance(found, Unavailable):
            return found.at_least if self.is_floor else None
        if self.is_floor:
            return None
        return to_json(found).decode() if isinstance(found, list | dict | BaseModel) else found


class ExportTable(NamedTuple):
    columns: Callable[[], list[ExportColumn]]
    # What the columns take their values from: one for each row.
    subjects: Callable[[Any], Iterable[Any]] = lambda subject: [subject]

    def rows(self, reports: Iterable[Any]) -> Iterator[Row]:
        columns = self.columns()
        for report in reports:
            for subject in self.subjects(report):
                yield [column.value(subject) for column in columns]


def _columns(model: type[BaseModel], holder: Callable[[Any], Any], prefix: str = "") -> Iterator[ExportColumn]:
    for name, metric in metrics_of(model).items():
        if metric.unit == "detail" or name == "patch":
            continue
        annotation = model.model_fields[name].annotation
        options = get_args(annotation) or (annotation,)
        kind = next((option for option in options if option in (int, float, bool) and metric.unit != "text"), str)
        column = camel(prefix + name)
        yield ExportColumn(column, kind, _WHOSE.get(prefix, "") + metric.definition, holder, name)
        if metric.unit in _SUMS and (Unavailable in options or (model is WorkerRow and name in _WORKER_SPEND)):
            definition = f"The least that `{column}` can be, where only a part of it is known."
            yield ExportColumn(f"{column}AtLeast", kind, definition, holder, name, is_floor=True)


def _rewarded(report: Report) -> SimpleNamespace:
    return SimpleNamespace(reward=reward_of(report))


@cache
def _run_columns() -> list[ExportColumn]:
    patch, unrecorded = attrgetter("outcome.patch"), metrics_of(Economics)["unrecorded_calls"].definition
    return [
        *_columns(Report, lambda report: report),
        *_columns(Orchestration, attrgetter("orchestration")),
        *_columns(Decision, attrgetter("decision")),
        *_columns(RoleSpend, attrgetter("economics.brain"), "brain_"),
        *_columns(RoleSpend, attrgetter("economics.workers"), "workers_"),
        *_columns(Economics, attrgetter("economics")),
        *_columns(Outcome, attrgetter("outcome")),
        ExportColumn(
            "reward", float, "The judge's score, or its verdict as 1 or 0 if it gave no score.", _rewarded, "reward"
        ),
        ExportColumn("patchFiles", int, "Files in the delivered patch.", patch, "files"),
        ExportColumn("patchLinesAdded", int, "Lines that the delivered patch adds.", patch, "lines_added"),
        ExportColumn("patchLinesRemoved", int, "Lines that the delivered patch removes.", patch, "lines_removed"),
        ExportColumn("patchTestFilesTouched", str, "Test files in the delivered patch.", patch, "test_files_touched"),
        *_columns(Diagnosis, attrgetter("diagnosis")),
        ExportColumn("unrecordedCalls", str, unrecorded, attrgetter("economics"), "unrecorded_calls"),
    ]


@cache
def _worker_columns() -> list[ExportColumn]:
    keys = [column for column in _columns(Report, attrgetter("report")) if column.field in _RUN_KEYS]
    position = ExportColumn(
        "position", int, "The worker's place in order of starting, from 0.", lambda worker: worker, "position"
    )
    return [*keys, position, *_columns(WorkerRow, attrgetter("row"))]


def _workers(report: Report) -> list[SimpleNamespace]:
    rows = or_none(report.economics.per_worker) or []
    return [SimpleNamespace(report=report, position=position, row=row) for position, row in enumerate(rows)]


# A report holds no steps, so their rows come from `step_rows`.
TABLES = {
    "runs": ExportTable(_run_columns),
    "workers": ExportTable(_worker_columns, _workers),
    "steps": ExportTable(lambda: list(_columns(StepRow, lambda row: row))),
}


def frame(table: ExportTable, rows: Iterator[Row]) -> "pl.DataFrame":
    chunks = iter(lambda: list(islice(rows, _ROWS_AT_ONCE)), [])
    # Polars starts threads, after which the workers that make the rows could not be forked.
    first = list(islice(chunks, 1))
    import polars as pl

    types = {int: pl.Int64, float: pl.Float64, bool: pl.Boolean, str: pl.String}
    schema = {column.name: types[column.kind] for column in table.columns()}
    frames = (pl.DataFrame(chunk, schema, orient="row") for chunk in chain(first, chunks))
    return pl.concat([pl.DataFrame(schema=schema), *frames])
