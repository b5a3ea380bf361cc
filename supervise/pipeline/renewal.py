"""New results for runs: read, parsed, analysed, rendered and written.

Each stage is taken for many runs before the next begins. Its code then stays in the processor's cache, which makes a
round about a third faster than taking one run through all stages.
"""

import os
import zlib
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import repeat
from typing import NamedTuple

import msgspec

from supervise.base import limits
from supervise.base.errors import StoreDownError, SuperviseError, cause
from supervise.metrics.facts import Facts
from supervise.metrics.report import analyze_facts
from supervise.metrics.usage import run_usage
from supervise.models.report import Report
from supervise.parse.run import parse_tree
from supervise.pipeline.jobs import Job, RunTask
from supervise.pipeline.loading import by_path, parse, read_each, unreadable_run
from supervise.pipeline.run import detail_of, prices_for
from supervise.readers.kit.artifacts import join
from supervise.readers.source import Run
from supervise.readers.stores.threads import Map
from supervise.readers.stores.watched import Inputs, Stamps, WatchedStore
from supervise.render.run_markdown import runs_markdown
from supervise.schema.bundle import Bundle
from supervise.schema.tree import Tree
from supervise.schema.usage import RunUsage
from supervise.stats.cells import cell_of
from supervise.storage.files import remove_stale_drafts
from supervise.storage.reports import page_of_run
from supervise.storage.saved_results import CacheManifest, SavedResult, decode_manifest

_JOURNAL_BYTES_AT_ONCE = limits.MIB


class _Analysed(NamedTuple):
    tree: Tree
    report: Report
    usage: RunUsage


def renew(job: Job, tasks: list[RunTask], each: Map) -> None:
    """A task that comes with its saved report has only to be written somewhere new, unless its page needs its steps."""
    for task in tasks if job.html else ():
        task.result = None
    kept = [(task, saved.manifest, saved.report) for task in tasks if (saved := task.result) and saved.report]
    changed = {task.run: task for task in tasks if not (task.result and task.result.report)}
    reports = [Report.model_validate_json(report) for _, _, report in kept]
    inputs = [decode_manifest(manifest).inputs for _, manifest, _ in kept]
    usages = [task.result.usage for task, _, _ in kept if task.result]
    _finish(job, [task for task, _, _ in kept], reports, usages, [], inputs, each)
    group: list[tuple[RunTask, WatchedStore, Bundle]] = []
    held = 0
    for read in each(partial(_read, job), by_path(list(changed))):
        for run, store, bundle in read:
            group.append((changed[run], store, bundle))
            held += len(bundle.journal) if isinstance(bundle.journal, bytes) else 0
            if held > _JOURNAL_BYTES_AT_ONCE:
                _analyse_all(job, group, each)
                group, held = [], 0
    _analyse_all(job, group, each)


def give_up(job: Job, task: RunTask) -> RunTask:
    store = WatchedStore(job.store)
    _analyse_all(job, [(task, store, unreadable_run(store, task.run, "its worker process died twice"))], map)
    return task


def usage_cut_at(job: Job, task: RunTask, cuts: Sequence[int]) -> RunUsage:
    """Reads a run again, for times that fall between the calls of one saved part."""
    ((_, store, bundle),) = _read(job, [task.run])
    return _analyse_one(job, task, store, _parse(job, task, store, bundle), cuts).usage


def _read(job: Job, runs: list[Run]) -> Iterable[tuple[Run, WatchedStore, Bundle]]:
    store = WatchedStore(job.store)
    read = zip(runs, repeat(store), read_each(store, runs, job.settings.reading), strict=False)
    # From a bucket, the reading must happen here on its thread.
    return list(read) if store.remote else read


def _analyse_all(job: Job, group: list[tuple[RunTask, WatchedStore, Bundle]], each: Map) -> None:
    tasks, stores = [task for task, _, _ in group], [store for _, store, _ in group]
    trees = list(each(partial(_parse, job), tasks, stores, [bundle for _, _, bundle in group]))
    try:
        analysed = _analyse(job, trees)
    except Exception:
        # One at a time, only the run at fault is lost.
        analysed = list(map(partial(_analyse_one, job), tasks, stores, trees))
    pages = (
        [_page(job, task, run.tree, run.report) for task, run in zip(tasks, analysed, strict=True)] if job.html else []
    )
    for task, store in zip(tasks, stores, strict=True):
        task.is_lasting = not store.faulted
    usages = [msgspec.msgpack.encode(run.usage) for run in analysed]
    _finish(job, tasks, [run.report for run in analysed], usages, pages, [store.inputs for store in stores], each)


def _parse(job: Job, task: RunTask, store: WatchedStore, bundle: Bundle) -> Tree:
    try:
        return parse(store, task.run, bundle, job.settings.reading)
    except StoreDownError:
        raise
    except Exception as error:
        return parse_tree(unreadable_run(store, task.run, cause(error)))


def _analyse(job: Job, trees: list[Tree], cuts: Sequence[int] = ()) -> list[_Analysed]:
    facts = [Facts(tree, prices_for(tree, job.settings)) for tree in trees]
    reports = analyze_facts(facts, job.settings.now())
    return list(map(_Analysed, trees, reports, map(run_usage, facts, reports, repeat(cuts))))


def _analyse_one(job: Job, task: RunTask, store: WatchedStore, tree: Tree, cuts: Sequence[int] = ()) -> _Analysed:
    try:
        return _analyse(job, [tree], cuts)[0]
    except Exception as error:
        return _analyse(job, [parse_tree(unreadable_run(store, task.run, cause(error)))])[0]


def _page(job: Job, task: RunTask, tree: Tree, report: Report) -> bytes:
    return page_of_run(report, detail_of(tree, job.settings), job.round_link(task))


def _finish(
    job: Job,
    tasks: list[RunTask],
    reports: list[Report],
    usages: list[bytes],
    pages: list[bytes],
    inputs: list[Inputs],
    each: Map,
) -> None:
    cells = [cell_of(report).model_dump_json().encode() for report in reports]
    files = [{".json": report.to_json()} for report in reports]
    for text, forms in zip(runs_markdown(reports), files, strict=True) if job.writes else ():
        forms[".md"] = text.encode()
    for page, forms in zip(pages, files, strict=False):
        forms[".html"] = page
    list(each(partial(_write, job), tasks, cells, usages, files, inputs))


def _write(job: Job, task: RunTask, cell: bytes, usage: bytes, files: dict[str, bytes], inputs: Inputs) -> None:
    result = task.result = SavedResult(b"", cell, usage, zlib.crc32(files[".json"]), report=files[".json"])
    task.is_renewed, outputs = True, Stamps()
    if place := job.place_for(task):
        to, stem = place
        try:
            if job.report_dir is None:
                remove_stale_drafts(to.folder)
            outputs = to.write_all(stem, files)
        except StoreDownError:
            raise
        except SuperviseError as error:
            task.write_failure = str(error)
        if outputs and to.bucket is None:
            result.report, result.report_file = None, os.fsencode(join(to.folder, f"{stem}.json"))
    try:
        manifest = CacheManifest(job.target, task.run.as_saved(), inputs, outputs, job.settings.named_files)
        result.manifest = msgspec.msgpack.encode(manifest)
    except UnicodeEncodeError:
        # A file name that is not UTF-8.
        task.is_lasting = False
