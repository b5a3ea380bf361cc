"""Where Claude Code keeps its sessions, and how they are found."""

import os
from contextlib import suppress
from typing import Any

from supervise.readers.kit.reading import TranscriptSource
from supervise.readers.source import ReadOptions, Run, home_folder
from supervise.readers.sources.claude_code.family import families, family_of, orphans_in, session_of
from supervise.readers.stores.base import Listing, Store
from supervise.readers.stores.disk import DISK


class ClaudeCodeSource(TranscriptSource):
    description = "a Claude Code transcript"
    reader_module = "supervise.readers.sources.claude_code.reader"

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

    def homes(self) -> list[str]:
        return [os.path.join(home_folder("CLAUDE_CONFIG_DIR", "~/.claude"), "projects")]

    def session_id(self, run: Run) -> str:
        return session_of(DISK, run.path)

    def paths_in_hook(self, payload: dict[str, Any]) -> list[str] | None:
        """Other harnesses copy this key. Whose transcript it is, the file's content says."""
        return [os.path.expanduser(path)] if isinstance(path := payload.get("transcript_path"), str) else None
