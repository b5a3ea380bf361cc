"""Where pi keeps its sessions, and how they are found."""

import os
from collections.abc import Iterator
from contextlib import suppress

from supervise.readers.altered import how_altered
from supervise.readers.kit.compression import TRANSCRIPT_ENDINGS
from supervise.readers.kit.copies import one_run_per_session
from supervise.readers.source import ReadOptions, Run, Source, home_folder
from supervise.readers.sources.pi.family import lies_in, own_folder
from supervise.readers.sources.pi.header import header_in_name, read_header
from supervise.readers.stores.base import Store
from supervise.readers.stores.disk import DISK
from supervise.schema.bundle import Bundle
from supervise.schema.chat import ChatMessage


class PiSource(Source):
    description = "a pi session"
    file_endings = TRANSCRIPT_ENDINGS

    def recognise(self, store: Store, path: str, options: ReadOptions) -> Run | None:
        header = read_header(store, path)
        return Run(self.name, path) if header and not header.is_event_stream else None

    def runs_in_files(self, store: Store, paths: list[str], options: ReadOptions) -> list[Run]:
        """A file that only its name shows to be one is an unreadable run."""
        sessions = {}
        for path in paths:
            try:
                header = read_header(store, path)
            except OSError:
                header = header_in_name(path)
            if header and not header.is_event_stream:
                sessions[path] = header.id, header.timestamp
        folders = set(map(own_folder, sessions))
        roots = {path: session for path, session in sessions.items() if not lies_in(path, folders)}
        return one_run_per_session(self.name, store, roots)

    def why_no_run(self, store: Store, path: str, options: ReadOptions) -> str | None:
        header = read_header(store, path)
        if header and header.is_event_stream:
            return "the output of `pi --mode json`, which is not read: give the session's file"
        is_unwritten = header_in_name(path) and store.stamp(path) and not header and not how_altered(store, path)
        return "no line of a pi session yet" if is_unwritten else None

    def read(self, store: Store, run: Run, options: ReadOptions) -> Bundle:
        from supervise.readers.sources.pi.reader import read_session

        return read_session(store, run.path, run.members)

    def homes(self) -> list[str]:
        usual = os.path.join(home_folder("PI_CODING_AGENT_DIR", "~/.pi/agent"), "sessions")
        return [home_folder("PI_CODING_AGENT_SESSION_DIR", usual)]

    def session_id(self, run: Run) -> str:
        header = header_in_name(run.path)
        with suppress(OSError):
            header = header or read_header(DISK, run.path)
        return header.id if header and header.id else super().session_id(run)

    def messages(self, store: Store, path: str, agent: str) -> Iterator[ChatMessage]:
        from supervise.readers.sources.pi.chat import turns

        return turns(store, path, agent)
