"""How Inspect's logs are recognised."""

import re
from collections.abc import Iterator

from supervise.readers.kit.artifacts import read_utf8
from supervise.readers.source import ReadOptions, Run, Source
from supervise.readers.stores.base import Store
from supervise.record.bundle import Bundle
from supervise.record.text import Transcript

_START_BYTES = 512
# `eval` is the first key that holds an object. A folder's `logs.json` has whole headers, but under their file names.
_JSON_START = (
    rb'\s*\{(?:\s*"\w+"\s*:\s*[\w".]+\s*,)*\s*"eval"\s*:\s*\{'
    rb'\s*"(?:eval_\w*id|run_id|task|task_id|created|config)"'
)


class InspectSource(Source):
    description = "an Inspect log"
    file_endings = (".eval", ".json")

    def recognise(self, store: Store, path: str, options: ReadOptions) -> Run | None:
        if not (_is_log(store, path) and store.stamp(path)):
            return None
        from supervise.readers.sources.inspect_ai.search import run_meant

        return run_meant(self.name, store, path, options.session)

    def runs_in_files(self, store: Store, paths: list[str], options: ReadOptions) -> list[Run]:
        if not (logs := [path for path in paths if _is_log(store, path)]):
            return []
        from supervise.readers.sources.inspect_ai.search import runs_in_logs

        return runs_in_logs(self.name, store, logs)

    def read(self, store: Store, run: Run, options: ReadOptions) -> Bundle:
        (bundle,) = self.read_many(store, [run], options)
        return bundle

    def read_many(self, store: Store, runs: list[Run], options: ReadOptions) -> Iterator[Bundle]:
        from supervise.readers.sources.inspect_ai.reader import read_samples

        return read_samples(store, runs, options)

    def transcripts(self, store: Store, path: str, agents: list[str]) -> Iterator[Transcript]:
        from supervise.readers.sources.inspect_ai.reader import read_transcripts

        return read_transcripts(store, path, agents)


def _is_log(store: Store, path: str) -> bool:
    if not path.endswith(InspectSource.file_endings):
        return False
    try:
        start = read_utf8(store, path, _START_BYTES)
    except OSError:
        # An `.eval` file that cannot be read stays in a round, which then says why.
        return path.endswith(".eval") and store.list(path) is None
    return b"PK".startswith(start[:2]) if path.endswith(".eval") else bool(re.match(_JSON_START, start))
