"""Recorded sweeps, in one SQLite file. Rows are only ever added, each sweep in one transaction."""

import hashlib
import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pydantic import ValidationError

from supervise.base.errors import SuperviseError
from supervise.base.times import iso
from supervise.documents.comparison import Arm
from supervise.documents.rollup import Cell, Rollup
from supervise.readers.stores import is_url
from supervise.stats.trends import RecordedArm
from supervise.storage.files import make_folder
from supervise.storage.guard import refuse_place

VERSION = 1
_APPLICATION_ID = 0x53505648
_WAIT_SECONDS = 120
_CREATE_HISTORY = (
    """create table sweeps (
        id integer primary key, recorded_at text not null, title text, suite_hash text not null,
        digest text not null unique
    )""",
    """create table arms (
        sweep_id integer not null references sweeps (id), arm text not null, instances_hash text not null,
        dimensions text not null, figures text not null, primary key (sweep_id, arm)
    )""",
    """create table runs (
        sweep_id integer not null references sweeps (id), position integer not null, cell text not null,
        primary key (sweep_id, position)
    )""",
    f"pragma application_id = {_APPLICATION_ID}",
    f"pragma user_version = {VERSION}",
)


def history_path(given: str | None) -> str:
    path = given or os.environ.get("SUPERVISE_HISTORY") or os.path.join(".supervise", "history.db")
    if is_url(path):
        raise SuperviseError(f"A history cannot be at a {path.partition('://')[0]}:// URL: name a local file")
    return path


@contextmanager
def _opened(path: str, *, writing: bool) -> Iterator[sqlite3.Connection]:
    """In one transaction."""
    if writing:
        refuse_place(path)
        make_folder(os.path.dirname(path))
    elif not os.path.isfile(path):
        raise SuperviseError(f"There is no history at {path}. Record a round with `supervise round FOLDER --record`.")
    # Even a reader opens it for writing if it may, to roll back what a killed writer left.
    uri = f"{Path(path).absolute().as_uri()}?mode={'rwc' if writing else 'rw'}"
    try:
        with closing(sqlite3.connect(uri, timeout=_WAIT_SECONDS, uri=True, isolation_level=None)) as connection:
            connection.execute("begin immediate" if writing else "begin")
            if writing and _is_empty(connection, path):
                for statement in _CREATE_HISTORY:
                    connection.execute(statement)
            yield connection
            connection.execute("commit")
    except (sqlite3.Error, ValidationError, json.JSONDecodeError) as error:
        why = error if isinstance(error, sqlite3.Error) else "a row is damaged"
        raise SuperviseError(f"Cannot {'write' if writing else 'read'} the history {path}: {why}") from None


def _is_empty(connection: sqlite3.Connection, path: str) -> bool:
    """Whether the file holds no history yet. Refuses one that is foreign or too new."""
    application, version = connection.execute("select * from pragma_application_id, pragma_user_version").fetchone()
    tables = connection.execute("select name from sqlite_master where type = 'table'").fetchall()
    if not (application or version or tables):
        return True
    if application != _APPLICATION_ID:
        raise SuperviseError(f"{path} is a database, but not a history. Give --history another file.")
    if version > VERSION:
        raise SuperviseError(f"{path} is from a newer version of supervise (format {version}, not {VERSION}). Upgrade.")
    return False


def _hash(parts: Iterable[str]) -> str:
    return hashlib.sha256(json.dumps(list(parts)).encode()).hexdigest()


def _suite_hash(cells: list[Cell]) -> str:
    return _hash(sorted({cell.instance_name for cell in cells}))[:12]


def _dimensions(cells: list[Cell], given: dict[str, str]) -> str:
    found = {
        "models": ",".join(sorted({model for cell in cells for model in cell.models})),
        "harness": ",".join(sorted({cell.harness for cell in cells if cell.harness})),
    }
    return json.dumps({key: value for key, value in found.items() if value} | given, sort_keys=True)


def record(path: str, rollup: Rollup, dimensions: dict[str, str], now: int) -> tuple[int, bool]:
    """The sweep's id, and whether it is new: recording the latest sweep again adds nothing."""
    cells = [cell.model_dump_json(exclude={"report"}) for cell in rollup.per_cell]
    digest = _hash([json.dumps(dimensions, sort_keys=True), *cells])
    by_arm: dict[str, list[Cell]] = defaultdict(list)
    for cell in rollup.per_cell:
        by_arm[cell.arm_name].append(cell)
    with _opened(path, writing=True) as connection:
        last, its_digest = connection.execute("select max(id), digest from sweeps").fetchone()
        if last and its_digest.startswith(digest):
            return last, False
        # A digest is unique, and a round may be recorded again after another.
        sweep = (iso(now), rollup.title, _suite_hash(rollup.per_cell), f"{digest} after {last or 0}")
        key = connection.execute("insert into sweeps values (null, ?, ?, ?, ?)", sweep).lastrowid or 0
        for name, arm in rollup.arms.items():
            row = (key, name, _suite_hash(by_arm[name]), _dimensions(by_arm[name], dimensions), arm.model_dump_json())
            connection.execute("insert into arms values (?, ?, ?, ?, ?)", row)
        runs = ((key, position, cell) for position, cell in enumerate(cells))
        connection.executemany("insert into runs (sweep_id, position, cell) values (?, ?, ?)", runs)
    return key, True


def recorded_arms(path: str) -> list[RecordedArm]:
    """Oldest first."""
    columns = "id, recorded_at, arm, suite_hash, instances_hash, dimensions, figures"
    query = f"select {columns} from sweeps join arms on id = sweep_id order by id, arm"
    with _opened(path, writing=False) as connection:
        rows = [] if _is_empty(connection, path) else connection.execute(query).fetchall()
        return [
            RecordedArm(key, at, arm, suite, instances, json.loads(dimensions), Arm.model_validate_json(figures))
            for key, at, arm, suite, instances, dimensions, figures in rows
        ]


def recorded_cells(path: str, sweep: str) -> list[Cell]:
    """The runs of a sweep, by its id or as `latest`."""
    which = "(select max(id) from sweeps)" if sweep == "latest" else ":sweep"
    query = f"select cell from runs where sweep_id = {which} order by position"
    with _opened(path, writing=False) as connection:
        rows = [] if _is_empty(connection, path) else connection.execute(query, {"sweep": sweep}).fetchall()
        cells = [Cell.model_validate_json(cell) for (cell,) in rows]
    if not cells:
        raise SuperviseError(f"The history {path} has no sweep {sweep}. `supervise history` lists them.")
    return cells
