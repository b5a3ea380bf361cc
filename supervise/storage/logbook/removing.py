"""Takes sessions out of the logbook's database, leaving none of their bytes in its file."""

import os
from collections.abc import Collection

from supervise.readers.sources.logbook.database import opened
from supervise.storage.logbook.transactions import logbook_path, writing


def remove_logged(keys: Collection[tuple[str, str]]) -> None:
    """By harness and id."""
    if not os.path.lexists(logbook_path()):
        return
    with writing() as database:
        database.executemany(
            "delete from facts where id in (select id from sessions where harness = ? and session = ?)", keys
        )
        database.executemany("delete from sessions where harness = ? and session = ?", keys)
    # Deleted rows are overwritten, but a page may still hold an earlier state of one.
    with opened(logbook_path()) as database:
        database.execute("vacuum")
