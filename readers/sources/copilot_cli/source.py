"""Where Copilot CLI keeps its sessions, and how they are found."""

import os
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from supervise.base.errors import SuperviseError
from supervise.readers.kit.artifacts import join
from supervise.readers.kit.compression import TRANSCRIPT_ENDINGS, fullest_first
from supervise.readers.kit.sniffing import first_rows
from supervise.readers.source import ReadOptions, Run, Source, home_folder
from supervise.readers.stores.base import Store
from supervise.schema.bundle import Bundle
from supervise.schema.chat import ChatMessage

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
        first = _first_type(store, file)
        # Only its place tells a session that has lost its first line from the program's printed output.
        return Run(self.name, file) if first == "session.start" or (first and _is_in_place(file)) else None

    def runs_in_files(self, store: Store, paths: list[str], options: ReadOptions) -> list[Run]:
        """A session that is there twice counts once."""
        likely = paths if len(paths) == 1 else list(filter(_is_in_place, paths))
        copies: dict[str, list[str]] = defaultdict(list)
        for run in super().runs_in_files(store, likely, options):
            copies[_started_id(store, run.path) or run.path].append(run.path)
        ranked = (fullest_first(store, same) for same in copies.values())
        return [Run(self.name, path, members=tuple(others)) for path, *others in ranked]

    def why_no_run(self, store: Store, path: str, options: ReadOptions) -> str | None:
        if _first_type(store, path):
            return f"Copilot CLI's printed events, which have no usage. Give the session's {_EVENTS}"
        return None

    def read(self, store: Store, run: Run, options: ReadOptions) -> Bundle:
        from supervise.readers.sources.copilot_cli.reader import read_session

        return read_session(store, run.path, self.session_id(run))

    def homes(self) -> list[str]:
        return [os.path.join(home_folder("COPILOT_HOME", "~/.copilot"), _HOME)]

    def session_id(self, run: Run) -> str:
        folder, name = os.path.split(run.path)
        return (name.startswith(_EVENTS) and os.path.basename(folder)) or super().session_id(run)

    def messages(self, store: Store, path: str, agent: str) -> Iterator[ChatMessage]:
        from supervise.readers.sources.copilot_cli.chat import turns

        return turns(store, path, agent)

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


def _started_id(store: Store, path: str) -> str | None:
    start = next((row.data for row in first_rows(store, path, _Opening) if row.type == "session.start"), None)
    return key if start and isinstance(key := start.get("sessionId"), str) else None


def _first_type(store: Store, path: str) -> str | None:
    for row in first_rows(store, path, _Opening):
        if row.type in _TELLING_TYPES and row.data is not None:
            return row.type
        if row.type and "." not in row.type:
            break
    return None
