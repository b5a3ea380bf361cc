"""Agents' conversations, from trace files that are read again with their text."""

from collections.abc import Iterator
from threading import Lock

from supervise.readers.find.discovery import runs_and_other_files
from supervise.readers.kit.scribe import Scribe
from supervise.readers.kit.transcripts import transcript_of
from supervise.readers.source import ReadOptions
from supervise.readers.sources.otel.recognition import encodings_of, trace_files_at
from supervise.readers.sources.otel.search import Traces
from supervise.readers.stores.base import Store
from supervise.record.text import Transcript

# Only what was read last, by its place and version. An export asks for one run at a time; a file may hold thousands.
_latest: dict[tuple[str, str], Traces] = {}
_lock = Lock()


def read_transcripts(source: str, store: Store, path: str, agents: list[str]) -> Iterator[Transcript]:
    """An agent is `<trace>/<agent's id>`."""
    last = None
    for trace, _, key in (agent.partition("/") for agent in agents):
        if trace != last:
            with _lock:
                traces = _traces(source, store, path, trace)
            found, losses = traces.agents_of(trace) if traces else ({}, [f"{store.ref(path)} no longer holds traces"])
            last = trace
        yield transcript_of(found.get(key), losses)


def _traces(source: str, store: Store, path: str, trace: str) -> Traces | None:
    version, options = store.stamp(path) or store.list(path), ReadOptions(jobs=1)
    key = store.ref(path), repr(version)
    if key not in _latest or not _latest[key].is_current(store, trace):
        _latest.clear()
        files = trace_files_at(store, path, options) if version else {}
        if not files and isinstance(version, dict):
            files = encodings_of(store, runs_and_other_files(store, path, options)[1])
        if files:
            _latest[key] = Traces(source, store, files, options, Scribe(keeps_text=True))
    return _latest.get(key)
