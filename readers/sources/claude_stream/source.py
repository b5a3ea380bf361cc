"""A stream is one run, in a file of any name. It has no home on this machine."""

from collections.abc import Iterator
from functools import partial

from supervise.readers.kit.compression import PACKED_ENDINGS
from supervise.readers.source import ReadOptions, Run, Source
from supervise.readers.sources.claude_stream.recognition import is_stream
from supervise.readers.stores.base import Store
from supervise.readers.stores.threads import concurrent_map
from supervise.schema.bundle import Bundle
from supervise.schema.chat import ChatMessage

_ENDINGS = (".json", ".jsonl", ".ndjson", ".log", ".txt", ".out")
_LOOKS_AT_ONCE = 32


class ClaudeStreamSource(Source):
    description = "the output of `claude -p`"
    file_endings = tuple(ending + packed for ending in _ENDINGS for packed in ("", *PACKED_ENDINGS))
    takes_any_name = True
    holds_workers = True

    def recognise(self, store: Store, path: str, options: ReadOptions) -> Run | None:
        is_file = store.stamp(path) is not None
        return Run(self.name, path) if is_file and is_stream(store, path, is_alone=True) else None

    def runs_in_files(self, store: Store, paths: list[str], options: ReadOptions) -> list[Run]:
        with concurrent_map(_LOOKS_AT_ONCE, store.remote and len(paths) > 1) as each:
            looks = dict(zip(paths, each(partial(_look, store, is_alone=len(paths) == 1), paths), strict=True))
        # A file that cannot be read is kept if it ends as the streams do, so that its fault is told.
        endings = {path.rpartition(".")[2] for path, look in looks.items() if look}
        kept = (path for path, look in looks.items() if look or (look is None and path.rpartition(".")[2] in endings))
        return [Run(self.name, path) for path in kept]

    def read(self, store: Store, run: Run, options: ReadOptions) -> Bundle:
        from supervise.readers.sources.claude_stream.reader import read_stream

        return read_stream(self.name, store, run.path)

    def messages(self, store: Store, path: str, agent: str) -> Iterator[ChatMessage]:
        from supervise.readers.sources.claude_stream.chat import turns

        return turns(store, path, agent)


def _look(store: Store, path: str, *, is_alone: bool) -> bool | None:
    try:
        return is_stream(store, path, is_alone=is_alone)
    except OSError:
        return None
