"""New results for runs: read, parsed, analysed, rendered and written.

Each stage is taken for many runs before the next begins. Its code then stays in the processor's cache, which makes a
round about a third faster than taking one run through all stages.
"""

import os
import zlib
from functools import partial

from supervise.base.errors import StoreDownError, SuperviseError
from supervise.commands.kit.analysis import prices_for
from supervise.commands.kit.jobs import Job, RunTask
from supervise.commands.kit.parsing import Parsed, analyse_each, parsed_groups
from supervise.documents.report import Report
from supervise.metrics.facts import Facts
from supervise.metrics.report import analyze_facts
from supervise.readers.kit.artifacts import join
from supervise.readers.stores.threads import Map
from supervise.readers.stores.watched import Inputs, Stamps
from supervise.record.tree import Tree
from supervise.render.run.markdown import runs_markdown
from supervise.stats.cells import cell_of
from supervise.storage.cache.results import SavedResult, decode_manifest
from supervise.storage.files import remove_stale_drafts
from supervise.storage.reports import page_of_run


def renew(job: Job, tasks: list[RunTask], each: Map) -> None:
    """A task that comes with its saved report has only to be written somewhere new, unless its page needs its steps."""
    if job.html:
        for task in tasks:
            task.result = None
    kept = [(task, saved.manifest, saved.report) for task in tasks if (saved := task.result) and saved.report]
    changed = [task for task in tasks if not (task.result and task.result.report)]
    reports = [Report.model_validate_json(report) for _, _, report in kept]
    inputs = [decode_manifest(manifest).inputs for _, manifest, _ in kept]
    _clear_up(job, [task for task, _, _ in kept])
    _finish(job, [task for task, _, _ in kept], reports, [], inputs, each)
    for group in parsed_groups(job, changed, each):
        renew_parsed(job, group, each)


def renew_parsed(job: Job, group: list[Parsed], each: Map) -> None:
    tasks, analysed = [run.task for run in group], analyse_each(partial(_analyse, job), group)
    pages = [_page(job, task, *run) for task, run in zip(tasks, analysed, strict=True)] if job.html else []
    _clear_up(job, [run.task for run in group if run.task.run.path not in run.store.without_drafts])
    _finish(job, tasks, [report for _, report in analysed], pages, [run.store.inputs for run in group], each)


def _analyse(job: Job, trees: list[Tree]) -> list[tuple[Tree, Report]]:
    facts = [Facts(tree, prices_for(tree, job.settings)) for tree in trees]
    return list(zip(trees, analyze_facts(facts, job.settings.now()), strict=True))


def _page(job: Job, task: RunTask, tree: Tree, report: Report) -> bytes:
    from supervise.commands.kit.profiling import page_detail

    return page_of_run(report, page_detail(tree, job.settings), job.round_link(task))


def _clear_up(job: Job, tasks: list[RunTask]) -> None:
    """A report folder is cleared once, when it is opened."""
    if job.report_dir:
        return
    for task in tasks:
        if job.place_for(task):
            remove_stale_drafts(task.run.path)


def _finish(
    job: Job, tasks: list[RunTask], reports: list[Report], pages: list[bytes], inputs: list[Inputs], each: Map
) -> None:
    cells = [cell_of(report).model_dump_json().encode() for report in reports]
    files = [{".json": report.to_json() if job.needs_reports else b""} for report in reports]
    if job.writes:
        for text, forms in zip(runs_markdown(reports), files, strict=True):
            forms[".md"] = text.encode()
    for page, forms in zip(pages, files, strict=False):
        forms[".html"] = page
    list(each(partial(_write, job), tasks, cells, files, inputs))


def _write(job: Job, task: RunTask, cell: bytes, files: dict[str, bytes], inputs: Inputs) -> None:
    result = SavedResult(b"", cell, zlib.crc32(files[".json"]), report=files[".json"])
    outputs: Stamps = {}
    if place := job.place_for(task):
        to, stem = place
        try:
            outputs = to.write_all(stem, files)
        except StoreDownError:
            raise
        except SuperviseError as error:
            task.write_failure = str(error)
        if outputs and to.bucket is None:
            result.report, result.report_file = None, os.fsencode(join(to.folder, f"{stem}.json"))
    job.keep_result(task, result, inputs, outputs)
