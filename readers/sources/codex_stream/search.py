"""Streams of one thread in several files. Each is a run, but a later one's usage includes the earlier ones'."""

from collections.abc import Iterator

from supervise.readers.kit.copies import without_copies
from supervise.readers.source import Run
from supervise.readers.sources.codex_stream.scanner import scan_stream
from supervise.readers.sources.codex_stream.totals import by_thread, latest_total
from supervise.readers.stores.base import Store


def runs_of_thread(source: str, store: Store, thread: str, paths: list[str]) -> Iterator[Run]:
    """Each run's member is the stream before it. A file whose processes are all in other files is a copy."""
    held = {path: by_thread(scan_stream(store, path)).get(thread, []) for path in paths}
    kept = without_copies({path: {process.digest for process in held[path]} for path in paths})
    sizes = {path: (total.input or 0) if (total := latest_total(held[path])) else 0 for path in kept}
    before: tuple[str, ...] = ()
    for path in sorted(sizes, key=sizes.__getitem__):
        yield Run(source, path, members=before)
        before = (path,) if sizes[path] else ()
