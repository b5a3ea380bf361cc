"""Which files hold OpenTelemetry data. Their content tells, whatever they are called."""

from functools import partial

from supervise.base import limits
from supervise.base.lines import wide_encoding
from supervise.readers.find.discovery import runs_and_other_files
from supervise.readers.find.private import searchable
from supervise.readers.kit.artifacts import join
from supervise.readers.kit.places import place_of
from supervise.readers.kit.sniffing import is_archive, look_at_each
from supervise.readers.source import ReadOptions
from supervise.readers.sources.otel.encodings import Encoding, encoding_of
from supervise.readers.stores.base import Listing, Store
from supervise.readers.stores.packing import PACKED_STARTS, unpacked_start

_FIRST_LOOK = 4096
# A program's own prints, or the rest of a line that a rotation cut, may come before the first span.
_LOOK_AMONG_MANY, _LOOK_AT_ONE = limits.MIB // 2, 8 * limits.MIB
_LEVELS_LOOKED_AT = 3


def trace_files_at(store: Store, path: str, options: ReadOptions) -> dict[str, Encoding]:
    """Of a file, or of a folder that holds no other source's runs."""
    if store.stamp(path) is not None:
        return encodings_of(store, [path])
    if place_of(path).out is not None and (in_cell := _at_top(store, path)):
        return in_cell
    if not _shows_traces(store, path):
        return {}
    others, files = runs_and_other_files(store, path, options)
    return {} if others else encodings_of(store, files)


def encodings_of(store: Store, paths: list[str]) -> dict[str, Encoding]:
    """Of those files that hold telemetry."""
    return look_at_each(store, paths, partial(_encoding, store, is_alone=len(paths) == 1))


def _shows_traces(store: Store, folder: str) -> bool:
    """Whether a trace file is at the top, or in the only folder there. No other folder is worth a search."""
    for _ in range(_LEVELS_LOOKED_AT):
        if _at_top(store, folder):
            return True
        listing = _listing(store, folder)
        if len(inner := [name for name, is_folder in listing.items() if is_folder]) != 1:
            break
        folder = join(folder, inner[0])
    return False


def _listing(store: Store, folder: str) -> Listing:
    listing = searchable(folder, store.list(folder) or {})
    return {name: is_folder for name, is_folder in listing.items() if name[0] != "."}


def _at_top(store: Store, folder: str) -> dict[str, Encoding]:
    return encodings_of(
        store, [join(folder, name) for name, is_folder in _listing(store, folder).items() if not is_folder]
    )


def _encoding(store: Store, path: str, *, is_alone: bool) -> Encoding | None:
    start = _start(store, path, _FIRST_LOOK)
    if (encoding := encoding_of(start)) or len(start) < _FIRST_LOOK:
        return encoding
    if is_alone:
        return encoding_of(_start(store, path, _LOOK_AT_ONE))
    return None if _is_of_another_kind(start) else encoding_of(_start(store, path, _LOOK_AMONG_MANY))


def _is_of_another_kind(start: bytes) -> bool:
    """Other JSON, or binary data that does not open as protobuf or a length does."""
    is_binary = b"\0" in start and start[0] not in b"\0\n" and not wide_encoding(start)
    return is_binary or start.startswith((b'{"', b"{\n", b"[\n", b"[{"))


def _start(store: Store, path: str, size: int) -> bytes:
    start = store.read(path, size)
    if start.startswith(PACKED_STARTS):
        start = unpacked_start(store, path, size)
    return b"" if is_archive(start) else start
