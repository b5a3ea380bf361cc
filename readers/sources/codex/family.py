"""Which rollout files make one thread, and which threads one session."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from supervise.readers.kit.artifacts import files_under, join
from supervise.readers.kit.compression import TRANSCRIPT_ENDINGS, chunks
from supervise.readers.sources.codex.header import ThreadHeader, is_older, read_meta, thread_in_name
from supervise.readers.stores.base import Store
from supervise.readers.stores.followed import remembered

HOMES = ("sessions", "archived_sessions")


class Thread(Struct):
    meta: ThreadHeader
    # In the order they were begun. Some may be copies of others.
    paths: list[str]


def threads_in(store: Store, paths: Iterable[str]) -> dict[str, Thread]:
    """By id."""
    files = []
    for path in sorted(set(paths), reverse=True):
        with suppress(OSError):
            files += [(path, meta)] if (meta := remembered(read_meta, store, path)) else []
    files.sort(key=lambda file: (file[1].is_later_file, file[1].is_lost, _name_order(file[0])))
    threads: dict[str, Thread] = {}
    for path, meta in files:
        threads.setdefault(meta.id or "", Thread(meta, [])).paths.append(path)
    for key, thread in threads.items():
        if thread.meta.is_lost and (parent := _spawner(store, key, threads)):
            thread.meta = replace(thread.meta, source={"subagent": {"thread_spawn": {"parent_thread_id": parent}}})
    return threads


def _name_order(path: str) -> tuple[bool, str]:
    """Codex's own names hold the time, and come before those that people gave to links and copies."""
    name = path.rpartition("/")[2]
    return not name.startswith("rollout-"), name


def _spawner(store: Store, key: str, threads: dict[str, Thread]) -> str | None:
    """The oldest thread in the same folder that names this one as its worker."""
    mention = re.compile(rb'agent_(?:thread_)?id\\?": ?\\?"' + key.encode())
    folder = threads[key].paths[0].rpartition("/")[0]
    for other, thread in sorted(threads.items()):
        for path in thread.paths if is_older(other, key) else ():
            tail = b""
            with suppress(OSError):
                for chunk in chunks(store, path) if path.rpartition("/")[0] == folder else ():
                    if mention.search(tail + chunk):
                        return other
                    tail = chunk[-100:]
    return None


def families(store: Store, paths: list[str]) -> dict[str, tuple[str, ...]]:
    """Each root's first file, with its others, its descendants' and those of the thread it was forked from."""
    threads = threads_in(store, paths)
    children: dict[str | None, list[str]] = defaultdict(list)
    for key, thread in sorted(threads.items()):
        # A worker whose parent's file is gone still belongs to its root.
        above = (thread.meta.parent, thread.meta.session_id) if thread.meta.parent else ()
        children[next((other for other in above if other in threads and other != key), None)].append(key)
    found = {}
    for root in children[None]:
        members = [root]
        for key in members:
            members += children.get(key, [])
        origin = threads[root].meta.forked_from_id
        members += [origin] if origin in threads and origin not in members else []
        first, *others = (path for key in members for path in threads[key].paths)
        found[first] = tuple(others)
    return found


def family_of(store: Store, path: str, meta: ThreadHeader) -> tuple[str, tuple[str, ...]]:
    """The root's file and its members, from any one file of the session."""
    found = families(store, _with_neighbours(store, path, meta))
    holders = [root for root, members in found.items() if path == root or path in members]
    # A fork lists the files of the thread that it came from, which is not part of it.
    root = min(holders, key=lambda root: (root != path, _is_fork_of(store, root, meta)), default=path)
    return root, found.get(root, ())


def thread_and_origin(store: Store, path: str, meta: ThreadHeader) -> dict[str, Thread]:
    """By id: a file's thread and the one it was forked from. Files that are named for others stay unopened."""
    wanted = (None, thread_in_name(path), meta.id, meta.forked_from_id)
    return threads_in(store, (file for file in _with_neighbours(store, path, meta) if thread_in_name(file) in wanted))


def _with_neighbours(store: Store, path: str, meta: ThreadHeader) -> list[str]:
    paths = _nearby(store, path, meta)
    if store.on_disk and os.path.islink(path):
        paths += _nearby(store, os.path.realpath(path).replace(os.sep, "/"), meta)
    return [path, *(other for other in paths if other.endswith(TRANSCRIPT_ENDINGS))]


def _is_fork_of(store: Store, path: str, meta: ThreadHeader) -> bool:
    return bool((other := read_meta(store, path)) and other.forked_from_id == meta.id)


def _nearby(store: Store, path: str, meta: ThreadHeader) -> list[str]:
    parts = path.split("/")
    depth = next((depth for depth in (5, 2) if len(parts) >= depth and parts[-depth] in HOMES), None)
    if depth is None:
        return files_under(store, "/".join(parts[:-1]), 0)
    # Workers start after their root, so earlier years and months can be left out, unless the search looks back.
    looks_back = meta.parent or meta.forked_from_id or meta.history_base or depth == 2
    since, home = "" if looks_back else "/".join(parts[-4:-2]), "/".join(parts[:-depth])
    return [found for name in HOMES for found in files_under(store, join(home, name), 3, since)]
