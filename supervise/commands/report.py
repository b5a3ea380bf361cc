"""One run: loaded, analysed and written. A round takes each of its runs through the same stages."""

import os
from functools import cache, partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from supervise.commands.kit.analysis import analyse
from supervise.commands.kit.loading import RunLike, load
from supervise.commands.kit.outputs import Finished, Outputs, protect
from supervise.commands.kit.settings import Settings
from supervise.record.detail import RunDetail
from supervise.record.tree import Tree
from supervise.storage.files import append_whole
from supervise.storage.folders import pages_folder

if TYPE_CHECKING:
    from supervise.documents.report import Report


def report_run(given: RunLike, settings: Settings, outputs: Outputs, *, records: bool = False) -> "Finished[Report]":
    tree, folder = load(given, protect(settings, [outputs.log], [given]), records=records)
    # These bytes are not read again, and with 100,000 workers they are 100 MB.
    tree.bundle = replace(tree.bundle, journal=b"", brain_log=b"")
    report = analyse(tree, settings)
    from supervise.render.run.headline import run_headline
    from supervise.storage.reports import write_run

    detail = cache(partial(_page_detail, tree, settings))
    done = Finished(report, detail=detail)
    with done.noting_failure():
        if outputs.writes:
            done.written = write_run(report, detail, folder, outputs.report_dir, html=outputs.html or outputs.opens)
    with done.noting_failure():
        if outputs.opens:
            is_local = done.written and os.path.exists(f"{done.written}.html")
            done.page = (
                f"{done.written if is_local else write_run(report, detail, None, pages_folder(), html=True)}.html"
            )
    with done.noting_failure():
        if outputs.log:
            append_whole(outputs.log, run_headline(report))
    return done


def _page_detail(tree: Tree, settings: Settings) -> RunDetail:
    from supervise.commands.kit.profiling import page_detail

    return page_detail(tree, settings)
