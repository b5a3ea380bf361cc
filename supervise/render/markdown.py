"""Markdown that reads well on GitHub."""

from supervise.base.errors import require_type
from supervise.documents.comparison import Comparisons
from supervise.documents.diff import Diff
from supervise.documents.report import Report
from supervise.documents.rollup import Rollup
from supervise.render.kit.markdown_text import template
from supervise.render.round import cells as round_view
from supervise.render.run.markdown import run_markdown
from supervise.render.usage import sessions_cells as sessions_view

_RUNS_SHOWN = 100
_CHANGES_SHOWN = 30
_PROJECTS_SHOWN = 30


def render_markdown(document: Report | Rollup | Comparisons | Diff) -> str:
    """Leads with the outcome and the cost, and keeps the full list of figures for last."""
    require_type(
        document, Report | Rollup | Comparisons | Diff, "The document", "a report, a rollup, a comparison or a diff"
    )
    if isinstance(document, Diff):
        from supervise.render.diff.text import diff_section

        return template("diff.md.jinja").render(diff_section(document))
    if isinstance(document, Comparisons):
        changes = round_view.changes_table(document, _CHANGES_SHOWN)
        return template("compare.md.jinja").render(round_view.comparison_section(document), changes=changes)
    if isinstance(document, Rollup) and sessions_view.holds_only_sessions(document):
        section = sessions_view.sessions_section(document, _PROJECTS_SHOWN)
        sessions = sessions_view.sessions_table(document, _RUNS_SHOWN, ".md")
        return template("sessions.md.jinja").render(section, sessions=sessions)
    if isinstance(document, Rollup):
        runs = round_view.runs_table(document, _RUNS_SHOWN)
        return template("round.md.jinja").render(round_view.round_section(document), runs=runs)
    return run_markdown(document)
