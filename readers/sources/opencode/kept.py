"""opencode's sessions as `supervise keep` copies them. Its stores hold every session, and logins too.

Of a database, each session's own rows are kept as a small database at `<database>.kept/<session id>`. Rows that
opencode has deleted since stay in it.
"""

import errno
import heapq
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, TypeAlias
from urllib.parse import quote, unquote

from sqlite_utils import Database

from supervise.readers.sources.opencode.database import DatabaseSessions
from supervise.readers.sources.opencode.records import OpencodeMessage
from supervise.readers.stores.base import Store
from supervise.readers.stores.kept import Extract

# Kept under the database's own path, so that it is still found when it is gone.
STAND_IN = b"SQLite format 3\0"

_OWN_ROWS = {
    "session": "id = :id",
    "message": "session_id = :id",
    "part": "session_id = :id",
    "session_v2": "id = :id",
    "session_message": "session_id = :id",
    "session_part": "message_id in (select id from session_message where session_id = :id)",
}

# By table, its rows by their primary keys.
_Rows: TypeAlias = dict[str, dict[object, dict[str, Any]]]


def copies_folder(database: str) -> str:
    return f"{database}.kept"


class DatabaseWithCopies:
    """A database's sessions, if it is still there, and whatever only the copies have."""

    def __init__(self, store: Store, path: str, present: DatabaseSessions | None, names: list[str]) -> None:
        self._store, self._folder, self._present = store, copies_folder(path), present
        self._kept = set(map(unquote, names))
        self.rows = dict(present.rows) if present else {}
        for session in sorted(self._kept - self.rows.keys()):
            with self._copy(session) as copy:
                self.rows |= DatabaseSessions(copy).rows

    def messages(self, session: str) -> Iterator[OpencodeMessage]:
        present = self._present.messages(session) if self._present else iter(())
        if session not in self._kept:
            return present
        found = list(present)
        known = {message.id for message in found}
        with self._copy(session) as copy:
            deleted = [message for message in DatabaseSessions(copy).messages(session) if message.id not in known]
        return iter(heapq.merge(deleted, found, key=lambda message: message.time.created or 0))

    def has_lost_messages(self, session: str) -> bool:
        if session not in self._kept:
            return self._present is not None and self._present.has_lost_messages(session)
        with self._copy(session) as copy:
            return DatabaseSessions(copy).has_lost_messages(session)

    def extract(self, session: str) -> Extract:
        path = self._path(session)
        if self._present is None or session not in self._present.rows:
            return Extract(path, None)
        earlier: _Rows = {}
        if session in self._kept:
            with self._copy(session) as copy:
                earlier = _own_rows(copy, session)
        database = self._present.database
        rows = earlier | {name: earlier.get(name, {}) | new for name, new in _own_rows(database, session).items()}
        return Extract(path, None if rows == earlier else _as_database(rows, database))

    def _path(self, session: str) -> str:
        return f"{self._folder}/{quote(session, safe='')}"

    @contextmanager
    def _copy(self, session: str) -> Iterator[Database]:
        try:
            with closing(sqlite3.connect(":memory:")) as connection:
                connection.deserialize(self._store.read(self._path(session)))
                yield Database(connection, recursive_triggers=False, execute_plugins=False)
        except sqlite3.Error as error:
            raise OSError(errno.EIO, f"the kept copy of {session} is damaged: {error}") from None


def _own_rows(database: Database, session: str) -> _Rows:
    found: _Rows = {}
    for table in filter(_OWN_ROWS.__contains__, database.table_names()):
        rows = database.query(f"select * from {table} where {_OWN_ROWS[table]}", {"id": session})
        found[table] = {row.get("id") or (row.get("message_id"), row.get("ordinal")): row for row in rows}
    return found


def _as_database(tables: _Rows, original: Database) -> bytes:
    """The columns have no types, so that SQLite changes no value."""
    with closing(sqlite3.connect(":memory:")) as copy:
        for table, rows in tables.items():
            columns = list(
                dict.fromkeys(name for row in (original.table(table).columns_dict, *rows.values()) for name in row)
            )
            if not columns:
                continue
            names = ", ".join('"' + name.replace('"', '""') + '"' for name in columns)
            copy.execute(f"create table {table} ({names})")
            values = (list(map(row.get, columns)) for row in rows.values())
            copy.executemany(f"insert into {table} values ({', '.join('?' * len(columns))})", values)
            if "message_id" in columns:
                copy.execute(f"create index {table}_by_message on {table} (message_id)")
        copy.commit()
        return copy.serialize()
