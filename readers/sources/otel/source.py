"""A trace is a run, and a file or folder of traces is a round."""

import posixpath
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from supervise.base.errors import SuperviseError
from supervise.readers.kit.compression import PACKED_ENDINGS
from supervise.readers.kit.scribe import Scribe
from supervise.readers.source import ReadOptions, Run, Source
from supervise.readers.sources.otel.encodings import Encoding
from supervise.readers.sources.otel.recognition import encodings_of, trace_files_at
from supervise.readers.stores.base import Store
from supervise.record.bundle import Bundle
from supervise.record.text import Transcript

if TYPE_CHECKING:
    from supervise.readers.sources.otel.search import Traces

_ENDINGS = (".pb", ".binpb", ".bin", ".otlp", ".json", ".jsonl", ".ndjson")


class OtelSource(Source):
    description = "OpenTelemetry traces"
    file_endings = tuple(ending + packed for ending in _ENDINGS for packed in ("", *PACKED_ENDINGS))
    takes_any_name = True

    def recognise(self, store: Store, path: str, options: ReadOptions) -> Run | None:
        files = trace_files_at(store, path, options)
        run = self._traces(store, files, options).run_meant(options.session, store.ref(path)) if files else None
        # A plug-in may know more of a run than its trace tells, so it comes first.
        return run and replace(run, path=path, members=run.members or (run.path,), is_guess=True)

    def runs_in_files(self, store: Store, paths: list[str], options: ReadOptions) -> list[Run]:
        files = encodings_of(store, paths)
        return self._traces(store, files, options).runs(with_loose_spend=options.with_loose_spend) if files else []

    def why_no_run(self, store: Store, path: str, options: ReadOptions) -> str | None:
        files = trace_files_at(store, path, options)
        return self._traces(store, files, options).why_no_run() if files else None

    def copied_session(self, store: Store, run: Run) -> str | None:
        from supervise.readers.sources.otel.search import exported_session

        return exported_session(run.contents)

    def read(self, store: Store, run: Run, options: ReadOptions) -> Bundle:
        from supervise.readers.sources.otel.cells import in_its_cell
        from supervise.readers.sources.otel.search import bundle_of

        found = run if run.contents else self.recognise(store, run.path, replace(options, session=run.session))
        if found is None:
            raise SuperviseError(f"{store.ref(run.path)} holds no agent or model call")
        # The store is told what the run rests on.
        for path in found.members or (found.path,):
            store.stamp(path)
        folder = posixpath.dirname(found.members[0] if found.members else found.path)
        return in_its_cell(bundle_of(found.ref(store), found.contents, options), store, folder, options)

    def transcripts(self, store: Store, path: str, agents: list[str]) -> Iterator[Transcript]:
        from supervise.readers.sources.otel.transcripts import read_transcripts

        return read_transcripts(self.name, store, path, agents)

    def _traces(self, store: Store, files: dict[str, Encoding], options: ReadOptions) -> "Traces":
        from supervise.readers.sources.otel.search import Traces

        return Traces(self.name, store, files, options, Scribe())
