"""opencode's SQLite store, opened so that no byte of it or of its side files changes.

Only the session, message and part tables are queried. The file also holds credentials.
"""

import errno
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from sqlite_utils import Database

from supervise.base import limits
from supervise.base.lines import decode_or
from supervise.base.times import instant
from supervise.readers.sources.opencode.records import OpencodeMessage, OpencodeSession, Part, Time, UnknownLayoutError
from supervise.readers.stores.disk import DISK

_LOCK_WAIT_SECONDS = 2
_WAL_MODE = b"\x02\x02"
# SQLite lets any column hold a value of any type.
_SESSION_TEXTS = ", ".join(f"cast({name} as text)" for name in ("id", "parent_id", "directory", "title", "version"))
_OLD_MESSAGES = "select id, time_created, cast(data as blob) from message where session_id = ? order by 2, 1"
_OLD_PARTS = "select null, cast(data as blob) from part where message_id = ? order by id"
_ORPHANED_PART = "select 1 from part where session_id = ? and message_id not in (select id from message) limit 1"
_NEW_MESSAGES = "select id, time_created, cast(data as blob), type from session_message where session_id=? order by seq"
_NEW_PARTS = "select type, cast(data as blob) from session_part where message_id = ? order by ordinal"


@contextmanager
def open_database(path: str) -> Iterator["DatabaseSessions"]:
    # SQLite keeps the side files beside a link's target.
    path = os.path.realpath(path)
    has_wal = os.path.exists(path + "-wal")
    # Even read-only, SQLite would make a -wal and -shm for a WAL database that lacks them, and rebuild a stale -shm.
    is_at_rest = not has_wal and DISK.read(path, 20)[18:] == _WAL_MODE
    before = DISK.stamp(path)
    try:
        with ExitStack() as stack:
            if has_wal and not os.path.exists(path + "-shm"):
                copy = os.path.join(stack.enter_context(tempfile.TemporaryDirectory(prefix="supervise-")), "copy")
                for suffix in ("", "-wal"):
                    shutil.copyfile(path + suffix, copy + suffix)
                uri = f"{Path(copy).as_uri()}?mode=ro"
            else:
                uri = f"{Path(path).as_uri()}?{'immutable=1' if is_at_rest else 'mode=ro&readonly_shm=1'}"
            connection = stack.enter_context(closing(sqlite3.connect(uri, timeout=_LOCK_WAIT_SECONDS, uri=True)))
            connection.text_factory = lambda raw: raw.decode(errors="replace")
            # One transaction, so that a live store is read as it stood at one moment.
            connection.execute("begin")
            yield DatabaseSessions(Database(connection, recursive_triggers=False, execute_plugins=False))
    except sqlite3.Error as error:
        raise OSError(errno.EIO, str(error)) from None
    if is_at_rest and DISK.stamp(path) != before:
        raise OSError(errno.EBUSY, "it was written to while it was read. Try again")


class DatabaseSessions:
    """After an upgrade the 1.x tables stay, frozen, and the 2.x ones hold copies that have lost some usage."""

    def __init__(self, database: Database) -> None:
        self.database, self._query = database, database.execute
        self._tables = set(database.table_names())
        self._has_old = {"session", "message", "part"} <= self._tables
        self._has_new = {"session_v2", "session_message"} <= self._tables
        if not (self._has_old or self._has_new):
            raise UnknownLayoutError(errno.EINVAL, "it has none of opencode's session tables")
        self.rows: dict[str, OpencodeSession] = {}
        for table in ["session"] * self._has_old + ["session_v2"] * self._has_new:
            has_total = table == "session_v2" and "cost" in database.table(table).columns_dict
            columns = f"{_SESSION_TEXTS}, time_created, time_updated, {'cost' if has_total else 'null'}"
            for *texts, created, updated, cost in self._query(f"select {columns} from {table} where id not null"):
                key, parent, directory, title, version = texts
                time = Time(_instant(created), updated=_instant(updated))
                self.rows[key] = OpencodeSession(key, parent, directory, title, version, time)
                if isinstance(cost, int | float) and 0 <= cost <= limits.DOLLARS:
                    self.rows[key].own_total = cost

    def messages(self, session: str) -> Iterator[OpencodeMessage]:
        frozen: set[str] = set()
        last_frozen = 0
        for key, created, data in self._query(_OLD_MESSAGES, [session]) if self._has_old else ():
            message = _message(key, created, data)
            message.is_old_layout = True
            self._add_parts(message, _OLD_PARTS)
            frozen.add(key)
            last_frozen = message.time.created or last_frozen
            yield message
        for key, created, data, kind in self._query(_NEW_MESSAGES, [session]) if self._has_new else ():
            message = _message(key, created, data)
            # A copied compaction need not keep its id, but it keeps its time.
            if key in frozen or (frozen and (message.time.created or 0) <= last_frozen):
                continue
            message.role = kind
            if "session_part" in self._tables:
                self._add_parts(message, _NEW_PARTS)
            yield message

    def has_lost_messages(self, session: str) -> bool:
        return self._has_old and self._query(_ORPHANED_PART, [session]).fetchone() is not None

    def _add_parts(self, message: OpencodeMessage, sql: str) -> None:
        parts = []
        for kind, data in self._query(sql, [message.id or ""]):
            part = decode_or(data or b"", Part, Part(is_damaged=True))
            part.type = part.type or kind
            parts.append(part)
        message.parts = parts or message.parts


def _instant(value: object) -> int | None:
    return instant(value) if isinstance(value, str | int | float) else None


def _message(key: str, created: object, data: bytes | None) -> OpencodeMessage:
    message = decode_or(data or b"", OpencodeMessage, OpencodeMessage(is_damaged=True))
    message.id, message.time.created = key, message.time.created or _instant(created)
    return message
