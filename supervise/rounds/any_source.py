"""A source that may be one run or a whole round."""

from collections.abc import Iterator

from supervise.bundle import Bundle
from supervise.errors import UsageError, cannot_read
from supervise.loading import load
from supervise.models.report import Report
from supervise.readers.registry import find_reader
from supervise.readers.stores import locate
from supervise.reporting import report_on
from supervise.rounds.engine import Effort, runs_under
from supervise.rounds.jobs import Job
from supervise.rounds.reading import read_run
from supervise.rounds.whole import each_report
from supervise.settings import Settings


def _is_round(source: str, settings: Settings) -> bool:
    store, path = locate(source)
    try:
        is_round = store.list(path) is not None and find_reader(store, path, settings.reading) is None
    except OSError as error:
        raise cannot_read(store.ref(path), error) from None
    given = settings.reading
    if is_round and any((given.ws, given.patch, given.supervisor, given.session)):
        raise UsageError(f"--ws, --patch, --supervisor and --session are for one run, and {source} is a round.")
    return is_round


def bundles_of(source: str, settings: Settings) -> Iterator[Bundle]:
    """One at a time. In a round, a run that cannot be read is a bundle that says so."""
    if not _is_round(source, settings):
        yield load(source, settings).bundle
        return
    store, _, runs = runs_under(source, settings)
    yield from (read_run(store, run, settings.reading) for run in runs)


def reports_of(source: str, settings: Settings, effort: Effort) -> Iterator[Report]:
    if not _is_round(source, settings):
        yield report_on(load(source, settings).bundle, settings)
        return
    store, root, runs = runs_under(source, settings)
    yield from each_report(Job(store, root, settings), runs, effort)
