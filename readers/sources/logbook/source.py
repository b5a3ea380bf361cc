"""A logbook's sessions as runs. Each comes with its facts, so its saved result stands while others are written."""

import os
from typing import TYPE_CHECKING

from msgspec import msgpack

from supervise.base.errors import SuperviseError
from supervise.base.text import counted
from supervise.readers.source import ReadOptions, Run, Source
from supervise.readers.stores.base import Store
from supervise.record.bundle import Bundle
from supervise.record.text import Transcript

if TYPE_CHECKING:
    from supervise.readers.sources.logbook.entries import Entry, Logged

_APPLICATION_ID = slice(68, 72)


def run_of(path: str, logged: "Logged", *, has_namesake: bool = False) -> Run:
    """`path` is the database's."""
    entry = logged.entry
    session = f"{entry.session}~{entry.id}" if has_namesake else entry.session
    return Run("logbook", path, session, contents=msgpack.encode(logged))


def entry_in(run: Run) -> "Entry | None":
    """None for a run of another source, or a logbook that could not be read."""
    if run.source != "logbook" or not run.contents:
        return None
    from supervise.readers.sources.logbook.entries import Logged

    return msgpack.decode(run.contents, type=Logged).entry


def _is_logbook(store: Store, path: str) -> bool:
    """A damaged one is known by its name, and a renamed one by its header."""
    if not path.endswith(".db") or store.stamp(path) is None:
        return False
    return os.path.basename(path) == "logbook.db" or store.read(path, 72)[_APPLICATION_ID] == b"SULB"


class LogbookSource(Source):
    description = "a logbook"
    file_endings = (".db",)

    def recognise(self, store: Store, path: str, options: ReadOptions) -> Run | None:
        if not _is_logbook(store, path):
            return None
        from supervise.readers.sources.logbook.finding import run_called

        return run_called(store, path, options.session)

    def runs_in_files(self, store: Store, paths: list[str], options: ReadOptions) -> list[Run]:
        if not (logbooks := [path for path in paths if _is_logbook(store, path)]):
            return []
        from supervise.readers.sources.logbook.finding import runs_in

        return runs_in(store, logbooks)

    def copied_session(self, store: Store, run: Run) -> str | None:
        return entry.session if (entry := entry_in(run)) else None

    def read(self, store: Store, run: Run, options: ReadOptions) -> Bundle:
        from supervise.readers.sources.logbook.entries import Logged, unpack

        if not run.contents:
            from supervise.readers.sources.logbook.finding import sessions_in

            held, ref = counted(len(sessions_in(store, run.path)), "session"), store.ref(run.path)
            raise SuperviseError(f"The logbook {ref} holds {held}. Name one as {ref}#ID: `supervise runs` lists them.")
        logged = msgpack.decode(run.contents, type=Logged)
        try:
            facts = unpack(logged.facts)
            rows = facts.rows()
        except ValueError as error:
            raise SuperviseError(f"Cannot read {run.ref(store)}: {error}") from None
        agents = {facts.root, *(row.id for row in rows if row.kind == "spawned" and row.id)}
        return Bundle(
            run_ref=logged.entry.path or run.ref(store),
            kind="session",
            harness=facts.harness,
            harness_version=facts.harness_version,
            supervisor_id=facts.root,
            journal=facts.journal,
            journal_name="the transcript",
            notes=facts.notes,
            transcripts=tuple((agent, f"logbook:{store.ref(run.path)}#{agent}") for agent in sorted(agents)),
        )

    def messages(self, store: Store, path: str, agent: str) -> Transcript:
        return Transcript(gap="its files are gone or on another machine, and `supervise keep` would have saved them")
