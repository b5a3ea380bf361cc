"""Markdown that reads well on GitHub."""

from supervise.base.errors import require_type
from supervise.documents.comparison import Comparisons
from supervise.documents.diff import Diff
from supervise.documents.report import Report
from supervise.documents.rollup import Rollup
from supervise.render.round.markdown import comparison_markdown, round_markdown
from supervise.render.run.markdown import run_markdown


def render_markdown(document: Report | Rollup | Comparisons | Diff) -> str:
    """Leads with the outcome and the cost, and keeps the full list of figures for last."""
    require_type(
        document, Report | Rollup | Comparisons | Diff, "The document", "a report, a rollup, a comparison or a diff"
    )
    if isinstance(document, Diff):
        from supervise.render.diff.markdown import diff_markdown

        return diff_markdown(document)
    if isinstance(document, Comparisons):
        return comparison_markdown(document)
    if isinstance(document, Rollup):
        return round_markdown(document)
    return run_markdown(document)
