"""A stream is a file of any name, and has no home."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from supervise.readers.kit.compression import TRANSCRIPT_ENDINGS
from supervise.readers.kit.sniffing import look_at_each
from supervise.readers.source import ReadOptions, Run, Source
from supervise.readers.sources.codex_stream.lines import thread_of
from supervise.readers.stores.base import Store
from supervise.readers.stores.followed import remembered
from supervise.record.bundle import Bundle
from supervise.record.text import Transcript


class CodexStreamSource(Source):
    description = "what `codex exec --json` printed"
    file_endings = TRANSCRIPT_ENDINGS
    takes_any_name = True
    holds_workers = True

    def recognise(self, store: Store, path: str, options: ReadOptions) -> Run | None:
        return None if thread_of(store, path) is None else Run(self.name, path)

    def runs_in_files(self, store: Store, paths: list[str], options: ReadOptions) -> list[Run]:
        threads: dict[str, list[str]] = defaultdict(list)
        for path, thread in look_at_each(store, paths, partial(_thread_if_readable, store)).items():
            threads[thread].append(path)
        runs: list[Run] = []
        for thread, files in threads.items():
            if thread and len(files) > 1:
                from supervise.readers.sources.codex_stream.search import runs_of_thread

                runs += runs_of_thread(self.name, store, thread, files)
            else:
                runs += [Run(self.name, path) for path in files]
        return runs

    def copied_session(self, store: Store, run: Run) -> str | None:
        return _thread_if_readable(store, run.path)

    def read(self, store: Store, run: Run, options: ReadOptions) -> Bundle:
        from supervise.readers.sources.codex_stream.reader import read_stream

        return read_stream(store, run)

    def transcripts(self, store: Store, path: str, agents: list[str]) -> Iterator[Transcript]:
        from supervise.readers.sources.codex_stream.reader import read_transcript

        return (read_transcript(store, path) for _ in agents)


def _thread_if_readable(store: Store, path: str) -> str | None:
    with suppress(OSError):
        return remembered(thread_of, store, path)
    return None
