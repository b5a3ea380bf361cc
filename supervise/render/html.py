"""One-file pages. Their policy forbids every request, and every script but their own."""

import hashlib
from base64 import b64encode
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment
from markupsafe import Markup

from supervise.base.errors import require_type
from supervise.base.text import printable_lines
from supervise.documents.comparison import Comparisons
from supervise.documents.diff import Diff
from supervise.documents.listings import HistoryRow
from supervise.documents.report import Report
from supervise.documents.rollup import Rollup
from supervise.record.detail import RunDetail
from supervise.render.diff.page import diff_page
from supervise.render.kit.environments import FOLDER, environment
from supervise.render.kit.legend import FIGURES_LEGEND
from supervise.render.round.page import comparison_page, history_page, round_page
from supervise.render.run.page import run_page
from supervise.render.usage.sessions_cells import holds_only_sessions
from supervise.render.usage.sessions_page import sessions_page

# Pages that also take another page's style and script.
_BORROWED = {"compare": ("round",), "history": ("round",), "sessions": ("round", "usage")}


def _without_controls(value: object) -> object:
    return printable_lines(value) if type(value) is str else value


@cache
def _environment() -> Environment:
    return environment(autoescape=True, finalize=_without_controls)


@cache
def _assets(page: str) -> dict[str, str]:
    """The shared style and script, then the page's own if it has them."""
    names = ("page", *_BORROWED.get(page, ()), page)
    style, script = (
        "".join(path.read_text("utf-8") for name in names if (path := Path(FOLDER, name + ending)).exists())
        for ending in (".css", ".js")
    )
    digest = b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return {"style": Markup(style), "script": Markup(script), "script_hash": digest}


def render_template(name: str, content: dict[str, Any]) -> str:
    return (
        _environment().get_template(f"{name}.html.jinja").render(content | _assets(name), figures_legend=FIGURES_LEGEND)
    )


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


def render_history(rows: list[HistoryRow]) -> str:
    return render_template("history", history_page(rows))
