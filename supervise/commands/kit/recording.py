"""The logbook's part when one session is read: giving back what its files have lost, and recording it."""

from functools import cache, partial

from msgspec.structs import replace

from supervise.base.measured import or_none
from supervise.commands.kit.logbook import Logbook, Recalled, home_of
from supervise.commands.kit.settings import Settings
from supervise.readers.source import Run
from supervise.readers.stores.watched import WatchedStore
from supervise.record.bundle import Bundle
from supervise.record.journal import JournalRows
from supervise.record.tree import Tree
from supervise.storage.logbook.sightings import outline_of, sight

_ROWS_RECORDED_QUICKLY = 2000
_LONGEST_WAIT_MS = 60_000


def with_logbook(
    run: Run, store: WatchedStore, bundle: Bundle, tree: Tree, settings: Settings, *, records: bool
) -> Bundle | None:
    """The bundle with the rows that its files have lost, if there are any. `tree` was parsed from it."""
    if (home := home_of(run)) is None:
        return None
    logbook, is_frequent = Logbook(settings, [run]), settings.execution.is_frequent
    outline = cache(partial(outline_of, run, home, store, bundle, settings.now()))
    earlier = logbook.recall(run, outline)
    waits = is_frequent and earlier and _can_wait(earlier, tree, settings)
    if records and logbook.is_writable and not waits and (now := outline()):
        seen = sight(run, bundle, now, has_names=not settings.reading.no_text)
        # The next look would outdate the result, and `usage` can make it from the saved scans.
        if not is_frequent:
            seen.entry.read_from = _save_result(run, store, tree, settings)
        logbook.add([seen])
    return replace(bundle, journal=earlier.restored_journal) if earlier and earlier.restored_journal else None


def _can_wait(earlier: Recalled, tree: Tree, settings: Settings) -> bool:
    """A session that has come to rest since it was recorded never waits, as this may be the last look at it."""
    from supervise.metrics.time.live_nodes import live_nodes

    if not (isinstance(rows := tree.bundle.journal, JournalRows) and len(rows) > _ROWS_RECORDED_QUICKLY):
        return False
    if earlier.is_current and (earlier.entry.path or settings.reading.no_text):
        return True
    return 0 <= settings.now() - earlier.entry.last_look < _LONGEST_WAIT_MS and bool(or_none(live_nodes(tree)))


def _save_result(run: Run, store: WatchedStore, tree: Tree, settings: Settings) -> int:
    """So that `usage` need not read the session again. Returns the digest of what it was read from."""
    from supervise.commands.kit.jobs import RunTask
    from supervise.commands.kit.local_sessions import local_job
    from supervise.commands.kit.parsing import Parsed
    from supervise.commands.kit.results import save_result
    from supervise.commands.kit.usage_renewal import renew_parsed

    job, task = local_job(settings), RunTask(0, run, "")
    renew_parsed(job, [Parsed(task, store, tree)], map)
    save_result(job, task)
    return task.result.read_from if task.result else 0
