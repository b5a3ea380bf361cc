"""Which files make one session. A resume or an upgrade leaves several with the same id."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from posixpath import basename, dirname

from msgspec import Struct

from supervise.readers.kit.artifacts import files_under, join, read_utf8
from supervise.readers.kit.compression import TRANSCRIPT_ENDINGS, start_of
from supervise.readers.stores.base import Store
from supervise.readers.stores.followed import remembered

_ENDINGS = (".json", *TRANSCRIPT_ENDINGS)
_HEADER_BYTES = 1024
_ROOT_NAME = r"session-\d{4}-\d\d-\d\dT\d\d-\d\d-([\w-]{1,8})\.json(?:l(?:\.gz|\.zst)?)?"
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_WORKER_NAME = rf"{_UUID}\.jsonl(?:\.gz|\.zst)?|[a-z0-9]{{5,6}}\.json"


class Family(Struct):
    id: str
    # Oldest first. Empty if only workers' files are left.
    roots: list[str] = []
    # Each one's files, by its id.
    workers: dict[str, list[str]] = {}

    @property
    def paths(self) -> tuple[str, ...]:
        return (*self.roots, *(path for paths in self.workers.values() for path in paths))


def families(store: Store, paths: Iterable[str]) -> list[Family]:
    stated = {path: _stated_id(store, path) for path in paths}
    known = {key for key in stated.values() if key}
    roots: dict[str, str] = {}
    workers: dict[str, str] = {}
    for path, key in stated.items():
        named = _id_in_name(path) if "session-" in path else None
        may_be_worker = not named and (known or "chats/" in path) and key != basename(dirname(path))
        if may_be_worker and _is_among_workers(path, known):
            if key or re.fullmatch(_WORKER_NAME, basename(path)):
                workers[path] = key or basename(path).partition(".")[0]
        elif key := key or named:
            roots[path] = key
    whole_ids = {key[:8]: key for key in sorted({*known, *(basename(dirname(path)) for path in workers)})}
    found: dict[str, Family] = {}
    for path in sorted(roots, key=lambda path: (not _id_in_name(path), basename(path), path)):
        key = stated[path] or whole_ids.get(roots[path], roots[path])
        found.setdefault(key, Family(key)).roots.append(path)
    for path, key in sorted(workers.items()):
        root = basename(dirname(path))
        found.setdefault(root, Family(root)).workers.setdefault(key, []).append(path)
    return list(found.values())


def family_of(store: Store, path: str) -> Family | None:
    """The session that one file, or a folder of workers, belongs to."""
    if store.stamp(path) is None:
        inside = files_under(store, path, 0) if _is_among_workers(join(path, "_"), set()) else []
        return next(filter(None, (family_of(store, file) for file in inside)), None)
    if not (alone := families(store, [path])):
        return None
    if store.on_disk and os.path.islink(path):
        return family_of(store, os.path.realpath(path).replace(os.sep, "/")) or alone[0]
    key, folder = alone[0].id, dirname(path)
    if alone[0].workers or (not _id_in_name(path) and re.fullmatch(_UUID, basename(folder))):
        key, folder = basename(folder), dirname(folder)
    nearby = [path]
    for name, is_folder in (store.list(folder) or {}).items():
        if is_folder and name.startswith(key):
            nearby += [file for file in files_under(store, join(folder, name), 0) if basename(file)[0] != "."]
        elif not is_folder and key[:8] in name and name[0] != ".":
            nearby.append(join(folder, name))
    found = families(store, [file for file in nearby if file == path or file.endswith(_ENDINGS)])
    return next((family for family in found if path in family.paths), None)


def is_document(store: Store, path: str) -> bool:
    """Whether it is one indented object, as older versions wrote. A piped file has no name to tell by."""
    if path.endswith(_ENDINGS):
        return path.endswith(".json")
    with suppress(OSError):
        return read_utf8(store, path, _HEADER_BYTES).startswith((b"{\n", b"{\r"))
    return False


def _id_in_name(path: str) -> str | None:
    return named[1] if (named := re.fullmatch(_ROOT_NAME, basename(path))) else None


def _is_among_workers(path: str, sessions: set[str]) -> bool:
    above, _, folder = dirname(path).rpartition("/")
    return folder in sessions or (basename(above) == "chats" and bool(re.fullmatch(_UUID, folder)))


def _stated_id(store: Store, path: str) -> str | None:
    # A file that cannot be read is still known by its name or place, and its reading then says why.
    with suppress(OSError):
        return remembered(_read_id, store, path)
    return None


def _read_id(store: Store, path: str) -> str | None:
    start = start_of(store, path, _HEADER_BYTES)
    # An archive of sessions shows a header too, among its zero bytes.
    if b'"projectHash"' not in start or b"\0" in start.lstrip(b"\0"):
        return None
    found = re.search(rb'"sessionId"\s*:\s*"([\w.-]+)"', start)
    return found[1].decode() if found else None
