"""Opens this machine's logbook.

It has a rollback journal and no WAL: between writes it is one file, which can be copied, read from a read-only place,
and holds no byte of what was deleted.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from supervise.base.errors import cause
from supervise.readers.sources.logbook.database import FILE_NAME, VERSION, LogbookError, opened, version_of
from supervise.readers.stores.kept import logbook_folder


def logbook_path() -> str:
    return os.path.join(logbook_folder(), FILE_NAME)


@contextmanager
def reading() -> Iterator[sqlite3.Connection | None]:
    """One snapshot, or None if there is no logbook yet. Writers wait for it. Raises `LogbookError`."""
    if not os.path.lexists(path := logbook_path()):
        yield None
        return
    with opened(path) as database:
        database.execute("begin")
        yield database if version_of(database, path) else None


@contextmanager
def writing() -> Iterator[sqlite3.Connection]:
    """One transaction, in a logbook that is made or migrated if need be. Raises `LogbookError`."""
    path = logbook_path()
    try:
        os.makedirs(logbook_folder(), 0o700, exist_ok=True)
        if not os.path.lexists(path):
            # SQLite would let everyone read it.
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    except OSError as error:
        raise LogbookError(f"The logbook {path} cannot be written: {cause(error)}") from None
    with opened(path) as database:
        # Without spilling, the file changes only during the commit.
        database.executescript("pragma secure_delete = on; pragma cache_spill = off; begin immediate")
        if version_of(database, path) < VERSION:
            from supervise.storage.logbook.schema import migrate

            migrate(database)
        yield database
        database.execute("commit")
