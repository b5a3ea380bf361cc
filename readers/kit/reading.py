"""A source whose reading is in a module of its own, which a search never needs to load."""

from collections.abc import Iterator
from importlib import import_module
from typing import Protocol, cast

from supervise.readers.kit.compression import TRANSCRIPT_ENDINGS
from supervise.readers.source import ReadOptions, Run, Source
from supervise.readers.stores.base import Store
from supervise.record.bundle import Bundle
from supervise.record.text import Transcript


class _ReaderModule(Protocol):
    def read_run(self, store: Store, run: Run, options: ReadOptions) -> Bundle: ...

    def read_transcripts(self, store: Store, path: str, agents: list[str]) -> Iterator[Transcript]: ...


class TranscriptSource(Source):
    file_endings: tuple[str, ...] = TRANSCRIPT_ENDINGS
    reader_module: str

    def read(self, store: Store, run: Run, options: ReadOptions) -> Bundle:
        return cast(_ReaderModule, import_module(self.reader_module)).read_run(store, run, options)

    def transcripts(self, store: Store, path: str, agents: list[str]) -> Iterator[Transcript]:
        return cast(_ReaderModule, import_module(self.reader_module)).read_transcripts(store, path, agents)
