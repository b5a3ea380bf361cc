"""The logbook's part when one session is read: giving back what its files have lost, and recording it."""

from msgspec.structs import replace

from supervise.base.measured import or_none
from supervise.commands.kit.logbook import Logbook, home_of
from supervise.commands.kit.settings import Settings
from supervise.readers.source import Run
from supervise.readers.stores.watched import WatchedStore
from supervise.record.bundle import Bundle
from supervise.record.journal import JournalRows
from supervise.record.tree import Tree

_ROWS_RECORDED_QUICKLY = 2000
_LONGEST_WAIT_MS = 60_000


def with_logbook(
    run: Run, store: WatchedStore, bundle: Bundle, tree: Tree, settings: Settings, *, records: bool
) -> Bundle | None:
    """The bundle with the rows that its files have lost, if there are any. `tree` was parsed from it."""
    if (home := home_of(run)) is None:
        return None
    logbook = Logbook(settings, [run])
    journal = logbook.restored_journal(run, home, store, bundle)
    if records and logbook.is_writable and not _can_wait(logbook.recorded_at.get(run), tree, settings):
        _record(logbook, run, store, bundle, tree, settings)
    return replace(bundle, journal=journal) if journal else None


def _can_wait(recorded_at: int | None, tree: Tree, settings: Settings) -> bool:
    """A session that has come to rest never waits, since this may be the last look at it."""
    if not settings.execution.is_frequent or recorded_at is None:
        return False
    from supervise.metrics.time.live_nodes import live_nodes

    is_large = isinstance(rows := tree.bundle.journal, JournalRows) and len(rows) > _ROWS_RECORDED_QUICKLY
    return is_large and 0 <= settings.now() - recorded_at < _LONGEST_WAIT_MS and bool(or_none(live_nodes(tree)))


def _record(logbook: Logbook, run: Run, store: WatchedStore, bundle: Bundle, tree: Tree, settings: Settings) -> None:
    """With its saved result, so that `usage` need not read it again."""
    from supervise.commands.kit.jobs import RunTask
    from supervise.commands.kit.local_sessions import local_job
    from supervise.commands.kit.parsing import Parsed
    from supervise.commands.kit.results import save_result
    from supervise.commands.kit.usage_renewal import renew_parsed

    job, task = local_job(settings, sights=True), RunTask(0, run, "")
    renew_parsed(job, [Parsed(task, store, tree, bundle)], map)
    logbook.add([task.sighting] if task.sighting else [])
    save_result(job, task)
