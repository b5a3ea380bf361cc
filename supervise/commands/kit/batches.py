"""Hands batches to processes or to a Dask cluster. Losing a worker loses no run."""

from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import islice
from math import ceil
from typing import Any, TypeAlias, TypeVar

from supervise.base.errors import StoreDownError, SuperviseError, cause
from supervise.commands.kit.settings import ExecutionOptions

T = TypeVar("T")
Workers: TypeAlias = Callable[[], AbstractContextManager[tuple[Executor, int]]]

_LARGEST_BATCH = 60
# A batch's reports are held together, so a file is read again rather than have them all in memory.
_RUNS_OF_ONE_FILE, _READINGS_OF_ONE_FILE = 500, 8
_BATCHES_AHEAD = 12
_TOO_FEW_FOR_A_POOL = 16
_SCHEDULER_SECONDS = 10


def in_batches(
    work: Callable[[list[T]], list[T]],
    give_up: Callable[[T], T],
    tasks: Iterator[T],
    files: Sequence[str],
    total: int,
    how: ExecutionOptions,
) -> Generator[list[T], None, None]:
    """Finished batches as they come. `files` has each task's; `give_up` finishes one that keeps killing its worker.

    `total` also counts the runs that need no work. The few sessions of many that have changed are often large.
    """
    is_alone = not how.scheduler and (how.jobs == 1 or len(files) < 2 or total < _TOO_FEW_FOR_A_POOL)
    sizes = batch_sizes(files, 1 if is_alone else how.jobs, taper=not is_alone)
    batches = (list(islice(tasks, size)) for size in sizes)
    if is_alone:
        yield from map(work, batches)
        return
    workers: Workers = partial(_cluster, how.scheduler) if how.scheduler else partial(_pool, how.jobs)
    while lost := (yield from _until_a_loss(work, batches, workers, None)):
        # One at a time, a run that kills its worker can be told from those that were only beside it.
        suspects = ([task] for task in lost)
        while guilty := (yield from _until_a_loss(work, suspects, workers, 1)):
            yield list(map(give_up, guilty))


def batch_sizes(files: Sequence[str], jobs: int, *, taper: bool) -> Iterator[int]:
    """With `taper`, smaller towards the end, so that the workers finish together.

    Each batch opens its files anew, so one that holds many runs is cut into only a few.
    """
    runs_in, start = Counter(files), 0
    while left := len(files) - start:
        size = max(1, min(_LARGEST_BATCH, left // (3 * jobs) if taper else left))
        file = files[start + size - 1]
        share = min(ceil(runs_in[file] / jobs), max(_RUNS_OF_ONE_FILE, ceil(runs_in[file] / _READINGS_OF_ONE_FILE)))
        while size < min(share, left) and files[start + size] == file:
            size += 1
        start += size
        yield size


def _until_a_loss(
    work: Callable[[list[T]], list[T]], batches: Iterator[list[T]], workers: Workers, at_once: int | None
) -> Generator[list[T], None, list[T]]:
    """Returns the tasks that were in flight when a worker was lost; none once all batches are done."""
    lost: list[T] = []
    flying: dict[Future[list[T]], list[T]] = {}
    with workers() as (executor, slots):
        while True:
            if not lost:
                for batch in islice(batches, (at_once or slots * _BATCHES_AHEAD) - len(flying)):
                    flying[executor.submit(work, batch)] = batch
            if not flying:
                return lost
            for future in wait(flying, return_when=FIRST_COMPLETED).done:
                batch = flying.pop(future)
                if future.cancelled() or _is_lost_worker(future.exception()):
                    lost += batch
                else:
                    yield future.result()


def _is_lost_worker(error: BaseException | None) -> bool:
    return isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker"


@contextmanager
def _pool(jobs: int) -> Iterator[tuple[Executor, int]]:
    from supervise.base.processes import ProcessPool

    with ProcessPool(jobs) as pool:
        yield pool, jobs


@contextmanager
def _cluster(address: str) -> Iterator[tuple[Executor, int]]:
    try:
        from distributed import Client
    except ImportError:
        raise SuperviseError("--scheduler needs Dask: install supervise with its `cluster` extra") from None
    connect: Any = Client
    try:
        client = connect(address, timeout=_SCHEDULER_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise StoreDownError(f"Cannot reach the Dask scheduler at {address}: {cause(error)}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=6 * _SCHEDULER_SECONDS)
        except TimeoutError:
            raise StoreDownError(
                f"The Dask scheduler at {address} has no workers. Start one, or leave out --scheduler."
            ) from None
        yield client.get_executor(pure=False), sum(client.nthreads().values())
