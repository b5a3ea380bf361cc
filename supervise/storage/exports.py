"""Writes tables and traces. Each streams into a draft, which replaces the output file whole or not at all."""

from collections.abc import Iterable

import msgspec

from supervise.base.errors import cause
from supervise.documents.report import Report
from supervise.export.perfetto import trace_events
from supervise.export.spreadsheet import write_csv
from supervise.export.steps import DetailedRun
from supervise.export.tables import ExportTable, frame
from supervise.metrics.facts import Facts


def export_csv(draft: str, table: ExportTable, reports: Iterable[Report | DetailedRun]) -> None:
    # Excel takes a file without the byte order mark for the local code page.
    with open(draft, "w", encoding="utf-8-sig", newline="") as file:
        write_csv(file, [column.name for column in table.columns()], table.rows(reports))


def export_parquet(draft: str, table: ExportTable, reports: Iterable[Report | DetailedRun]) -> None:
    import polars as pl

    rows = frame(table, reports)
    try:
        rows.write_parquet(draft, metadata={"supervise.tables": "1"})
    except pl.exceptions.PolarsError as error:
        raise OSError(cause(error).splitlines()[0]) from None


def export_perfetto(draft: str, runs: Iterable[DetailedRun]) -> None:
    with open(draft, "wb") as file:
        file.write(b'{"displayTimeUnit":"ms","traceEvents":[')
        events = (event for process, run in enumerate(runs, 1) for event in trace_events(*run, process))
        for number, event in enumerate(events):
            file.write((b",\n" if number else b"\n") + msgspec.json.encode(event))
        file.write(b"\n]}\n")


def export_otlp(draft: str, runs: Iterable[Facts]) -> None:
    from supervise.export.otlp import otlp_request

    with open(draft, "wb") as file:
        file.writelines(map(otlp_request, runs))
