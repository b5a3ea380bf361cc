"""Writes and removes the copies in the logbook that a `KeptStore` reads.

Each kept session has a list of its files in `kept/sessions-1/`, which is written before any of them. So whenever the
writer is killed, `forget` knows of every copy. A copy has its original's time, which tells whether that has changed.
"""

import hashlib
import os
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, Literal, TypeAlias

from msgspec import DecodeError, Struct, json

from supervise.base.errors import SuperviseError, reading
from supervise.readers.kit.compression import TRANSCRIPT_ENDINGS
from supervise.readers.stores.disk import DISK
from supervise.readers.stores.kept import ENDING, Extract, KeptStore
from supervise.readers.stores.zstandard import zstd
from supervise.storage.files import cannot_write, make_folder, remove_stale_drafts, replacing_privately

Outcome: TypeAlias = Literal["copied", "unchanged", "shorter"]

_PACKING: dict[int, int] = {zstd.CompressionParameter.compression_level: 1, zstd.CompressionParameter.checksum_flag: 1}
_LISTS = "sessions-1"
_CHUNK_BYTES = 1024 * 1024
# Flushing thousands of files one by one takes as long as copying them.
_FLUSHED_SINGLY = 500
# After the name of a copy whose original was written anew. No source reads such a file.
_EARLIER = ".earlier-"


class KeptSession(Struct):
    harness: str
    id: str
    # The originals' paths, as bytes since a name need not be UTF-8.
    files: list[bytes]


@contextmanager
def changing(store: KeptStore) -> Iterator[None]:
    """One process at a time, or an older reading of a file could replace a newer one."""
    for folder in (os.path.dirname(store.folder), store.folder, _lists(store)):
        make_folder(folder, private=True)
    path = os.path.join(store.folder, "lock")
    try:
        lock = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
    except OSError as error:
        raise cannot_write(path, error) from None
    try:
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX)
        remove_stale_drafts(_lists(store))
        yield
    finally:
        os.close(lock)


def kept_sessions(store: KeptStore) -> list[KeptSession]:
    with reading(_lists(store)):
        names = [name for name in DISK.list(_lists(store)) or () if name.endswith(".json")]
    return [_read_list(os.path.join(_lists(store), name)) for name in sorted(names)]


def announce(store: KeptStore, harness: str, session: str, paths: list[str]) -> None:
    """Adds to a session's list of files, and makes the folders for their copies."""
    path = _list_of(store, harness, session)
    known = _read_list(path).files if os.path.exists(path) else []
    if (files := sorted({*known, *map(os.fsencode, paths)})) != known:
        with replacing_privately(path) as file:
            file.write(json.encode(KeptSession(harness, session, files)))
    for folder in {os.path.dirname(store.copy_of(path)) for path in paths}:
        make_folder(folder, private=True)


def keep_extract(store: KeptStore, extract: Extract) -> Outcome:
    if extract.content is None:
        return "unchanged"
    with replacing_privately(store.copy_of(extract.path)) as copy:
        copy.write(zstd.compress(extract.content, options=_PACKING))
    return "copied"


def keep_file(store: KeptStore, path: str, written: dict[str, int]) -> Outcome:
    """Adds the copy to `written`, with its original's time. A first copy puts nothing at risk, and is flushed later."""
    if DISK.stamp(path) is None:
        return "unchanged"
    target, kept_size = store.copy_of(path), store.kept_size(path)
    with reading(path), open(path, "rb", buffering=0) as original:
        status = os.fstat(original.fileno())
        if kept_size is not None:
            kept_at = os.stat(target).st_mtime_ns
            if status.st_size < kept_size:
                return "shorter"
            if (status.st_size, status.st_mtime_ns) == (kept_size, kept_at):
                return "unchanged"
            if path.endswith(TRANSCRIPT_ENDINGS) and not store.begins_as_kept(path):
                with replacing_privately(f"{target}{_EARLIER}{kept_at}") as earlier, open(target, "rb") as copy:
                    earlier.writelines(iter(lambda: copy.read(_CHUNK_BYTES), b""))
        with replacing_privately(target, flushes=kept_size is not None) as copy:
            _pack(original, status.st_size, copy, path)
        written[target] = status.st_mtime_ns
    return "copied"


def _pack(original: BinaryIO, size: int, copy: BinaryIO, path: str) -> None:
    """Its first `size` bytes, since a live session's file grows meanwhile."""
    packer = zstd.ZstdCompressor(options=_PACKING)
    packer.set_pledged_input_size(size)
    while size:
        if not (chunk := original.read(min(size, _CHUNK_BYTES))):
            raise SuperviseError(f"Cannot keep {DISK.ref(path)}: it was cut short while it was read. Try again")
        size -= len(chunk)
        copy.write(packer.compress(chunk))
    copy.write(packer.flush())


def finish_writing(store: KeptStore, copied: Collection[str], written: dict[str, int]) -> None:
    """Only once a copy is safely on the disk does it get its original's time, and so count as up to date."""
    folders = [_lists(store), *{os.path.dirname(store.copy_of(path)) for path in copied}]
    for folder in folders:
        remove_stale_drafts(folder)
    try:
        # Elsewhere, `sync` does not wait.
        if sys.platform == "linux" and len(written) > _FLUSHED_SINGLY:
            os.sync()
        else:
            for path in written:
                _flush(path, os.O_RDWR)
            for folder in folders:
                # Windows and some file systems cannot do this.
                with suppress(OSError):
                    _flush(folder, os.O_RDONLY)
        for path, changed_at in written.items():
            os.utime(path, ns=(changed_at, changed_at))
    except OSError as error:
        raise cannot_write(store.folder, error) from None


def _flush(path: str, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def remove_sessions(store: KeptStore, keys: Collection[tuple[str, str]]) -> None:
    """By harness and id. A file that another kept session needs stays."""
    if not os.path.isdir(store.folder):
        return
    with changing(store), reading(store.folder):
        sessions = kept_sessions(store)
        going = [one for one in sessions if (one.harness, one.id) in keys]
        needed = {path for one in sessions if (one.harness, one.id) not in keys for path in one.files}
        copies = {store.copy_of(os.fsdecode(path)) for one in going for path in one.files if path not in needed}
        for folder in sorted(set(map(os.path.dirname, copies)), reverse=True):
            remove_stale_drafts(folder)
            for name in DISK.list(folder) or ():
                copy = name.rpartition(_EARLIER)[0] if ENDING + _EARLIER in name else name
                if os.path.join(folder, copy) in copies:
                    os.unlink(os.path.join(folder, name))
            # Folders are named for sessions and projects. The lock keeps this from going above `kept/`.
            with suppress(OSError):
                os.removedirs(folder)
        for one in going:
            os.unlink(_list_of(store, one.harness, one.id))


def _lists(store: KeptStore) -> str:
    return os.path.join(store.folder, _LISTS)


def _list_of(store: KeptStore, harness: str, session: str) -> str:
    digest = hashlib.sha256(session.encode(errors="replace")).hexdigest()[:32]
    return os.path.join(_lists(store), f"{harness}-{digest}.json")


def _read_list(path: str) -> KeptSession:
    with reading(path):
        data = DISK.read(path)
    try:
        return json.decode(data, type=KeptSession)
    except DecodeError:
        raise SuperviseError(f"The logbook's file {path} is damaged. Delete it, and run `supervise keep`.") from None
