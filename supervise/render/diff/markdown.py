"""A diff as Markdown."""

from supervise.documents.diff import Diff
from supervise.render.diff import cells as view
from supervise.render.diff.lanes import LANE_MARKS, tracks
from supervise.render.kit.markdown_text import template

_FIGURES_SHOWN, _ROWS_SHOWN, _LANES_SHOWN = 100, 50, 15


def diff_markdown(diff: Diff) -> str:
    return template("diff.md.jinja").render(
        summary=diff.summary,
        sides=view.sides(diff),
        figures=view.figures_table(diff, _FIGURES_SHOWN),
        tracks=tracks(diff, _LANES_SHOWN),
        workers_note=view.workers_note(diff),
        tables=view.tables(diff, _ROWS_SHOWN),
        findings=view.shown_pairs(diff),
        step_command=view.step_commands(diff),
        legend=view.LEGEND,
        lane_marks=", ".join(LANE_MARKS),
    )
