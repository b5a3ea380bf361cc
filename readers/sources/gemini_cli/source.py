"""Where Gemini CLI keeps its sessions, and how they are found."""

import os
from collections.abc import Iterator

from supervise.readers.kit.compression import TRANSCRIPT_ENDINGS
from supervise.readers.source import ReadOptions, Run, Source, home_folder
from supervise.readers.sources.gemini_cli.family import families, family_of
from supervise.readers.stores.base import Store
from supervise.readers.stores.kept import local_store
from supervise.record.bundle import Bundle
from supervise.record.text import Transcript


class GeminiCliSource(Source):
    description = "a Gemini CLI session"
    file_endings = (".json", *TRANSCRIPT_ENDINGS)

    def recognise(self, store: Store, path: str, options: ReadOptions) -> Run | None:
        family = family_of(store, path)
        return Run(self.name, family.paths[0], members=family.paths[1:]) if family else None

    def runs_in_files(self, store: Store, paths: list[str], options: ReadOptions) -> list[Run]:
        found = families(store, paths)
        if len(found) == 1 and (len(paths) == 1 or not found[0].roots):
            # A file or a folder of workers was named, and the rest of its session is beside it.
            return super().runs_in_files(store, [found[0].paths[0]], options)
        return [Run(self.name, family.paths[0], members=family.paths[1:]) for family in found]

    def read(self, store: Store, run: Run, options: ReadOptions) -> Bundle:
        from supervise.readers.sources.gemini_cli.reader import read_session

        return read_session(store, run.path, run.members)

    def homes(self) -> list[str]:
        home = home_folder("GEMINI_CLI_HOME", "~")
        # The second is where it keeps them in the macOS sandbox.
        return [os.path.join(home, ".gemini", "tmp"), os.path.join(home, ".cache", ".gemini", "tmp")]

    def session_id(self, run: Run) -> str:
        """A file's name has only the start of it."""
        found = families(local_store(), [run.path, *run.members[:1]])
        return found[0].id if found else super().session_id(run)

    def own_files(self, store: Store, runs: list[Run]) -> Iterator[list[str]]:
        """`.project_root` names the working folder."""
        for run in runs:
            files = [run.path, *run.members]
            roots = {f"{file.rpartition('/chats/')[0]}/.project_root" for file in files if "/chats/" in file}
            yield [*files, *filter(store.stamp, roots)]

    def transcripts(self, store: Store, path: str, agents: list[str]) -> Iterator[Transcript]:
        from supervise.readers.sources.gemini_cli.reader import read_transcripts

        return read_transcripts(store, path, agents)
