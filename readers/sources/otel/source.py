"""How files of OpenTelemetry traces are recognised: by content, whatever they are called."""

from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from supervise.base import limits
from supervise.base.errors import SuperviseError
from supervise.readers.discovery import runs_and_other_files
from supervise.readers.kit.artifacts import join
from supervise.readers.kit.compression import PACKED_ENDINGS
from supervise.readers.source import ReadOptions, Run, Source
from supervise.readers.sources.otel.encodings import Encoding, encoding_of
from supervise.readers.stores.base import Store
from supervise.readers.stores.packing import PACKED_STARTS, unpacked_start
from supervise.readers.stores.threads import concurrent_map
from supervise.schema.bundle import Bundle

if TYPE_CHECKING:
    from supervise.readers.sources.otel.search import Traces

_ENDINGS = (".pb", ".binpb", ".bin", ".otlp", ".json", ".jsonl", ".ndjson")
_FIRST_LOOK = 32 * 1024
# A program's own prints, or the rest of a line that a rotation cut, may come before the first span.
_LOOK_PAST_PRINTS = 4 * limits.MIB
_LOOKS_AT_ONCE = 32


class OtelSource(Source):
    description = "OpenTelemetry traces"
    file_endings = tuple(ending + packed for ending in _ENDINGS for packed in ("", *PACKED_ENDINGS))
    takes_any_name = True

    def recognise(self, store: Store, path: str, options: ReadOptions) -> Run | None:
        files = _trace_files(store, path, options)
        run = self._traces(store, files, options).run_meant(options.session, store.ref(path)) if files else None
        if run is None or run.path == path:
            return run
        return replace(run, path=path, members=run.members or (run.path,), is_guess=True)

    def runs_in_files(self, store: Store, paths: list[str], options: ReadOptions) -> list[Run]:
        return self._traces(store, files, options).runs() if (files := _encodings(store, paths)) else []

    def why_no_run(self, store: Store, path: str, options: ReadOptions) -> str | None:
        return (
            self._traces(store, files, options).why_no_run() if (files := _trace_files(store, path, options)) else None
        )

    def read(self, store: Store, run: Run, options: ReadOptions) -> Bundle:
        from supervise.readers.sources.otel.search import bundle_of

        found = run if run.contents else self.recognise(store, run.path, replace(options, session=run.session))
        if found is None:
            raise SuperviseError(f"{store.ref(run.path)} holds no agent or model call")
        # The store is told what the run rests on.
        for path in found.members or (found.path,):
            store.stamp(path)
        return bundle_of(found.ref(store), found.contents, options)

    def _traces(self, store: Store, files: dict[str, Encoding], options: ReadOptions) -> "Traces":
        from supervise.readers.sources.otel.search import Traces

        return Traces(self.name, store, files, options)


def _trace_files(store: Store, path: str, options: ReadOptions) -> dict[str, Encoding]:
    """Of a file, or of a folder that holds no other source's runs."""
    if store.stamp(path) is not None:
        return _encodings(store, [path])
    if not _shows_traces(store, path):
        return {}
    others, files = runs_and_other_files(store, path, options)
    return {} if others else _encodings(store, files)


def _shows_traces(store: Store, folder: str) -> bool:
    """Whether a trace file is at the top, or in the only folder there. No other folder is worth a search."""
    for _ in range(3):
        listing = {name: is_folder for name, is_folder in (store.list(folder) or {}).items() if name[0] != "."}
        if _encodings(store, [join(folder, name) for name, is_folder in listing.items() if not is_folder]):
            return True
        if len(inner := [name for name, is_folder in listing.items() if is_folder]) != 1:
            break
        folder = join(folder, inner[0])
    return False


def _encodings(store: Store, paths: list[str]) -> dict[str, Encoding]:
    """Of those files that hold telemetry."""
    with concurrent_map(_LOOKS_AT_ONCE, store.remote and len(paths) > 1) as each:
        found = each(partial(_encoding, store, is_alone=len(paths) == 1), paths)
        return {path: encoding for path, encoding in zip(paths, found, strict=True) if encoding}


def _encoding(store: Store, path: str, *, is_alone: bool) -> Encoding | None:
    try:
        start = _start(store, path, _FIRST_LOOK)
        if (encoding := encoding_of(start)) or len(start) < _FIRST_LOOK:
            return encoding
        # Among many files, it would cost too much to look far into each one of another kind of JSON.
        is_other_json = start.startswith((b'{"', b"{\n", b"[\n", b"[{")) and not is_alone
        return None if is_other_json else encoding_of(_start(store, path, _LOOK_PAST_PRINTS))
    except OSError:
        # A file that may not be read stays among the traces if its name leaves little doubt, and its fault is told.
        is_named_so = path.endswith((".pb", ".binpb", ".otlp")) and store.stamp(path) is not None
        return "protobuf" if is_named_so else None


def _start(store: Store, path: str, size: int) -> bytes:
    start = store.read(path, size)
    if start.startswith(PACKED_STARTS):
        start = unpacked_start(store, path, size)
    # An archive may hold trace files, but is none.
    return b"" if start.startswith(b"PK\x03\x04") or start[257:262] == b"ustar" else start
