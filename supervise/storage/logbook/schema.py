"""The logbook's tables. A change is a new migration at the end, with `VERSION` one higher."""

import sqlite3

from sqlite_utils import Database, Migrations

from supervise.readers.sources.logbook.database import VERSION

_migrations = Migrations("logbook")


@_migrations()
def create_sessions(database: Database) -> None:
    text = dict.fromkeys(("harness", "home", "session", "path", "cwd", "project", "machine"), str)
    numbers = ("place", "started_at", "last_at", "first_look", "last_look", "read_from", "calls", "is_restored")
    sessions = database.table("sessions").create(
        {"id": int, **text, **dict.fromkeys(numbers, int), "marks": bytes}, "id"
    )
    sessions.create_index(["session"])
    # "SULB", by which a renamed copy is known.
    database.execute("pragma application_id = 1398099010")
    database.table("facts").create({"id": int, "origin": bytes, "facts": bytes}, "id")


def migrate(connection: sqlite3.Connection) -> None:
    """Within the caller's transaction, so that one of several writers does it, and all of it."""
    _migrations.apply(Database(connection, execute_plugins=False, recursive_triggers=False))
    connection.execute(f"pragma user_version = {VERSION}")
