"""Runs, workers, steps, findings and gaps as one SQLite file, linked by keys that Datasette follows."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path

from supervise.base.errors import SuperviseError
from supervise.documents.report import Report
from supervise.export.steps import Row
from supervise.export.tables import TABLES
from supervise.readers.stores.base import is_sqlite
from supervise.readers.stores.disk import DISK
from supervise.storage.guard import EXPORT_APPLICATION_ID

VERSION = 1
_RUN_KEY = [("runRef", "runs", "runRef")]
_FINDINGS: dict[str, type] = {
    "runRef": str,
    "code": str,
    "severity": str,
    "message": str,
    "nodeId": str,
    "where": str,
    "step": int,
}
_GAPS: dict[str, type] = {"runRef": str, "metric": str, "reason": str}
_ALL_COLUMNS = """select t.name, c.name from sqlite_master t, pragma_table_info(t.name) c
    where t.type in ('table', 'view') and t.name not like 'sqlite_stat%'"""


def _columns() -> dict[str, dict[str, type]]:
    tables = {name: {column.name: column.kind for column in table.columns()} for name, table in TABLES.items()}
    return {**tables, "findings": _FINDINGS, "gaps": _GAPS}


def refuse_foreign_database(path: str) -> None:
    """Whatever is being exported, it never replaces a database that is not wholly an earlier export."""
    if not os.path.isfile(path):
        return
    try:
        if not is_sqlite(DISK, path):
            return
        with closing(sqlite3.connect(f"{Path(path).absolute().as_uri()}?immutable=1", uri=True)) as connection:
            is_ours = connection.execute("pragma application_id").fetchone()[0] == EXPORT_APPLICATION_ID
            columns = set(connection.execute(_ALL_COLUMNS))
    except (OSError, sqlite3.Error):
        is_ours, columns = False, set()
    ours = {(table, column) for table, kinds in _columns().items() for column in kinds}
    if not is_ours or columns - ours or os.path.exists(f"{path}-wal"):
        raise SuperviseError(
            f"Cannot write {path}: it is a database that supervise did not write, or has been changed since. "
            "Name another file."
        )


def report_rows(report: Report) -> Iterator[tuple[str, list[Row]]]:
    """For each table but the steps."""
    findings = ({"runRef": report.run_ref, **finding.model_dump()} for finding in report.findings)
    yield "runs", list(TABLES["runs"].rows([report]))
    yield "workers", list(TABLES["workers"].rows([report]))
    yield "findings", [list(map(finding.get, _FINDINGS)) for finding in findings]
    yield "gaps", [(report.run_ref, *gap) for gap in report.gap_pairs]


def export_sqlite(draft: str, pieces: Iterable[tuple[str, list[Row]]]) -> None:
    """Each piece is a table's name, and more rows for it."""
    # The workers are forked first, and go on while this loads.
    pieces = chain(list(islice(rest := iter(pieces), 1)), rest)
    from sqlite_utils import Database

    try:
        with closing(sqlite3.connect(draft)) as connection:
            connection.executescript(
                f"pragma journal_mode = off; pragma synchronous = off; pragma user_version = {VERSION};"
                f"pragma application_id = {EXPORT_APPLICATION_ID}"
            )
            database = Database(connection, execute_plugins=False)
            columns = _columns()
            database.table("runs").create(columns["runs"], pk="runRef")
            database.table("workers").create(columns["workers"], pk=("runRef", "position"), foreign_keys=_RUN_KEY)
            database.table("steps").create(columns["steps"], pk=("runRef", "nodeId", "index"), foreign_keys=_RUN_KEY)
            database.table("findings").create(_FINDINGS, foreign_keys=_RUN_KEY)
            database.table("gaps").create(_GAPS, foreign_keys=_RUN_KEY)
            for name, rows in pieces:
                connection.executemany(f"insert into {name} values ({', '.join('?' * len(columns[name]))})", rows)
            database.index_foreign_keys()
            connection.commit()
    except sqlite3.Error as error:
        raise OSError(str(error)) from None
