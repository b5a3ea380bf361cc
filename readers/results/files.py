"""Tells what a file of results is, by its content."""

import io
import re
from typing import Any

import polars as pl

from supervise.base.errors import SuperviseError
from supervise.base.lines import as_text, decode_or, read_document, read_lines
from supervise.base.measured import Unavailable
from supervise.readers.results.columns import EXPECTED_HEADER, roles_of
from supervise.readers.results.delimited import read_delimited
from supervise.readers.results.published import attempts_of_ledger, attempts_of_swe_bench
from supervise.readers.results.recognition import PARQUET_START
from supervise.readers.results.saved_rollup import read_rollup
from supervise.readers.results.table import attempts_of_table
from supervise.stats.attempts import attempts_of_cells

_Object = dict[str, Any]


def attempts_of_file(data: bytes, source: str, threshold: float | None, notes: list[str]) -> pl.DataFrame:
    if data.startswith(PARQUET_START):
        return attempts_of_table(*_read_parquet(data, source), source, threshold)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise SuperviseError(f"{source} is a spreadsheet's own format. Save it as CSV.")
    text = as_text(data)
    if not re.match(r"\s*(\{|\[\s*\{)", text):
        if not (delimited := read_delimited(text, source)):
            raise SuperviseError(f"{source} has no header row: expected {EXPECTED_HEADER}")
        return attempts_of_table(*delimited, source, threshold)
    data = text.encode()
    document = read_document(data, source, _Object)
    if not isinstance(document, Unavailable) and "perCell" in document:
        return attempts_of_cells(read_rollup(data, source).per_cell, threshold)
    if not isinstance(document, Unavailable) and document.keys() & {"submitted_ids", "resolved_ids"}:
        return attempts_of_swe_bench(document, source, notes)
    rows = _json_rows(data, source, notes) if isinstance(document, Unavailable) else [(1, document)]
    if any("solo_resolved" in row or "sup_resolved" in row for _, row in rows):
        return attempts_of_ledger(rows, source)
    header = list({key: None for _, row in rows for key in row})
    values = {str(at): [row.get(header[at]) for _, row in rows] for at in roles_of(header, source).values()}
    columns = {at: [None if value is None else str(value) for value in column] for at, column in values.items()}
    table = pl.DataFrame({**columns, "row": [n for n, _ in rows]}, schema_overrides=dict.fromkeys(columns, pl.String))
    return attempts_of_table(header, table, source, threshold)


def attempts_of_frame(table: pl.DataFrame, threshold: float | None) -> pl.DataFrame:
    """With no column of arms, the arm is called `table`."""
    return attempts_of_table(table.columns, _as_text(table, table.columns, "table"), "table", threshold)


def _as_text(table: pl.DataFrame, header: list[str], source: str) -> pl.DataFrame:
    columns = {}
    for at in roles_of(header, source).values():
        try:
            columns[str(at)] = table[header[at]].cast(pl.String)
        except pl.exceptions.PolarsError:
            raise SuperviseError(f"{source}, column {header[at]}: expected text, numbers or booleans") from None
    return pl.DataFrame(columns).with_row_index("row", 1)


def _json_rows(data: bytes, source: str, notes: list[str]) -> list[tuple[int, _Object]]:
    if data.lstrip().startswith(b"[") and (listed := decode_or(data, list[_Object], [])):
        return list(enumerate(listed, 1))
    lines = read_lines(data, source, _Object)
    # Skipping a damaged row would change a rate without a word.
    if lines.why_partial or not lines.rows:
        raise SuperviseError(lines.why_partial or f"{source} is not JSON")
    if lines.damage and lines.damage.torn and data.rstrip(b" \t\r\n").endswith(b"}") and data.endswith(b"\n"):
        raise SuperviseError(f"{source} is not JSON at line {lines.damage.torn}")
    notes += [note.message + ", and was skipped." for note in lines.notes()]
    return list(zip(lines.numbers, lines.rows, strict=True))


def _read_parquet(data: bytes, source: str) -> tuple[list[str], pl.DataFrame]:
    try:
        header = list(pl.read_parquet_schema(io.BytesIO(data)))
        wanted = [header[at] for at in roles_of(header, source).values()]
        return header, _as_text(pl.read_parquet(io.BytesIO(data), columns=wanted), header, source)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise SuperviseError(f"{source} is not readable Parquet: {str(error).splitlines()[0]}") from None
