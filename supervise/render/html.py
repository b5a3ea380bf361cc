"""The page for each kind of document."""

from functools import partial

from supervise.base.errors import require_type
from supervise.documents.comparison import Comparisons
from supervise.documents.diff import Diff
from supervise.documents.listings import HistoryRow
from supervise.documents.report import Report
from supervise.documents.rollup import Rollup
from supervise.record.detail import RunDetail
from supervise.render.diff.page import diff_page
from supervise.render.kit.addresses import address
from supervise.render.kit.page import render_template
from supervise.render.round.history import history_page
from supervise.render.round.page import comparison_page, round_page
from supervise.render.run.page import run_page
from supervise.render.usage.sessions_cells import holds_only_sessions
from supervise.render.usage.sessions_page import sessions_page


def render_run(report: Report, detail: RunDetail | None, round_link: str | None = None) -> str:
    return render_template("run", run_page(report, detail, round_link))


def render_html(document: Report | Rollup | Comparisons | Diff) -> str:
    """A page that needs no network."""
    require_type(
        document, Report | Rollup | Comparisons | Diff, "The document", "a report, a rollup, a comparison or a diff"
    )
    if isinstance(document, Report):
        return render_run(document, None)
    if isinstance(document, Diff):
        return render_template("diff", diff_page(document))
    if isinstance(document, Rollup) and holds_only_sessions(document):
        return render_template("sessions", sessions_page(document))
    if isinstance(document, Rollup):
        return render_template("round", round_page(document))
    return render_template("compare", comparison_page(document))


def render_diff(diff: Diff, page_of_a: str, page_of_b: str) -> str:
    """With links to the runs' own pages."""

    def link(page: str, agent: str | None, step: int | None) -> str:
        return page + address("", agent=agent, step=step).replace("?", "#", 1)

    return render_template("diff", diff_page(diff, (partial(link, page_of_a), partial(link, page_of_b))))


def render_history(rows: list[HistoryRow]) -> str:
    return render_template("history", history_page(rows))
