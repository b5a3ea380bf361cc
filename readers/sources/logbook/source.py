"""A logbook's sessions as runs. Each comes with its facts, so its saved result stands while others are written."""

from typing import TYPE_CHECKING

from msgspec import msgpack

from supervise.base.errors import SuperviseError
from supervise.readers.source import ReadOptions, Run, Source
from supervise.readers.stores.base import Store
from supervise.record.bundle import Bundle

if TYPE_CHECKING:
    from supervise.readers.sources.logbook.entries import Logged


def run_of(path: str, logged: "Logged", *, has_namesake: bool = False) -> Run:
    """`path` is the database's."""
    entry = logged.entry
    session = f"{entry.session}~{entry.id}" if has_namesake else entry.session
    return Run("logbook", path, session, contents=msgpack.encode(logged))


class LogbookSource(Source):
    description = "a logbook"

    def recognise(self, store: Store, path: str, options: ReadOptions) -> Run | None:
        return None

    def read(self, store: Store, run: Run, options: ReadOptions) -> Bundle:
        from supervise.readers.sources.logbook.entries import Logged, unpack

        logged = msgpack.decode(run.contents, type=Logged)
        try:
            facts = unpack(logged.facts)
        except ValueError as error:
            raise SuperviseError(f"Cannot read {run.ref(store)}: {error}") from None
        return Bundle(
            run_ref=logged.entry.path or run.ref(store),
            kind="session",
            harness=facts.harness,
            harness_version=facts.harness_version,
            supervisor_id=facts.root,
            journal=facts.journal,
            journal_name="the transcript",
            notes=facts.notes,
        )
