"""The files of one session: its transcript, that one's copies, and the workers and teammates beside it."""

import re
from collections import defaultdict
from contextlib import suppress
from functools import cache
from typing import TypeAlias

from supervise.base.times import instant
from supervise.readers.kit.artifacts import files_under, join
from supervise.readers.kit.compression import TRANSCRIPT_ENDINGS
from supervise.readers.kit.resuming import scan
from supervise.readers.kit.streaming import Scanner
from supervise.readers.sources.claude_code.copies import group_copies
from supervise.readers.sources.claude_code.files import (
    Header,
    agent_of,
    folder_of,
    followed,
    header,
    is_worker_file,
    name_of,
    stem,
    transcript_at,
)
from supervise.readers.stores.base import Listing, Store
from supervise.readers.stores.disk import links_among
from supervise.record.journal import Row

# By each session's transcript, its other files. Where the transcript is gone, a worker's file stands for it.
Families: TypeAlias = dict[str, list[str]]

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class _Hire(Row, rename=None):
    status: str | None = None
    agent_id: str | None = None


class _Result(Row):
    tool_use_result: _Hire | str | None = None


class _HireScanner(Scanner[_Result, set[str | None]]):
    """Finds the teammates that a session started."""

    def __init__(self) -> None:
        super().__init__("a session's transcript", _Result)
        self._hires: set[str | None] = set()

    def _take(self, rows: list[_Result]) -> None:
        results = (row.tool_use_result for row in rows)
        self._hires |= {one.agent_id for one in results if isinstance(one, _Hire) and one.status == "teammate_spawned"}

    def _found(self) -> set[str | None]:
        return self._hires


def families(store: Store, paths: list[str]) -> Families:
    links = links_among(paths) if store.on_disk else set()
    targets = {followed(store, path) if path in links else path for path in paths}
    for target in targets - set(paths):
        targets.update(filter(is_worker_file, _transcripts_in(store, folder_of(target))))
    sessions: dict[str, Header] = {}
    workers: dict[str, list[str]] = defaultdict(list)
    unreadable: Families = {}
    for path in sorted(targets):
        try:
            found = header(store, path)
            if agent_of(path):
                workers[_home(path, found)] += [path] if found else []
            elif found or store.list(stem(path) + "/subagents"):
                sessions[path] = found or Header()
        except OSError:
            # It may be a session, and is reported as one that cannot be read.
            unreadable |= {} if agent_of(path) else {path: []}
    groups = {root: copies for root, *copies in group_copies(store, sessions)}
    _join_teammates(store, groups, sessions)
    _join_workers(store, groups, sessions, workers)
    return groups | unreadable


def family_of(store: Store, path: str) -> tuple[str, list[str]] | None:
    """The session that one file belongs to. A lead's teammates are left until its transcript shows that it has any."""
    path = followed(store, path)
    found = header(store, path)
    if found and agent_of(path) and (root := transcript_at(store, _home(path, found))):
        path, found = root, header(store, root)
    elif found is None and not path.endswith(TRANSCRIPT_ENDINGS):
        return None
    beside = _transcripts_in(store, folder_of(path))
    wanted = beside if found and found.teammate else filter(is_worker_file, beside)
    groups = families(store, [path, *wanted]).items()
    return next(((root, rest) for root, rest in groups if path == root or path in rest), None)


def teammates_of(store: Store, root: str) -> list[str]:
    """The teammates that have sessions of their own, with their copies."""
    for first, rest in families(store, _transcripts_in(store, folder_of(root))).items():
        if root == first or root in rest:
            return [path for path in rest if (found := header(store, path)) and found.teammate]
    return []


def orphans_in(store: Store, folder: str, listing: Listing, parent: Listing | None) -> list[str]:
    """The workers' files in a session's folder, if the search will not come upon its transcript."""
    if not listing.get("subagents") or any(name.endswith(TRANSCRIPT_ENDINGS) for name in listing):
        return []
    name = folder.rpartition("/")[2]
    if parent and any(name + ending in parent for ending in TRANSCRIPT_ENDINGS):
        return []
    found = [path for path in files_under(store, join(folder, "subagents")) if is_worker_file(path)]
    if found and parent:
        # A session that moved to another project's folder is counted there.
        projects = folder_of(folder_of(folder))
        with suppress(OSError):
            if any(transcript_at(store, f"{join(projects, other)}/{name}") for other in store.list(projects) or ()):
                return []
    return found


def session_of(store: Store, path: str) -> str:
    """The id of the session that a file stands for. The program names a transcript for it, but a person may not."""
    if _UUID.fullmatch(name := name_of(path)):
        return name
    found = None
    with suppress(OSError):
        found = header(store, path)
    return (found and found.session_id) or (_home(path, found).rpartition("/")[2] if agent_of(path) else name)


def _transcripts_in(store: Store, folder: str) -> list[str]:
    return [join(folder, name) for name in store.list(folder) or () if name.endswith(TRANSCRIPT_ENDINGS)]


def _home(worker: str, found: Header | None) -> str:
    """Where its session's transcript should be, less the ending."""
    session, inside, _ = worker.rpartition("/subagents/")
    name = found.session_id if found and found.session_id and "/" not in found.session_id else name_of(worker)
    return session if inside else join(folder_of(worker), name)


def _join_workers(store: Store, groups: Families, sessions: dict[str, Header], workers: dict[str, list[str]]) -> None:
    """Version 2.0 keeps workers' files beside the session's."""
    roots: dict[str | None, str] = {}
    for root, rest in groups.items() if workers else ():
        for path in (*rest, root):
            name = sessions[path].session_id or name_of(path)
            roots[name] = roots[join(folder_of(path), name)] = roots[stem(path)] = root
    for home, files in workers.items():
        if files:
            name = home.rpartition("/")[2]
            root = roots.get(home) or roots.setdefault(name, transcript_at(store, home) or files[0])
            groups.setdefault(root, []).extend(path for path in files if path != root)


def _join_teammates(store: Store, groups: Families, sessions: dict[str, Header]) -> None:
    """A teammate's file does not name its lead. That is the latest session beside it to have started one so called."""

    @cache
    def hires(path: str) -> set[str | None]:
        return scan(store, [path], _HireScanner, purpose="hires")

    mates = [root for root in groups if sessions[root].teammate]
    leads = [(instant(sessions[root].started_at) or 0, root) for root in groups] if mates else []
    # A branch repeats the hires of the session that it came from, so it is asked last.
    leads.sort(key=lambda lead: (sessions[lead[1]].opening is not None, lead), reverse=True)
    for mate in mates:
        started, folder = instant(sessions[mate].started_at) or 0, folder_of(mate)
        for at, lead in leads:
            is_near = lead != mate and lead in groups and folder in map(folder_of, (lead, *groups[lead]))
            if is_near and at <= started and sessions[mate].teammate in hires(lead):
                groups[lead] += [mate, *groups.pop(mate)]
                break
