"""Reads a logbook's database. This needs only `sqlite3`, which is far quicker to import than sqlite-utils."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec import DecodeError, convert, msgpack

from supervise.base.errors import SuperviseError, cause
from supervise.readers.sources.logbook.entries import Entry, Origin

FILE_NAME = "logbook.db"
# The database's `user_version`: the number of migrations in storage/logbook/schema.py.
VERSION = 1
_WAIT_SECONDS = 30
_COLUMNS = ", ".join(Entry.__struct_fields__)


class LogbookError(SuperviseError):
    pass


@contextmanager
def opened(path: str, name: str | None = None) -> Iterator[sqlite3.Connection]:
    """An existing database, outside any transaction. Its faults become a `LogbookError`, which calls it `name`.

    Only a connection that may write can undo what a killed writer began. SQLite opens a read-only file all the same.
    """
    uri = f"{Path(path).absolute().as_uri()}?mode=rw"
    try:
        with closing(sqlite3.connect(uri, timeout=_WAIT_SECONDS, uri=True, isolation_level=None)) as database:
            yield database
    except sqlite3.OperationalError as error:
        raise LogbookError(f"The logbook {name or path} cannot be used: {cause(error)}") from None
    except (sqlite3.DatabaseError, DecodeError, ValueError) as error:
        raise LogbookError(f"The logbook {name or path} is damaged, and is left as it is: {cause(error)}") from None


def check_whole(database: sqlite3.Connection) -> None:
    """A copy that was taken during a commit may have pages from before it and from after. Raises `ValueError`."""
    unpaired = "select count(*) from sessions left join facts using (id) where facts is null"
    sessions, facts = (database.execute(f"select count(*) from {name}").fetchone() for name in ("sessions", "facts"))
    is_sound = database.execute("pragma integrity_check(1)").fetchone() == ("ok",)
    if not is_sound or sessions != facts or database.execute(unpaired).fetchone()[0]:
        raise ValueError("its parts do not fit together, as when it is copied during a write")


def version_of(database: sqlite3.Connection, path: str) -> int:
    """0 for one that has no tables yet."""
    version: int = database.execute("pragma user_version").fetchone()[0]
    if version > VERSION:
        raise LogbookError(f"The logbook {path} is from a newer version of supervise, and is left as it is")
    return version


def entries_in(database: sqlite3.Connection, where: str = "true", values: Sequence[object] = ()) -> list[Entry]:
    rows = database.execute(f"select {_COLUMNS} from sessions where {where} order by id", values)
    return convert([dict(zip(Entry.__struct_fields__, row, strict=True)) for row in rows], list[Entry], strict=False)


def facts_of(database: sqlite3.Connection, entry: Entry) -> bytes:
    """Packed."""
    facts: bytes = database.execute("select facts from facts where id = ?", [entry.id]).fetchone()[0]
    return facts


def origin_of(database: sqlite3.Connection, entry: Entry) -> Origin:
    (packed,) = database.execute("select origin from facts where id = ?", [entry.id]).fetchone()
    return msgpack.decode(packed, type=Origin)
