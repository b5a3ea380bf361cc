"""Where Copilot CLI keeps its sessions, and how they are found."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct

from supervise.base.errors import SuperviseError
from supervise.readers.kit.artifacts import join
from supervise.readers.kit.compression import TRANSCRIPT_ENDINGS
from supervise.readers.kit.copies import one_run_per_session
from supervise.readers.kit.sniffing import first_rows
from supervise.readers.source import ReadOptions, Run, Source, TextFiles, home_folder
from supervise.readers.stores.base import Store
from supervise.readers.stores.kept import local_store
from supervise.record.bundle import Bundle
from supervise.record.text import Transcript

_EVENTS, _HOME = "events.jsonl", "session-state"
_TELLING_TYPES = ("session.start", "user.message", "assistant.turn_start", "assistant.message")


class _Opening(Struct):
    type: str = ""
    data: dict[str, Any] | None = None


class CopilotSource(Source):
    description = "a Copilot CLI session"
    file_endings = TRANSCRIPT_ENDINGS

    def recognise(self, store: Store, path: str, options: ReadOptions) -> Run | None:
        file = path if store.stamp(path) else join(path, _EVENTS)
        return Run(self.name, file) if _session_in(store, file) else None

    def runs_in_files(self, store: Store, paths: list[str], options: ReadOptions) -> list[Run]:
        likely = paths if len(paths) == 1 else filter(_is_in_place, paths)
        sessions = {path: session for path in likely if (session := _session_in(store, path))}
        return one_run_per_session(self.name, store, sessions)

    def why_no_run(self, store: Store, path: str, options: ReadOptions) -> str | None:
        if _opening(store, path):
            return f"Copilot CLI's printed events, which have no usage. Give the session's {_EVENTS}"
        return None

    def read(self, store: Store, run: Run, options: ReadOptions) -> Bundle:
        from supervise.readers.sources.copilot_cli.reader import read_session

        return read_session(store, run.path, self._id_in_path(run))

    def homes(self) -> list[str]:
        return [os.path.join(home_folder("COPILOT_HOME", "~/.copilot"), _HOME)]

    def session_id(self, run: Run) -> str:
        with suppress(OSError):
            if (recorded := _session_in(local_store(), run.path)) and recorded != run.path:
                return recorded
        return self._id_in_path(run)

    def _id_in_path(self, run: Run) -> str:
        folder, name = os.path.split(run.path)
        return (name.startswith(_EVENTS) and os.path.basename(folder)) or super().session_id(run)

    def own_files(self, store: Store, runs: list[Run]) -> Iterator[list[str]]:
        """`workspace.yaml` has the session's name."""
        for run in runs:
            files = [run.path, *run.members]
            yield [*files, *filter(store.stamp, (join(os.path.dirname(file), "workspace.yaml") for file in files))]

    def transcripts(self, store: Store, path: str, agents: list[str]) -> Iterator[Transcript]:
        from supervise.readers.sources.copilot_cli.reader import read_transcripts

        return read_transcripts(store, path, agents)

    def text_files(self, store: Store, run: Run) -> TextFiles:
        return TextFiles([run.path, *run.members])

    def paths_in_hook(self, payload: dict[str, Any]) -> list[str] | None:
        """`sessionEnd` gives no path, and `agentStop` fires for workers too, with their id as the session's."""
        session, given = payload.get("sessionId"), payload.get("transcriptPath")
        if not isinstance(session, str) or "transcript_path" in payload:
            return None
        if given and isinstance(given, str):
            return [given] if session in given and not payload.get("agentId") else []
        (home,) = self.homes()
        for path in (os.path.join(home, session, _EVENTS), os.path.join(home, f"{session}.jsonl")):
            if os.path.basename(session) == session and os.path.isfile(path):
                return [path]
        raise SuperviseError(f"No Copilot CLI session {session} was found in {home}")


def _is_in_place(path: str) -> bool:
    folder, name = os.path.split(path)
    return name.startswith(_EVENTS) or os.path.basename(folder) == _HOME


def _session_in(store: Store, path: str) -> str | None:
    """Its id, or else its path. None if the file holds no session."""
    first = _opening(store, path)
    if first and first.type == "session.start":
        key = (first.data or {}).get("sessionId")
        return key if key and isinstance(key, str) else path
    # Only its place tells a session that has lost its first line from the program's printed output.
    return path if first and _is_in_place(path) else None


def _opening(store: Store, path: str) -> _Opening | None:
    for row in first_rows(store, path, _Opening):
        if row.type in _TELLING_TYPES and row.data is not None:
            return row
        if row.type and "." not in row.type:
            break
    return None
