"""Opens an opencode store of either kind: a database, or the folder of JSON files that versions before 1.2 keep."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from supervise.base.lines import decode_or
from supervise.readers.kit.artifacts import read_utf8
from supervise.readers.kit.copies import Holding, find_copies, namesakes, nearest_first
from supervise.readers.source import Run
from supervise.readers.sources.opencode.database import open_database
from supervise.readers.sources.opencode.homes import holds_json_store
from supervise.readers.sources.opencode.kept import STAND_IN, DatabaseWithCopies, copies_folder
from supervise.readers.sources.opencode.records import OpencodeMessage, OpencodeSession, Part, Sessions
from supervise.readers.stores.base import Store
from supervise.readers.stores.kept import Extract, kept_store
from supervise.readers.stores.watched import report_fault


class _FileSessions:
    def __init__(self, store: Store, folder: str) -> None:
        self._store, self._storage = store, f"{folder}/storage"
        projects = store.list(f"{self._storage}/session") or {}
        paths = (path for project in projects for path in self._paths(f"session/{project}"))
        found = {path: decode_or(read_utf8(store, path), OpencodeSession, OpencodeSession()) for path in paths}
        self.rows = {row.id: row for row in found.values() if row.id}
        self._path_of = {row.id: path for path, row in found.items()}

    def _paths(self, folder: str) -> list[str]:
        names = sorted(self._store.list(f"{self._storage}/{folder}") or {}) if "/.." not in folder else []
        return [f"{self._storage}/{folder}/{name}" for name in names if name.endswith(".json")]

    def _files(self, folder: str) -> Iterator[bytes]:
        return (read_utf8(self._store, path) for path in self._paths(folder))

    def files_of(self, session: str) -> list[str]:
        parts = [path for message in self.messages(session) for path in self._paths(f"part/{message.id}")]
        return [self._path_of[session], *self._paths(f"message/{session}"), *parts]

    def messages(self, session: str) -> Iterator[OpencodeMessage]:
        found = [
            decode_or(data, OpencodeMessage, OpencodeMessage(is_damaged=True))
            for data in self._files(f"message/{session}")
        ]
        found.sort(key=lambda message: message.time.created or 0, reverse=True)
        while found:
            message = found.pop()
            message.is_old_layout = True
            message.parts = [decode_or(data, Part, Part(is_damaged=True)) for data in self._files(f"part/{message.id}")]
            yield message

    def has_lost_messages(self, session: str) -> bool:
        """Parts are filed by message alone, so those of a lost one cannot be traced to a session."""
        return False


@contextmanager
def open_sessions(store: Store, path: str) -> Iterator[Sessions]:
    try:
        if store.stamp(path) is None and holds_json_store(store, path):
            yield _FileSessions(store, path)
            return
        with _open_database(store, path) as sessions:
            yield sessions
    except OSError:
        report_fault(store)
        raise


@contextmanager
def _open_database(store: Store, path: str) -> Iterator[DatabaseWithCopies]:
    kept = list(store.list(copies_folder(path)) or ()) if store.on_disk else []
    if kept and store.read(path, len(STAND_IN) + 1) == STAND_IN:
        yield DatabaseWithCopies(store, path, None, kept)
        return
    with store.local_copy(path) as local, open_database(local) as present:
        yield DatabaseWithCopies(store, path, present, kept)


def own_files(store: Store, path: str, roots: list[str | None]) -> Iterator[list[str | Extract]]:
    """What is to be kept of each root session, with its descendants."""
    with open_sessions(store, path) as sessions:
        children = children_by_parent(sessions)
        for root in roots:
            family = _family(children, root or "")
            if isinstance(sessions, DatabaseWithCopies):
                yield [
                    Extract(path, None if kept_store().kept_size(path) else STAND_IN),
                    *map(sessions.extract, family),
                ]
            elif isinstance(sessions, _FileSessions):
                yield [file for key in family for file in sessions.files_of(key)]


def _family(children: dict[str | None, list[OpencodeSession]], root: str) -> list[str]:
    family = [root]
    for key in family:
        family += [child.id for child in children.get(key, []) if child.id != root]
    return family


def children_by_parent(sessions: Sessions) -> dict[str | None, list[OpencodeSession]]:
    """In order of creation. A session whose parent is gone is a root, under None."""
    children: dict[str | None, list[OpencodeSession]] = defaultdict(list)
    for row in sorted(sessions.rows.values(), key=lambda row: row.created_at):
        children[row.parent_id if row.parent_id in sessions.rows else None].append(row)
    return children


def copied_sessions(store: Store, runs: list[Run]) -> dict[Run, Run]:
    """A backup of a store holds its sessions as they once were, and so do the files that a database took over."""
    contested: dict[str, list[Run]] = defaultdict(list)
    for run in namesakes({run: run.session for run in runs}):
        contested[run.path].append(run)
    held: dict[Run, Holding] = {}
    for path in nearest_first(contested):
        held |= {run: Holding({run.session}) for run in contested[path]}
        with suppress(OSError), open_sessions(store, path) as sessions:
            children = children_by_parent(sessions)
            for run in contested[path]:
                held[run] = Holding({run.session}, _progress(sessions, children, run.session or ""))
    return find_copies(held)


def _progress(sessions: Sessions, children: dict[str | None, list[OpencodeSession]], root: str) -> tuple[int, int]:
    """How many messages a session and its descendants have, and how many of those are complete."""
    ends = [message.time.completed for key in _family(children, root) for message in sessions.messages(key)]
    return len(ends), sum(map(bool, ends))
