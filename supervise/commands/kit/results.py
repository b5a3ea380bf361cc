"""Gets a result for every run: the saved one where it still stands, and else a new one."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext
from functools import partial
from importlib.util import find_spec
from itertools import chain, compress, islice
from types import ModuleType
from typing import TYPE_CHECKING

from msgspec.structs import astuple, replace

import supervise
from supervise.base.errors import StoreDownError
from supervise.commands.kit.batches import in_batches
from supervise.commands.kit.jobs import Job, RunTask
from supervise.commands.kit.ledgers import refuse_shared_verdicts, warn_of_unused_verdicts
from supervise.commands.kit.outputs import existing_outputs, refuse_files_read
from supervise.commands.kit.settings import ExecutionOptions
from supervise.readers.kit.artifacts import join
from supervise.readers.plugins import code_of
from supervise.readers.source import BUILT_IN, Run
from supervise.readers.stores.disk import DISK
from supervise.readers.stores.threads import concurrent_map
from supervise.readers.stores.watched import WatchedStore
from supervise.storage.cache.results import SavedResult, SavedResults, decode_manifest, target_of
from supervise.storage.reports import RUN_STEM, distinct_stems, stems_in_place

if TYPE_CHECKING:
    from supervise.documents.rollup import Cell

_REMOTE_RUNS_AT_ONCE = 8


def cells_of(job: Job, runs: list[Run]) -> "tuple[list[Cell], list[str]]":
    """Each run's cell in the order of `runs`, and the writes that failed."""
    finished = results(job, runs)
    first = list(islice(finished, 1))
    # Only now are the workers forked, and they go on while this loads.
    from supervise.documents.rollup import Cell

    cells, failures = [], []
    start = len(job.store.ref(job.root).rstrip("/")) + 1
    for task, result in chain(first, finished):
        cell = Cell.model_validate_json(result.summary)
        if task.write_failure:
            failures.append(task.write_failure)
        elif job.writes and (job.report_dir or task.run.owns_folder):
            # Nothing else holds the cell yet, so it need not be copied.
            vars(cell)["report"] = task.stem or f"{task.run.ref(job.store)}/{RUN_STEM}"[start:]
        cells.append(cell)
    return cells, failures


def results(
    job: Job,
    runs: list[Run],
    *,
    with_reports: bool = False,
    may_stand: Callable[[Run, SavedResult], bool] = lambda run, saved: True,
) -> Iterator[tuple[RunTask, SavedResult]]:
    """In the order of `runs`, holding only those that finish early."""
    execution, outputs = job.settings.execution, existing_outputs(job.settings)
    if not job.usage_only:
        warn_of_unused_verdicts(job, runs)
    # A worker reads with one process, and cannot be sent a progress bar.
    in_workers = ExecutionOptions(force=execution.force, saves_rates=execution.saves_results)
    job = replace(job, settings=replace(job.settings, execution=in_workers))
    job = replace(job, needs_reports=job.writes or with_reports or execution.saves_results)
    refs = [run.ref(job.store) for run in runs]
    if job.report_dir:
        stems = distinct_stems(refs, [run.cell for run in runs])
    else:
        stems = stems_in_place(refs, job.store.ref(job.root)) if job.writes else [""] * len(runs)
    cache = _cache(job, runs, writable=execution.saves_results)
    earlier = cache.load()
    # Runs that all have saved results passed this check together.
    if not job.usage_only and (execution.force or not earlier.keys() >= set(refs)):
        refuse_shared_verdicts(job, runs, {})

    def task_for(index: int) -> RunTask:
        saved = None if execution.force else earlier.get(refs[index])
        if saved and not may_stand(runs[index], saved):
            saved = None
        if saved and (with_reports or (job.writes and target_of(saved.manifest) != job.target)):
            report = cache.report(refs[index])
            saved = replace(saved, report=report) if report else None
        return RunTask(index, runs[index], stems[index], saved)

    # A session has so few files that checking them takes less time than handing it to another process.
    checks_here = job.usage_only and job.store.on_disk and not execution.scheduler
    standing = {t.index: t for t in map(task_for, range(len(runs))) if not is_stale(job, t)} if checks_here else {}
    # A connection must not cross a fork.
    cache.close()
    rest = [index for index in range(len(runs)) if index not in standing]
    if execution.force or not earlier or (checks_here and rest):
        # Once, and not again in each worker that is forked.
        _renewal(job)
    # A run that comes with its contents shares no reading with the others of its file.
    files = [refs[index] if runs[index].contents else runs[index].path for index in rest]
    tasks = map(task_for, rest)
    batches = in_batches(partial(_run_batch, job), partial(_give_up, job), tasks, files, len(runs), execution)
    waiting, turn = standing, 0
    progress = execution.progress(len(rest)) if execution.progress else nullcontext(lambda count: None)
    with closing(cache), closing(batches), progress as advance:
        for batch in batches if rest else [[]]:
            cache.save([(refs[t.index], t.result) for t in batch if t.result and t.is_renewed and t.is_lasting])
            cache.forget(refs[task.index] for task in batch if not task.is_lasting)
            advance(len(batch))
            waiting |= {task.index: task for task in batch}
            while (task := waiting.pop(turn, None)) and task.result:
                turn += 1
                if outputs and task.result.manifest:
                    refuse_files_read(outputs, decode_manifest(task.result.manifest).inputs)
                yield task, task.result
        cache.forget(earlier.keys() - set(refs))


def saved_results(job: Job, runs: list[Run]) -> list[SavedResult | None]:
    """Each may be stale."""
    with closing(_cache(job, runs, writable=False)) as cache:
        earlier = cache.load()
    return [earlier.get(run.ref(job.store)) for run in runs]


def save_result(job: Job, task: RunTask) -> None:
    """For a run that was read outside a round."""
    if task.result and task.is_lasting:
        with closing(_cache(job, [task.run], writable=True)) as cache:
            cache.save([(task.run.ref(job.store), task.result)])


def _cache(job: Job, runs: list[Run], *, writable: bool) -> SavedResults:
    ref = job.store.ref(job.root)
    return SavedResults(f"usage of {ref}" if job.usage_only else ref, _fingerprint(job, runs), writable=writable)


def _fingerprint(job: Job, runs: list[Run]) -> str:
    """Changes with the options, the files they name, the prices, the program and the plug-ins that these runs use."""
    # The version alone does not change between two installs from git.
    code = [os.path.dirname(supervise.__file__), getattr(find_spec("genai_prices"), "origin", "")]
    code += [path for name in {run.source for run in runs} - BUILT_IN.keys() for path in code_of(name)]
    walks = (step for path in code for step in os.walk(path, followlinks=True) if "__pycache__" not in step[0])
    files = code + [f"{folder}/{name}" for folder, _, names in walks for name in names]
    settings = [value for value in astuple(job.settings) if not isinstance(value, ExecutionOptions)]
    parts = supervise.__version__, list(map(DISK.stamp, sorted(files))), settings
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _run_batch(job: Job, tasks: list[RunTask]) -> list[RunTask]:
    """The same code in this process, in a pool and on a cluster."""
    if job.store.on_disk and not os.path.exists(job.root):
        raise StoreDownError(f"Cannot read {job.store.ref(job.root)}: it is gone, or not shared with the workers")
    with concurrent_map(
        _REMOTE_RUNS_AT_ONCE, job.store.remote or bool(job.report_dir and job.report_dir.bucket)
    ) as each:
        if stale := list(compress(tasks, each(partial(is_stale, job), tasks))):
            _renewal(job).renew(job, stale, each)
    return tasks


def _give_up(job: Job, task: RunTask) -> RunTask:
    from supervise.commands.kit.parsing import unreadable

    _renewal(job).renew_parsed(job, [unreadable(task, WatchedStore(job.store), "its worker process died twice")], map)
    return task


def _renewal(job: Job) -> ModuleType:
    """Imported late: a round in which nothing changed never loads the analyzer."""
    if job.usage_only:
        from supervise.commands.kit import usage_renewal

        return usage_renewal
    from supervise.commands.kit import renewal

    return renewal


def is_stale(job: Job, task: RunTask) -> bool:
    """Drops the saved result of a run that has changed. One that only lacks its files keeps it."""
    manifest = decode_manifest(task.result.manifest) if task.result else None
    if not (manifest and manifest.run == task.run.as_saved() and manifest.inputs.unchanged(job.store)):
        task.result = None
        return True
    if (place := job.place_for(task)) is None:
        return False
    to, stem = place
    try:
        is_intact = all(to.store.stamp(join(to.folder, name)) == was for name, was in manifest.outputs.items())
    except OSError:
        return True
    return not (is_intact and manifest.target == job.target and f"{stem}.json" in manifest.outputs)
