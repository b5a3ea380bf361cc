"""A whole round: its runs reported, rolled up and written."""

import os
from typing import TYPE_CHECKING

from msgspec.structs import replace

from supervise.base.errors import SuperviseError
from supervise.commands.kit.loose_spend import without_loose_spend
from supervise.commands.kit.outputs import Finished, Outputs, protect
from supervise.commands.kit.results import cells_of
from supervise.commands.kit.settings import Settings
from supervise.commands.kit.sources import runs_named
from supervise.storage.files import append_whole
from supervise.storage.folders import pages_folder
from supervise.storage.reports import ROUND_STEM, Destination, destination_at, stem_of

if TYPE_CHECKING:
    from supervise.documents.rollup import Rollup


def report_round(
    out: str, settings: Settings, outputs: Outputs, title: str | None, baseline: str | None
) -> "Finished[Rollup]":
    settings = protect(settings, [outputs.log], [out])
    job, found = runs_named(out, settings, with_loose_spend=True)
    runs, loose = without_loose_spend(job, found)
    if not runs:
        job, runs = runs_named(out, settings)
    store, root = job.store, job.root
    in_place = outputs.writes and store.on_disk and any(run.owns_folder for run in runs)
    elsewhere = outputs.report_dir if outputs.writes else None
    if outputs.opens and not (in_place or elsewhere):
        elsewhere = os.path.join(pages_folder(), stem_of(os.path.abspath(out), shared=True))
    report_dir, unusable = None, []
    try:
        report_dir = destination_at(elsewhere) if elsewhere else None
    except SuperviseError as error:
        in_place, unusable = False, [str(error)]
    writes = in_place or report_dir is not None
    html = writes and (outputs.html or outputs.opens or (report_dir or Destination(root)).has_page(ROUND_STEM))
    job = replace(job, writes=writes, report_dir=report_dir, html=html)
    cells, failures = cells_of(job, runs)
    from supervise.render.headline import render_headline
    from supervise.stats.instances import with_places
    from supervise.stats.rollups import roll_up_cells

    rollup = roll_up_cells(with_places(cells, store.ref(root)), title, baseline, has_pages=html, loose=loose)
    done = Finished(rollup, failures=failures or unusable)
    if writes:
        with done.noting_failure():
            to = report_dir or destination_at(root)
            to.write_all(ROUND_STEM, _files(done.document, html=html))
            done.written = to.ref(ROUND_STEM)
            done.page = f"{done.written}.html" if outputs.opens and not to.bucket else None
    if len(failures) > 1:
        done.failures = [f"{min(failures)} (and {len(failures) - 1:,} other files). Use --report-dir or --no-write."]
    with done.noting_failure():
        if outputs.log:
            append_whole(outputs.log, render_headline(done.document))
    return done


def _files(rollup: "Rollup", *, html: bool) -> dict[str, bytes]:
    """By ending. All are rendered before any is written."""
    from supervise.render.markdown import render_markdown

    files = {".json": rollup.to_json(), ".md": render_markdown(rollup).encode()}
    if html:
        from supervise.render.html import render_html

        files[".html"] = render_html(rollup).encode()
    return files
