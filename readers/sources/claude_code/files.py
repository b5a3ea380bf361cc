"""What a transcript's name and first lines say about it."""

import os
from typing import Any

from msgspec import Struct, field

from supervise.readers.kit.artifacts import files_under
from supervise.readers.kit.compression import TRANSCRIPT_ENDINGS, plain_name
from supervise.readers.kit.sniffing import first_rows
from supervise.readers.stores.base import Store
from supervise.record.journal import Row

# How the ids begin of the agents that the program starts for itself.
SIDE_AGENTS = ("acompact", "aprompt_suggestion", "aside_question")


class _Line(Row):
    type: str | None = None
    session_id: str | None = None
    # As a headless stream spells it.
    stream_id: Any = field(default=None, name="session_id")
    uuid: str | None = None
    timestamp: str | float | None = None
    team_name: str | None = None
    agent_name: str | None = None
    forked_from: Any = None


class Header(Struct, gc=False):
    session_id: str | None = None
    has_message: bool = False
    started_at: str | float | None = None
    # The times of the first stamped line and the first message. A copy has the same ones, and a fork does not.
    opening: tuple[str | float | None, ...] | None = None
    # `name@team`, if it is a teammate's own session.
    teammate: str | None = None


def header(store: Store, path: str) -> Header | None:
    """None if the file is no transcript."""
    found = Header()
    for line in first_rows(store, path, _Line):
        if line.stream_id and not (line.session_id or found.session_id):
            return None
        found.session_id = found.session_id or (line.session_id if line.type else None)
        found.started_at = found.started_at or line.timestamp
        if line.type in ("user", "assistant") and (line.uuid or found.session_id):
            found.has_message = True
            found.opening = None if line.forked_from else (found.started_at, line.timestamp)
            found.teammate = f"{line.agent_name}@{line.team_name}" if line.agent_name and line.team_name else None
            return found
    return found if found.session_id else None


def stem(path: str) -> str:
    """Without its endings. For a session's transcript, that is the session's own folder."""
    return plain_name(path).removesuffix(".jsonl").removesuffix(".meta.json")


def name_of(path: str) -> str:
    return stem(path).rpartition("/")[2]


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def agent_of(path: str) -> str | None:
    name = path.rpartition("/")[2]
    return stem(name).removeprefix("agent-") if name.startswith("agent-") else None


def is_worker_file(path: str) -> bool:
    return path.endswith(TRANSCRIPT_ENDINGS) and path.rpartition("/")[2].startswith("agent-")


def transcript_at(store: Store, without_ending: str) -> str | None:
    return next((path for ending in TRANSCRIPT_ENDINGS if store.stamp(path := without_ending + ending)), None)


def files_of_session(store: Store, found: list[str]) -> list[str]:
    """Those that a search found, and all in their `subagents/` folders, which it does not enter."""
    homes = [stem(file) for file in found if not agent_of(file)]
    homes += [file.rpartition("/subagents/")[0] for file in found if "/subagents/" in file]
    below = (file for home in dict.fromkeys(homes) for file in files_under(store, f"{home}/subagents"))
    return list(dict.fromkeys([*found, *below]))


def followed(store: Store, path: str) -> str:
    """Where a link to a transcript leads, since that is where its workers are."""
    if store.on_disk and os.path.islink(path) and (target := os.path.realpath(path)).endswith(TRANSCRIPT_ENDINGS):
        return target
    return path
