"""Writes tables and traces. Each streams into a draft, which replaces the output file whole or not at all."""

from collections.abc import Iterable, Iterator

from supervise.base.errors import cause
from supervise.export.spreadsheet import write_csv
from supervise.export.steps import Row
from supervise.export.tables import ExportTable, frame


def export_csv(draft: str, table: ExportTable, rows: Iterator[Row]) -> None:
    # Excel takes a file without the byte order mark for the local code page.
    with open(draft, "w", encoding="utf-8-sig", newline="") as file:
        write_csv(file, [column.name for column in table.columns()], rows)


def export_parquet(draft: str, table: ExportTable, rows: Iterator[Row]) -> None:
    whole = frame(table, rows)
    import polars as pl

    try:
        whole.write_parquet(draft, metadata={"supervise.tables": "1"})
    except pl.exceptions.PolarsError as error:
        raise OSError(cause(error).splitlines()[0]) from None


def export_perfetto(draft: str, events: Iterable[bytes]) -> None:
    with open(draft, "wb") as file:
        file.write(b'{"displayTimeUnit":"ms","traceEvents":[')
        for number, event in enumerate(events):
            file.writelines((b",\n" if number else b"\n", event))
        file.write(b"\n]}\n")


def export_otlp(draft: str, requests: Iterable[bytes]) -> None:
    with open(draft, "wb") as file:
        file.writelines(requests)
