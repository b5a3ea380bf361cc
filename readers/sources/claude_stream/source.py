"""A stream is one run, in a file of any name. It has no home on this machine."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from supervise.readers.kit.compression import PACKED_ENDINGS
from supervise.readers.kit.copies import without_copies
from supervise.readers.kit.sniffing import look_at_each
from supervise.readers.source import ReadOptions, Run, Source
from supervise.readers.sources.claude_stream.recognition import session_of
from supervise.readers.stores.base import Store
from supervise.record.bundle import Bundle
from supervise.record.text import Transcript

_ENDINGS = (".json", ".jsonl", ".ndjson", ".log", ".txt", ".out")


class ClaudeStreamSource(Source):
    description = "the output of `claude -p`"
    file_endings = tuple(ending + packed for ending in _ENDINGS for packed in ("", *PACKED_ENDINGS))
    takes_any_name = True
    holds_workers = True

    def recognise(self, store: Store, path: str, options: ReadOptions) -> Run | None:
        return Run(self.name, path) if session_of(store, path) else None

    def runs_in_files(self, store: Store, paths: list[str], options: ReadOptions) -> list[Run]:
        sessions: dict[str, list[str]] = defaultdict(list)
        for path, session in look_at_each(store, paths, partial(session_of, store)).items():
            sessions[session].append(path)
        return [Run(self.name, path) for files in sessions.values() for path in _without_copies(store, files)]

    def copied_session(self, store: Store, run: Run) -> str | None:
        with suppress(OSError):
            return session_of(store, run.path)
        return None

    def read(self, store: Store, run: Run, options: ReadOptions) -> Bundle:
        from supervise.readers.sources.claude_stream.reader import read_stream

        return read_stream(self.name, store, run.path)

    def transcripts(self, store: Store, path: str, agents: list[str]) -> Iterator[Transcript]:
        from supervise.readers.sources.claude_stream.reader import read_transcripts

        return read_transcripts(store, path, agents)


def _without_copies(store: Store, paths: list[str]) -> list[str]:
    if len(paths) == 1:
        return paths
    from supervise.readers.sources.claude_stream.scanner import scan_stream

    scans = {path: scan_stream(store, path) for path in paths}
    results = {path: printed.results for path, printed in scans.items()}
    covered = max((own.running_input for own in results.values() if own.include_earlier_runs), default=0)
    kept = (path for path in paths if not 0 < results[path].running_input < covered)
    return without_copies({path: scans[path].line_ids for path in kept})
