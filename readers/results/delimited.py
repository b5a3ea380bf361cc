"""CSV and TSV as spreadsheets and people save them, as a frame of text with a `row` column."""

import csv
import io
from collections.abc import Iterator
from itertools import islice

import polars as pl

from supervise.base.errors import SuperviseError
from supervise.readers.results.columns import DELIMITERS, is_header

_HEADER_WITHIN_ROWS = 50
_HEAD_CHARACTERS = 1 << 17
_LONGEST_CELL = 2**31 - 1


def read_delimited(text: str, source: str, *, ids_only: bool = False) -> tuple[list[str], pl.DataFrame] | None:
    """The header's cells and the rows below it, in columns named by position. None if no row is a header.

    With `ids_only`, a column of instances is header enough, and cells beyond the header are dropped.
    """
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not (found := max(_headers(text, ids_only), key=lambda header: len(header[0]), default=None)):
        return None
    header, delimiter, row, start = found
    body, names = text[start:].rstrip("\x1a\x00"), [str(position) for position in range(len(header))]
    if (rows := _read_quickly(body, delimiter, names)) is None:
        rows = _read_carefully(body, delimiter, names, row, source, ids_only)
    return header, rows.with_row_index("row", offset=row + 1)


def _headers(text: str, ids_only: bool) -> Iterator[tuple[list[str], str, int, int]]:
    """For each delimiter that gives a header: its cells, delimiter and row, and where the next row starts."""
    for delimiter in DELIMITERS:
        head = io.StringIO(text[:_HEAD_CHARACTERS].replace("\0", " "))
        rows = csv.reader(iter(head.readline, ""), delimiter=delimiter, skipinitialspace=True)
        for number, cells in enumerate(islice(rows, _HEADER_WITHIN_ROWS), 1):
            if is_header(cells, ids_only=ids_only):
                yield cells, delimiter, number, head.tell()
                break


def _read_quickly(body: str, delimiter: str, names: list[str]) -> pl.DataFrame | None:
    """polars, for the common file in which every line is one row of the header's width."""
    lines = body.count("\n") + (not body.endswith("\n"))
    if body.count(delimiter) != lines * (len(names) - 1) or ' "' in body or body.count('"') % 2:
        return None
    try:
        schema = dict.fromkeys(names, pl.String)
        rows = pl.read_csv(body.encode(), has_header=False, separator=delimiter, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    return rows if rows.height == lines else None


def _read_carefully(body: str, delimiter: str, names: list[str], top: int, source: str, ids_only: bool) -> pl.DataFrame:
    """`top` is the header's row number."""
    width, rows, last_line = len(names), list[list[str]](), 0
    # A cell may hold a whole patch or transcript.
    csv.field_size_limit(_LONGEST_CELL)
    reader = csv.reader(io.StringIO(body + '\n""'), delimiter=delimiter, skipinitialspace=delimiter != "\t")
    try:
        for cells in reader:
            if not ids_only and any(cell.strip() for cell in cells[width:]):
                raise SuperviseError(
                    f"{source}, row {top + len(rows) + 1}: {len(cells)} cells under a header of {width}. "
                    f"Put quotes around a value that has {delimiter!r} in it."
                )
            rows.append(cells[:width] + [""] * (width - len(cells)))
            start_of_last, last_line = last_line, reader.line_num
    except csv.Error as error:
        raise SuperviseError(f"{source}, row {top + len(rows) + 1}: {error}") from None
    # The empty row that was added comes back alone, unless an open quote swallowed it.
    if last_line - start_of_last > 1:
        raise SuperviseError(f"{source}, row {top + len(rows)}: a quote is opened and never closed")
    return pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row")
