"""A tar or zip archive as a store.

Members are appended to one scratch file and found again by offset. No member's name is ever used as a path on this
machine, so none can land outside the scratch folder. A link counts only if it leads to a file of the archive.
"""

import io
import lzma
import os
import posixpath
import shutil
import stat
import tarfile
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import IO

import msgspec
from msgspec import Struct

from supervise.base import limits
from supervise.base.errors import StoreDownError, SuperviseError, cause
from supervise.base.text import encodable
from supervise.readers.stores.base import LEFT_OUT, Listing, Store
from supervise.readers.stores.copies import scratch_copy
from supervise.readers.stores.disk import DISK, no_such_file, too_large
from supervise.readers.stores.packing import unpacking

_DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    RuntimeError,
    ValueError,
    OSError,
)
_DATA_ENDINGS = (".json", ".jsonl", ".ndjson", ".jsonl.gz", ".jsonl.zst", ".eval", ".traj", ".db")


def _parts(name: str) -> list[str]:
    return [part for part in encodable(name).replace("\\", "/").split("/") if part not in ("", ".")]


class _Index(Struct):
    files: dict[str, tuple[int, int]] = {}
    folders: dict[str, Listing] = {}

    def add(self, name: str, place: tuple[int, int] | None) -> None:
        parts = _parts(name)
        if not parts or parts[0] == "__MACOSX":
            return
        if ".." in parts or len(parts) > limits.FOLDER_DEPTH:
            self.leave_out(name)
            return
        if place:
            self.files["/".join(parts)] = place
        else:
            self.folders.setdefault("/".join(parts), {})
        for depth in reversed(range(len(parts))):
            siblings = self.folders.setdefault("/".join(parts[:depth]), {})
            if parts[depth] in siblings:
                break
            siblings[parts[depth]] = place is None or depth < len(parts) - 1

    def leave_out(self, name: str) -> None:
        """Marks the nearest folder that can be searched, if the member may be a run's."""
        if name.endswith(_DATA_ENDINGS):
            folders = takewhile(lambda part: part != "..", _parts(name)[:-1][: limits.FOLDER_DEPTH - 1])
            self.add("/".join([*folders, LEFT_OUT]), None)


class ArchiveStore:
    on_disk = False
    remote = False

    def __init__(self, name: str, version: str, scratch: str) -> None:
        self._name, self._version, self._scratch = name, version, scratch

    def list(self, folder: str) -> Listing | None:
        return _index(self._scratch, self._name).folders.get(folder)

    def read(self, path: str, first: int | None = None) -> bytes:
        if first is None and self._place(path)[1] > limits.ARTIFACT_BYTES:
            raise too_large()
        return b"".join(self._chunks(path, first))

    def stamp(self, path: str) -> str | None:
        return self._version if path in _index(self._scratch, self._name).files else None

    def local_copy(self, path: str) -> AbstractContextManager[str]:
        return scratch_copy(path, self._chunks)

    def ref(self, path: str) -> str:
        return f"{self._name}/{path}".rstrip("/")

    def _place(self, path: str) -> tuple[int, int]:
        if (place := _index(self._scratch, self._name).files.get(path)) is None:
            raise no_such_file()
        return place

    def _chunks(self, path: str, first: int | None = None) -> Iterator[bytes]:
        offset, size = self._place(path)
        return _slices(os.path.join(self._scratch, "members"), offset, size if first is None else min(first, size))


def _slices(file: str, offset: int, size: int) -> Iterator[bytes]:
    with open(file, "rb", buffering=0) as members:
        members.seek(offset)
        while size > 0 and (chunk := members.read(min(size, limits.MIB))):
            size -= len(chunk)
            yield chunk


@lru_cache(maxsize=4)
def _index(scratch: str, name: str) -> _Index:
    """On disk and not in the store, so that the store is cheap to send to another process."""
    try:
        return msgspec.msgpack.decode(Path(scratch, "index").read_bytes(), type=_Index)
    except OSError:
        raise StoreDownError(f"{name} was unpacked where this process cannot see it. Unpack it to a bucket.") from None


def unpack(store: Store, path: str, stamp: str) -> ArchiveStore:
    name, scratch = store.ref(path), tempfile.mkdtemp(prefix="supervise-")
    archive = ArchiveStore(name, stamp, scratch)
    weakref.finalize(archive, _remove, scratch, os.getpid())
    index, links = _Index(folders={"": {}}), {}
    with store.local_copy(path) as local:
        try:
            with (
                open(local, "rb") as file,
                unpacking(file) as plain,
                open(os.path.join(scratch, "members"), "wb") as members,
            ):
                for count, (member, size, content) in enumerate(_members(local, plain, name), 1):
                    _check_limits(name, count, members.tell() + size)
                    if content is None:
                        index.add(member, None)
                    elif not isinstance(content, str):
                        index.add(member, (members.tell(), size))
                        shutil.copyfileobj(content, members)
                    else:
                        links[member] = content
            for member, target in links.items():
                if not target.startswith("/") and (place := index.files.get("/".join(_parts(target)))):
                    index.add(member, place)
                elif target not in links:
                    index.leave_out(member)
            Path(scratch, "index").write_bytes(msgspec.msgpack.encode(index))
        except _DAMAGE as error:
            raise SuperviseError(f"Cannot unpack {name}: {cause(error).splitlines()[0].rstrip(':')}") from None
    return archive


def _remove(scratch: str, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(scratch, ignore_errors=True)


def _check_limits(name: str, members: int, size: int) -> None:
    if size > limits.UNPACKED_BYTES:
        raise SuperviseError(f"{name} unpacks to more than the limit of {limits.in_words(limits.UNPACKED_BYTES)}")
    if members > limits.ARCHIVE_MEMBERS:
        raise SuperviseError(f"{name} has more than the limit of {limits.ARCHIVE_MEMBERS:,} members")


def _target(link: str, text: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(link), text))


def _members(local: str, plain: io.BufferedIOBase, name: str) -> Iterator[tuple[str, int, IO[bytes] | str | None]]:
    """Name, size and content. A link has its target's name in place of content, and a folder None."""
    if DISK.read(local, 2) == b"PK":
        with zipfile.ZipFile(local) as zipped:
            entries = zipped.infolist()
            _check_limits(name, len(entries), sum(entry.file_size for entry in entries))
            for entry in entries:
                if entry.filename.endswith(("/", "\\")):
                    yield entry.filename, 0, None
                    continue
                with zipped.open(entry) as content:
                    if stat.S_ISLNK(entry.external_attr >> 16):
                        yield entry.filename, 0, _target(entry.filename, os.fsdecode(content.read(4096)))
                    else:
                        yield entry.filename, entry.file_size, content
        return
    with tarfile.open(fileobj=plain, mode="r:") as tar:
        for member in tar:
            if member.isdir():
                yield member.name, 0, None
            elif member.isfile():
                yield member.name, member.size, tar.extractfile(member)
            elif member.islnk():
                yield member.name, 0, member.linkname
            elif member.issym():
                yield member.name, 0, _target(member.name, member.linkname)
        # tarfile takes a damaged header for the end. Only reading on checks the checksum and finds what is left.
        while rest := tar.fileobj.read(limits.MIB):
            _check_limits(name, 0, tar.fileobj.tell())
            if rest.strip(b"\0"):
                raise tarfile.ReadError("a member's header is damaged")
