"""Where runs are kept. A store is only ever read."""

import hashlib
import io
import os
import posixpath
from functools import lru_cache

from supervise.base import limits
from supervise.base.errors import UsageError, reading
from supervise.base.lines import as_utf8
from supervise.readers.stores.base import STDIN, STDIN_REF, Store
from supervise.readers.stores.disk import wal_of
from supervise.readers.stores.kept import local_store
from supervise.readers.stores.packing import PACKED_STARTS, START_BYTES, unpacked_chunks, unpacked_start
from supervise.readers.stores.threads import concurrent_map

_LISTINGS_AT_ONCE = 32
# What SWE-bench calls its report on one instance, in a folder that is named after the instance.
INSTANCE_REPORT = "report.json"
_ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06")
_ARCHIVE_ENDINGS = (".tar.gz", ".tgz", ".zip", ".tar", ".tar.xz", ".txz", ".tar.bz2", ".tbz2", ".tar.zst", ".tzst")


def is_url(source: str) -> bool:
    return source.partition("://")[0].isalnum() and "://" in source


def locate(source: str | os.PathLike[str]) -> tuple[Store, str]:
    """The store and path that a path or URL means. A path may go on inside an archive: `out.zip/runs/a/SUP`."""
    return open_if_archive(*locate_file(source))


def locate_file(source: str | os.PathLike[str]) -> tuple[Store, str]:
    """The same, but a file stays a file unless its name says that it is an archive."""
    source = os.fspath(source)
    store: Store
    if source == STDIN:
        raise UsageError("This cannot be standard input. Save it to a file, and name that.")
    if source.partition("/")[0] == STDIN_REF:
        from supervise.readers.stores.piped import standard_input

        piped, inside = standard_input(), source.partition("/")[2]
        return (open_if_archive(piped, piped.path)[0], inside) if inside else (piped, piped.path)
    if is_url(source):
        from supervise.readers.stores.bucket import open_bucket

        store, path = open_bucket(source)
    else:
        path = os.path.abspath(source).replace(os.sep, "/")
        store = local_store(near=path)
    parts = path.split("/")
    with reading(store.ref(path)):
        for count, part in enumerate(parts, 1):
            if part.lower().endswith(_ARCHIVE_ENDINGS) and (stamp := store.stamp(file := "/".join(parts[:count]))):
                return _unpacked(store, file, stamp), "/".join(parts[count:])
    return store, path


def open_if_archive(store: Store, path: str) -> tuple[Store, str]:
    with reading(store.ref(path)):
        if (
            (store.on_disk or store.ref(path) == STDIN_REF)
            and (stamp := store.stamp(path))
            and _is_archive(store, path)
        ):
            return _unpacked(store, path, stamp), ""
    return store, path


def _is_archive(store: Store, path: str) -> bool:
    """A packed file is one only if it holds a tar archive."""
    return store.read(path, START_BYTES).startswith(_ZIP_STARTS) or unpacked_start(store, path, 262)[257:] == b"ustar"


@lru_cache(maxsize=4)
def _unpacked(store: Store, file: str, stamp: str) -> Store:
    from supervise.readers.stores.archive import unpack

    return unpack(store, file, stamp)


def named_stamp(source: str) -> str:
    """Changes with a file that the user named, or with its `-wal`; for a folder, with the reports in it."""
    store, path = locate(source)
    with reading(store.ref(path)):
        if store.stamp(path) is None and (reports := instance_reports(store, path)):
            return hashlib.sha256(repr([(report, store.stamp(report)) for report in reports]).encode()).hexdigest()
        return f"{store.stamp(path)} {store.stamp(wal_of(store, path))}"


def instance_reports(store: Store, folder: str) -> list[str]:
    """At any depth. No link is followed to a folder that was already seen."""
    reports, level, seen = [], [folder], set[str]()
    with concurrent_map(_LISTINGS_AT_ONCE, store.remote) as each:
        while level:
            places = {os.path.realpath(path) if store.on_disk else path: path for path in level}
            folders, level = [path for place, path in places.items() if place not in seen], []
            seen.update(places)
            for path, listing in zip(folders, each(store.list, folders), strict=True):
                for name, is_folder in (listing or {}).items():
                    if is_folder and name[0] != ".":
                        level.append(posixpath.join(path, name))
                    elif name == INSTANCE_REPORT:
                        reports.append(posixpath.join(path, name))
    return sorted(reports)


def read_named(source: str | os.PathLike[str]) -> bytes:
    """A file that the user named, unpacked and in UTF-8. Failing to read it is an error and no gap."""
    store, path = locate(source)
    with reading(store.ref(path)):
        data = store.read(path)
        if data.startswith(PACKED_STARTS):
            data = b"".join(unpacked_chunks(io.BytesIO(data), limits.ARTIFACT_BYTES))
        return as_utf8(data)
