"""Sorts a session's files by what they hold. A file may be there several times, in other folders or packed."""

from collections import defaultdict
from contextlib import suppress

from msgspec import Struct

from supervise.base import limits
from supervise.base.lines import decode_or
from supervise.readers.kit.compression import fullest_first, plain_name, start_of
from supervise.readers.sources.claude_code.files import (
    agent_of,
    files_of_session,
    header,
    is_worker_file,
    name_of,
)
from supervise.readers.sources.claude_code.lines import AgentMeta
from supervise.readers.sources.claude_code.ownership import OWN
from supervise.readers.stores.base import Store


class Transcript(Struct):
    # The fullest comes first.
    copies: list[str]
    is_session: bool
    teammate: str | None = None
    workflow: str | None = None


class Inventory(Struct):
    # By agent id. The session's own is `OWN`, unless it is gone.
    transcripts: dict[str, Transcript] = {}
    metas: dict[str, AgentMeta] = {}
    side_calls: list[str] = []


def take_inventory(store: Store, path: str, members: tuple[str, ...]) -> Inventory:
    found, files = Inventory(), [path, *members]
    sessions = [file for file in files if not agent_of(file)]
    for file in sessions:
        # A copy of a teammate's own session is still that session.
        teammate = _teammate(store, file) if file != path else None
        name = teammate.partition("@")[0] if teammate and teammate != _teammate(store, path) else None
        found.transcripts.setdefault(name_of(file) if name else OWN, Transcript([], True, name)).copies.append(file)
    workers: dict[str, list[str]] = defaultdict(list)
    for file in files_of_session(store, files):
        if agent := agent_of(file):
            if is_worker_file(file) or file == path:
                workers[agent].append(file)
            elif plain_name(file).endswith(".meta.json") and (meta := _meta(store, file)):
                found.metas.setdefault(agent, meta)
        elif plain_name(file).endswith("calls.jsonl.record"):
            found.side_calls.append(file)
    for agent, copies in workers.items():
        workflow = copies[0].partition("/subagents/workflows/")[2].partition("/")[0]
        found.transcripts[agent] = Transcript(fullest_first(store, copies), False, workflow=workflow or None)
    return found


def _teammate(store: Store, path: str) -> str | None:
    with suppress(OSError):
        return found.teammate if (found := header(store, path)) else None
    return None


def _meta(store: Store, path: str) -> AgentMeta | None:
    with suppress(OSError):
        return decode_or(start_of(store, path, limits.LINE_BYTES), AgentMeta, None)
    return None
