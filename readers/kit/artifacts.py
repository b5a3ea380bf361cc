"""Reading files into a bundle: what cannot be read becomes its reason."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import TypeVar

from supervise.base.errors import cause
from supervise.base.lines import as_utf8
from supervise.base.measured import Unavailable, absent, broken
from supervise.base.text import encodable
from supervise.readers.stores.base import Listing, Store
from supervise.readers.stores.threads import concurrent_map
from supervise.record.bundle import Artifact, Folder

T = TypeVar("T")

_READS_AT_ONCE = 32
_FETCHES_AT_ONCE = 16
_FILES_HELD = 2000


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder and folder[-1] != "/" else folder + name


def unreadable(name: str, error: BaseException) -> Unavailable:
    return broken(f"{encodable(name)} is unreadable ({cause(error)})")


def read_utf8(store: Store, path: str, first: int | None = None) -> bytes:
    """A text file, or its first bytes, in UTF-8 however it was saved."""
    return as_utf8(store.read(path, first))


def read_artifact(store: Store, path: str, name: str) -> Artifact:
    try:
        return read_utf8(store, path)
    except FileNotFoundError:
        return absent(name)
    except OSError as error:
        return unreadable(name, error)


def for_each(store: Store, paths: Collection[str], read: Callable[[str], T]) -> dict[str, T]:
    """What `read` makes of each path. A remote store is asked for many at once."""
    with concurrent_map(_READS_AT_ONCE, store.remote and len(paths) > 1) as each:
        return dict(zip(paths, each(read, paths), strict=True))


def read_many(store: Store, folder: str, names: list[str], prefix: str = "") -> dict[str, Artifact]:
    start = join(folder, "")
    if not store.remote:
        return {encodable(name): read_artifact(store, start + name, prefix + name) for name in names}
    with concurrent_map(_FETCHES_AT_ONCE, len(names) > 1) as each:
        return dict(each(lambda name: (name, read_artifact(store, start + name, prefix + name)), names))


def list_folder(store: Store, folder: str, name: str) -> Listing | Unavailable:
    try:
        listing = store.list(folder)
    except OSError as error:
        return unreadable(name, error)
    return absent(name) if listing is None else listing


class _LargeFolder(Mapping[str, Artifact]):
    """Reads a file whenever it is asked for: the logs and patches of 100,000 workers would fill a gigabyte."""

    def __init__(self, store: Store, folder: str, names: list[str], prefix: str) -> None:
        self._store, self._start, self._prefix = store, join(folder, ""), prefix
        self._names = {encodable(name): name for name in names}

    def __getitem__(self, key: str) -> Artifact:
        name = self._names[key]
        return read_artifact(self._store, self._start + name, self._prefix + name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def read_folder(store: Store, folder: str, name: str, endings: tuple[str, ...]) -> Folder:
    """The files of a folder that have one of these endings."""
    listing = list_folder(store, folder, name)
    if isinstance(listing, Unavailable):
        return listing
    # Dot files are the litter of editors and of macOS archives.
    files = [file for file in listing if file.endswith(endings) and file[0] != "."]
    read = _LargeFolder if len(files) > _FILES_HELD and store.on_disk else read_many
    return read(store, folder, files, name)


def files_under(store: Store, folder: str, depth: int = 4, since: str = "") -> list[str]:
    """The files down to this depth, in order. Folders that sort before `since`, such as `2026/03`, are left out."""
    earliest, _, within = since.partition("/")
    paths = []
    for name, is_folder in sorted((store.list(folder) or {}).items()):
        if not is_folder:
            paths.append(join(folder, name))
        elif depth and name >= earliest:
            paths += files_under(store, join(folder, name), depth - 1, within if name == earliest else "")
    return paths
