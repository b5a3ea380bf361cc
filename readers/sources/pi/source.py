"""Where pi keeps its sessions, and how they are found."""

import os
from collections.abc import Iterator
from contextlib import suppress

from supervise.readers.find.altered import how_altered
from supervise.readers.kit.compression import TRANSCRIPT_ENDINGS
from supervise.readers.kit.copies import one_run_per_session
from supervise.readers.source import ReadOptions, Run, Source, home_folder
from supervise.readers.sources.pi.family import file_name, files_below, is_in_run_folder, lies_in, own_folder, path_end
from supervise.readers.sources.pi.header import header_in_name, read_header
from supervise.readers.stores.base import Store
from supervise.readers.stores.kept import local_store
from supervise.record.bundle import Bundle
from supervise.record.text import Transcript


class PiSource(Source):
    description = "a pi session"
    file_endings = TRANSCRIPT_ENDINGS

    def recognise(self, store: Store, path: str, options: ReadOptions) -> Run | None:
        header = read_header(store, path)
        return Run(self.name, path) if header and not header.is_event_stream else None

    def runs_in_files(self, store: Store, paths: list[str], options: ReadOptions) -> list[Run]:
        """A file that only its name shows to be one is an unreadable run."""
        sessions, parents = {}, set()
        for path in paths:
            try:
                header = read_header(store, path)
            except OSError:
                header = header_in_name(path)
            if header and not header.is_event_stream:
                sessions[path] = header.id, header.timestamp
                parents.update([file_name(header.parent_session)] if header.parent_session else [])
        folders = set(map(own_folder, sessions))
        # A worker that began as a fork may lie beside its parent, whose own file then has its spend.
        named = (file for path in sessions if file_name(path) in parents for file in _workers_files(store, path))
        # Only names with a session's id in them, since any file may have another.
        forks = set(filter(header_in_name, map(file_name, named)))
        roots = {
            path: one for path, one in sessions.items() if not (lies_in(path, folders) or file_name(path) in forks)
        }
        # So may one that the extension was told to keep in another folder.
        if any(map(is_in_run_folder, roots)):
            ends = {path_end(file) for path in sessions for file in _workers_files(store, path)}
            roots = {path: one for path, one in roots.items() if path_end(path) not in ends}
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
            header = header or read_header(local_store(), run.path)
        return header.id if header and header.id else super().session_id(run)

    def own_files(self, store: Store, runs: list[Run]) -> Iterator[list[str]]:
        return ([run.path, *run.members, *files_below(store, (run.path, *run.members))] for run in runs)

    def transcripts(self, store: Store, path: str, agents: list[str]) -> Iterator[Transcript]:
        from supervise.readers.sources.pi.reader import read_transcripts

        return read_transcripts(store, path, agents)


def _workers_files(store: Store, path: str) -> set[str]:
    """As its own file names them."""
    from supervise.readers.sources.pi.reader import scan_session

    with suppress(OSError):
        if header := read_header(store, path):
            return {clue.path for clue in scan_session(store, path, header).clues if clue.path}
    return set()
