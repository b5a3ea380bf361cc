"""Documents as a notebook shows them: a sentence and a few tables, with no script or style."""

from supervise.documents.comparison import Comparisons
from supervise.documents.diff import Diff
from supervise.documents.report import Report
from supervise.documents.rollup import Rollup
from supervise.render.diff import cells as diff_view
from supervise.render.kit.page import render_template
from supervise.render.kit.values import TextTable
from supervise.render.round.cells import comparison_section, round_section
from supervise.render.run.cells import run_section

_WORKERS_SHOWN = 20


def render_notebook(document: object) -> str | None:
    if isinstance(document, Report):
        section = run_section(document, _WORKERS_SHOWN)
        sentences, tables = [section["title"], section["sentence"]], [section["spend"], section["workers"]]
    elif isinstance(document, Rollup | Comparisons):
        section = round_section(document) if isinstance(document, Rollup) else comparison_section(document)
        sentences, tables = section["sentences"], [part for part in section.values() if isinstance(part, TextTable)]
    elif isinstance(document, Diff):
        sentences = [document.summary]
        tables = [diff_view.figures_table(document, _WORKERS_SHOWN), diff_view.workers_table(document, _WORKERS_SHOWN)]
    else:
        return None
    return render_template("notebook", {"sentences": sentences, "tables": [table for table in tables if table.rows]})
