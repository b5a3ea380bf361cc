"""Where Codex keeps its sessions, and how they are found."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from supervise.base.errors import SuperviseError
from supervise.readers.kit.compression import TRANSCRIPT_ENDINGS
from supervise.readers.source import ReadOptions, Run, Source, TextFiles, home_folder
from supervise.readers.sources.codex.family import HOMES, families, family_of, threads_in
from supervise.readers.sources.codex.header import read_meta, thread_in_name
from supervise.readers.stores.base import Store
from supervise.readers.stores.disk import DISK
from supervise.readers.stores.kept import local_store
from supervise.record.bundle import Bundle
from supervise.record.text import Transcript

_UUID_LENGTH = 36
_WORKER_IDS = rb'_id(?:(?<=agent_id)|(?<=thread_id))\\?":\s*\\?"([0-9a-f-]{36})'


class CodexSource(Source):
    description = "a Codex rollout"
    file_endings = TRANSCRIPT_ENDINGS

    def recognise(self, store: Store, path: str, options: ReadOptions) -> Run | None:
        if meta := read_meta(store, path):
            root, members = family_of(store, path, meta)
            return Run(self.name, root, members=members)
        return None

    def runs_in_files(self, store: Store, paths: list[str], options: ReadOptions) -> list[Run]:
        if len(paths) == 1:
            # A file that was named has its workers beside it.
            return super().runs_in_files(store, paths, options)
        return [Run(self.name, root, members=members) for root, members in families(store, paths).items()]

    def read(self, store: Store, run: Run, options: ReadOptions) -> Bundle:
        from supervise.readers.sources.codex.reader import read_session

        return read_session(store, run.path, run.members, options)

    def homes(self) -> list[str]:
        return [os.path.join(home_folder("CODEX_HOME", "~/.codex"), name) for name in HOMES]

    def session_id(self, run: Run) -> str:
        if named := thread_in_name(run.path):
            return named
        with suppress(OSError):
            if (meta := read_meta(local_store(), run.path)) and meta.id:
                return meta.id
        return super().session_id(run)[-_UUID_LENGTH:]

    def own_files(self, store: Store, runs: list[Run]) -> Iterator[list[str]]:
        """A fork's members include the thread that it came from."""
        for run in runs:
            threads = threads_in(store, (run.path, *run.members))
            origins = {thread.meta.forked_from_id for thread in threads.values() if run.path in thread.paths}
            others = {path for key, thread in threads.items() if key in origins for path in thread.paths}
            yield [run.path, *(path for path in run.members if path not in others)]

    def transcripts(self, store: Store, path: str, agents: list[str]) -> Iterator[Transcript]:
        from supervise.readers.sources.codex.reader import read_transcript

        return (read_transcript(store, path) for _ in agents)

    def text_files(self, store: Store, run: Run) -> TextFiles:
        return TextFiles([run.path, *run.members], _WORKER_IDS, joins_parts=True)

    def paths_in_hook(self, payload: dict[str, Any]) -> list[str] | None:
        """`notify` gives only a thread's id, and fires for a worker's turn as it does for a root's."""
        thread = payload.get("thread-id") or payload.get("session_id")
        if payload.get("transcript_path") or not isinstance(thread, str):
            return None
        for path in (str(path) for home in self.homes() for path in Path(home).rglob("*.jsonl*")):
            if (thread_in_name(path) == thread or path.endswith(f"{thread}.jsonl")) and (meta := read_meta(DISK, path)):
                return [] if meta.parent else [path]
        raise SuperviseError(f"No Codex rollout of the thread {thread} was found")
