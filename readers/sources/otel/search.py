"""The traces in a set of files, each with its spans and the faults that may have cost it some."""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from supervise.base.errors import SuperviseError
from supervise.base.lines import Damage
from supervise.base.text import encodable, listed
from supervise.readers.kit.agents import Agent
from supervise.readers.kit.scribe import Scribe
from supervise.readers.kit.streaming import FileFaults
from supervise.readers.source import ReadOptions, Run
from supervise.readers.sources.otel.encodings import Encoding
from supervise.readers.sources.otel.files import TraceFile, keep, read_file
from supervise.readers.sources.otel.lone_calls import LONE_CALLS, as_one_trace, unrepeated
from supervise.readers.sources.otel.spans import Span
from supervise.readers.sources.otel.trace import agents_with_text, is_run, trace_bundle
from supervise.readers.stores.base import Store
from supervise.readers.stores.threads import concurrent_map
from supervise.record.bundle import Bundle

_FILES_AT_ONCE = 8
_SESSION_KEY = "supervise.session"


class _Contents(Struct, array_like=True):
    """What a search hands on of one trace, so that no file is read twice."""

    spans: list[Span]
    faults: list[tuple[Damage, str | None]]


_decode_contents = msgspec.msgpack.Decoder(_Contents).decode


class _Trace(NamedTuple):
    id: str
    spans: dict[str, Span]
    files: list[TraceFile]


class Traces:
    def __init__(
        self, source: str, store: Store, encodings: dict[str, Encoding], options: ReadOptions, scribe: Scribe
    ) -> None:
        self._source = source
        start = len(posixpath.commonpath([posixpath.dirname(path) for path in encodings]))

        def read(path: str) -> TraceFile:
            return read_file(store, path, encodable(path[start:].lstrip("/")), encodings[path], options, scribe)

        with concurrent_map(_FILES_AT_ONCE, store.remote) as each:
            files = list(each(read, sorted(encodings)))
        self._faulty = [file for file in files if file.progress.faults.loss]
        holders: dict[str, list[TraceFile]] = {}
        for file in files:
            for trace_id in file.traces:
                holders.setdefault(trace_id, []).append(file)
        self._traces = {key: _Trace(key, _spans_in(held, key), held) for key, held in holders.items()}

    def runs(self, *, with_loose_spend: bool) -> list[Run]:
        runs = {key: trace for key, trace in self._traces.items() if is_run(trace.spans.values())}
        found = list(map(self._run, runs.values()))
        return [*found, *self._loose_spend(runs)] if with_loose_spend else found

    def _loose_spend(self, runs: dict[str, _Trace]) -> Iterator[Run]:
        """For each file, its lone calls together."""
        others = {key: trace.spans.values() for key, trace in self._traces.items() if key not in runs}
        by_file: dict[TraceFile, list[str]] = {}
        for key in unrepeated(others, (trace.spans.values() for trace in runs.values())):
            by_file.setdefault(self._traces[key].files[0], []).append(key)
        for file, keys in by_file.items():
            faults = [(own.damage, own.failure)] if (own := file.progress.faults).loss else []
            contents = msgspec.msgpack.encode(_Contents(as_one_trace(others[key] for key in keys), faults))
            yield Run(self._source, file.path, LONE_CALLS, contents=contents, is_loose_spend=True)

    def run_meant(self, session: str | None, ref: str) -> Run | None:
        """The one named, or else the last to start. None if there is no run at all."""
        newest_first = sorted(self._traces.values(), key=_start, reverse=True)
        runs = (trace for trace in newest_first if is_run(trace.spans.values()))
        if (newest := next(runs, None)) is None:
            return None
        if session is None:
            return replace(self._run(newest), is_one_of_many=next(runs, None) is not None)
        trace = self._traces.get(session.lower().removeprefix("0x"))
        if trace and is_run(trace.spans.values()):
            return self._run(trace)
        problem = f"The trace {session} in {ref} is not an agent's run" if trace else f"{ref} has no trace {session}"
        choices = listed([newest.id, *(one.id for one in runs)], 5, "`supervise runs` lists them all")
        raise SuperviseError(f"{problem}. Its runs, newest first: {choices}")

    def is_current(self, store: Store, trace_id: str) -> bool:
        """Whether it has the trace, from files that have not changed since."""
        trace = self._traces.get(trace_id)
        return trace is not None and all(store.stamp(file.path) == file.stamp for file in trace.files)

    def agents_of(self, trace_id: str) -> tuple[dict[str, Agent], list[str | None]]:
        """By their ids, and why spans may be missing."""
        if (trace := self._traces.get(trace_id)) is None:
            return {}, [file.progress.faults.loss for file in self._faulty]
        return agents_with_text(trace.spans.values(), list(self._faults_of(trace)))

    def why_no_run(self) -> str:
        why = "no agent or model call among its OpenTelemetry data"
        if self._traces:
            why += " (a trace of one lone call is no run, but `supervise usage` counts it)"
        return "; ".join([why, *(file.progress.faults.loss or "" for file in self._faulty[:3])])

    def _run(self, trace: _Trace) -> Run:
        """A trace that spans files goes by the folder that holds them all."""
        paths = tuple(file.path for file in trace.files)
        faults = [(faults.damage, faults.failure) for faults in self._faults_of(trace)]
        contents = msgspec.msgpack.encode(_Contents(list(trace.spans.values()), faults))
        # A copy. The id itself lies among the spans, and would keep their memory from being handed back.
        session = trace.id.encode().decode()
        if len(paths) == 1:
            return Run(self._source, paths[0], session, contents=contents)
        return Run(self._source, posixpath.commonpath(paths), session, paths, contents=contents)

    def _faults_of(self, trace: _Trace) -> Iterator[FileFaults]:
        """Damage may hide spans of any trace in its file. Where files are single requests, of those beside it too."""
        folders = {posixpath.dirname(file.path) for file in trace.files} if self._faulty else ()
        for file in self._faulty:
            faults = file.progress.faults
            lost = any(key == trace.id and span not in trace.spans for key, span in file.progress.torn_spans)
            is_beside = posixpath.dirname(file.path) in folders
            is_spread = any(len(self._traces[key].files) > 1 for key in (trace.id, *file.traces))
            if lost or trace.id in file.traces or (is_beside and (is_spread or not file.traces)):
                # A cut costs nothing where the trace was over before it.
                if faults.damage.torn and not faults.failure and (lost or _goes_on_after(trace, file)):
                    faults = replace(faults, failure=faults.damage.cut_off)
                yield faults


def bundle_of(ref: str, contents: bytes, options: ReadOptions) -> Bundle:
    held = _decode_contents(contents)
    return trace_bundle(ref, held.spans, [FileFaults(damage, failure=why) for damage, why in held.faults], options)


def exported_session(contents: bytes) -> str | None:
    """The session that our own export was made from."""
    if _SESSION_KEY.encode() not in contents:
        return None
    roots = (span.exported for span in _decode_contents(contents).spans if span.parent_id is None)
    session = next((root.attributes.get(_SESSION_KEY) for root in roots if root), None)
    return session if isinstance(session, str) else None


def _spans_in(files: list[TraceFile], trace_id: str) -> dict[str, Span]:
    if len(files) == 1:
        return files[0].traces[trace_id]
    spans: dict[str, Span] = {}
    for file in files:
        for span in file.traces[trace_id].values():
            keep(spans, span)
    return spans


def _start(trace: _Trace) -> tuple[int, str]:
    return min([span.started_at for span in trace.spans.values() if span.started_at], default=0), trace.id


def _goes_on_after(trace: _Trace, file: TraceFile) -> bool:
    """Whether a trace that spans files has a span that ended after all those in this one."""
    if len(trace.files) == 1:
        return False
    ends = (span.ended_at or 0 for spans in file.traces.values() for span in spans.values() if not span.is_remark)
    return max(span.ended_at or 0 for span in trace.spans.values() if not span.is_remark) > max(ends, default=0)
