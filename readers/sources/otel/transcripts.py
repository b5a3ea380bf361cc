"""Agents' conversations, from trace files that are read again with their text."""

from collections.abc import Iterator
from threading import Lock
from typing import NamedTuple

from supervise.base import limits
from supervise.readers.find.discovery import runs_and_other_files
from supervise.readers.kit.scribe import Scribe
from supervise.readers.kit.transcripts import transcript_of
from supervise.readers.source import ReadOptions
from supervise.readers.sources.otel.recognition import encodings_of, trace_files_at
from supervise.readers.sources.otel.search import Traces
from supervise.readers.stores.base import Store
from supervise.record.text import Transcript

_KEPT_BYTES = 256 * limits.MIB


class _Kept(NamedTuple):
    version: object
    traces: Traces


# What was read last, by its place. An export asks for one run at a time, and a file may hold thousands.
_kept: dict[str, _Kept] = {}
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
    place, version, options = store.ref(path), store.stamp(path) or store.list(path), ReadOptions(jobs=1)
    kept = _kept.pop(place, None)
    if not (kept and kept.version == version and kept.traces.is_current(store, trace)):
        files = trace_files_at(store, path, options) if version else {}
        if not files and isinstance(version, dict):
            files = encodings_of(store, runs_and_other_files(store, path, options)[1])
        if not files:
            return None
        size = sum(one.traces.size for one in _kept.values())
        while size > _KEPT_BYTES:
            size -= _kept.pop(next(iter(_kept))).traces.size
        kept = _Kept(version, Traces(source, store, files, options, Scribe(keeps_text=True)))
    _kept[place] = kept
    return kept.traces
