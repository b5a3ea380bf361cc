"""Plain text for logs and pipes. People grep it, so its first line and its keys stay as they are."""

from supervise.base.errors import require_type
from supervise.documents.comparison import Comparisons
from supervise.documents.diff import Diff
from supervise.documents.report import Report
from supervise.documents.rollup import Rollup
from supervise.render.round.headline import comparison_lines, round_lines
from supervise.render.run.headline import as_headline, run_headline


def render_headline(document: Report | Rollup | Comparisons | Diff) -> str:
    """A few lines, the last one ended. Text from a run never breaks one."""
    require_type(
        document, Report | Rollup | Comparisons | Diff, "The document", "a report, a rollup, a comparison or a diff"
    )
    if isinstance(document, Report):
        return run_headline(document)
    if isinstance(document, Comparisons):
        lines = comparison_lines(document)
    elif isinstance(document, Diff):
        from supervise.render.diff.headline import diff_lines

        lines = diff_lines(document)
    else:
        lines = round_lines(document)
    return as_headline(lines)
