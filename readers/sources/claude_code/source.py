"""Where Claude Code keeps its sessions, and how they are found."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from supervise.readers.kit.artifacts import files_under
from supervise.readers.kit.compression import TRANSCRIPT_ENDINGS
from supervise.readers.source import ReadOptions, Run, Source, TextFiles, home_folder
from supervise.readers.sources.claude_code.family import families, family_of, orphans_in, session_of
from supervise.readers.sources.claude_code.files import agent_of, files_of_session, stem
from supervise.readers.stores.base import Listing, Store
from supervise.readers.stores.kept import local_store
from supervise.record.bundle import Bundle
from supervise.record.text import Transcript

# It starts at a rare letter, which is several times as fast.
_WORKER_IDS = rb'Id"(?<="agentId"):\s*"([\w-]+)"'


class ClaudeCodeSource(Source):
    description = "a Claude Code transcript"
    file_endings = TRANSCRIPT_ENDINGS

    def recognise(self, store: Store, path: str, options: ReadOptions) -> Run | None:
        found = family_of(store, path)
        return Run(self.name, found[0], members=tuple(found[1])) if found else None

    def runs_in_folder(
        self, store: Store, folder: str, listing: Listing, parent: Listing | None, options: ReadOptions
    ) -> list[Run] | None:
        """A search does not enter `subagents/`, so this is where the workers of a lost transcript are found."""
        orphans = orphans_in(store, folder, listing, parent)
        return (self.runs_in_files(store, orphans, options) or None) if orphans else None

    def runs_in_files(self, store: Store, paths: list[str], options: ReadOptions) -> list[Run]:
        if len(paths) == 1:
            # The file may have been named by itself, and then its workers are not among the paths.
            with suppress(OSError):
                return super().runs_in_files(store, paths, options)
        return [Run(self.name, root, members=tuple(rest)) for root, rest in families(store, paths).items()]

    def read(self, store: Store, run: Run, options: ReadOptions) -> Bundle:
        from supervise.readers.sources.claude_code.reader import ClaudeCodeReader

        return ClaudeCodeReader(store, run.path, run.members, options).read()

    def homes(self) -> list[str]:
        return [os.path.join(home_folder("CLAUDE_CONFIG_DIR", "~/.claude"), "projects")]

    def session_id(self, run: Run) -> str:
        return session_of(local_store(), run.path)

    def own_files(self, store: Store, runs: list[Run]) -> Iterator[list[str]]:
        """Beside `subagents/`, a session's folder has the results that were too long for its transcript."""
        for run in runs:
            files = files_of_session(store, [run.path, *run.members])
            results = (f"{stem(file)}/tool-results" for file in (run.path, *run.members) if not agent_of(file))
            yield files + [file for folder in results for file in files_under(store, folder)]

    def transcripts(self, store: Store, path: str, agents: list[str]) -> Iterator[Transcript]:
        from supervise.readers.sources.claude_code.scanner import read_transcripts

        return read_transcripts(store, path, agents)

    def text_files(self, store: Store, run: Run) -> TextFiles:
        return TextFiles(files_of_session(store, [run.path, *run.members]), _WORKER_IDS)

    def paths_in_hook(self, payload: dict[str, Any]) -> list[str] | None:
        """Other harnesses copy this key. Whose transcript it is, the file's content says."""
        return [os.path.expanduser(path)] if isinstance(path := payload.get("transcript_path"), str) else None
