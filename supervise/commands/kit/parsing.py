"""The first stages of a batch, whatever is made of it: its runs are read and parsed. A bad run is lost alone."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import repeat
from typing import NamedTuple, TypeVar

from supervise.base import limits
from supervise.base.errors import StoreDownError, cause
from supervise.commands.kit.jobs import Job, RunTask
from supervise.commands.kit.loading import by_path, parse, read_each, unreadable_run
from supervise.commands.kit.scan_cache import with_scan_cache
from supervise.parse.run import parse_tree
from supervise.readers.source import Run
from supervise.readers.stores.threads import Map
from supervise.readers.stores.watched import WatchedStore
from supervise.record.bundle import Bundle
from supervise.record.journal import JournalRows
from supervise.record.tree import Tree

T = TypeVar("T")

_JOURNAL_BYTES_AT_ONCE = limits.MIB
_BYTES_IN_A_ROW = 200


class Parsed(NamedTuple):
    task: RunTask
    # It knows what the run was read from.
    store: WatchedStore
    tree: Tree
    # As it was read. The tree's own may have had its text taken out.
    bundle: Bundle | None = None


def parsed_groups(job: Job, tasks: list[RunTask], each: Map) -> Iterator[list[Parsed]]:
    """As many at a time as fit in little memory."""
    task_of = {task.run: task for task in tasks}
    group: list[tuple[RunTask, WatchedStore, Bundle]] = []
    held = 0
    for read in each(partial(_read, job), by_path(list(task_of))):
        for run, store, bundle in read:
            group.append((task_of[run], store, bundle))
            held += _journal_bytes(bundle)
            if held > _JOURNAL_BYTES_AT_ONCE:
                yield list(each(partial(_parse, job), group))
                group, held = [], 0
    if group:
        yield list(each(partial(_parse, job), group))


def unreadable(task: RunTask, store: WatchedStore, why: str) -> Parsed:
    return Parsed(task, store, parse_tree(unreadable_run(store, task.run, why)))


def analyse_each(analyse: Callable[[list[Tree]], list[T]], group: list[Parsed]) -> list[T]:
    """A run on which `analyse` fails is taken as unreadable. The result for such a run is not saved."""

    def alone(run: Parsed) -> T:
        try:
            return analyse([run.tree])[0]
        except Exception as error:
            return analyse([unreadable(run.task, run.store, cause(error)).tree])[0]

    try:
        results = analyse([run.tree for run in group])
    except Exception:
        results = list(map(alone, group))
    for run in group:
        run.task.is_lasting = not run.store.faulted
    return results


def _read(job: Job, runs: list[Run]) -> Iterable[tuple[Run, WatchedStore, Bundle]]:
    store = WatchedStore(with_scan_cache(job.store, runs[0], job.settings, is_one_of_many=True))
    read = zip(runs, repeat(store), read_each(store, runs, job.settings.reading), strict=False)
    # From a bucket, the reading must happen here on its thread.
    return list(read) if store.remote else read


def _parse(job: Job, read: tuple[RunTask, WatchedStore, Bundle]) -> Parsed:
    task, store, bundle = read
    try:
        return Parsed(task, store, parse(store, task.run, bundle, job.settings.reading), bundle)
    except StoreDownError:
        raise
    except Exception as error:
        return unreadable(task, store, cause(error))


def _journal_bytes(bundle: Bundle) -> int:
    if isinstance(bundle.journal, JournalRows):
        return _BYTES_IN_A_ROW * len(bundle.journal)
    return len(bundle.journal) if isinstance(bundle.journal, bytes) else 0
