"""A round or a comparison as Markdown."""

from supervise.documents.comparison import Comparisons
from supervise.documents.rollup import Rollup
from supervise.render.kit.markdown_text import template
from supervise.render.round import cells as round_view
from supervise.render.usage import sessions_cells as sessions_view

_RUNS_SHOWN = 100
_CHANGES_SHOWN = 30
_PROJECTS_SHOWN = 30


def comparison_markdown(result: Comparisons) -> str:
    changes = round_view.changes_table(result, _CHANGES_SHOWN)
    return template("compare.md.jinja").render(round_view.comparison_section(result), changes=changes)


def round_markdown(rollup: Rollup) -> str:
    if sessions_view.holds_only_sessions(rollup):
        section = sessions_view.sessions_section(rollup, _PROJECTS_SHOWN)
        sessions = sessions_view.sessions_table(rollup, _RUNS_SHOWN, ".md")
        return template("sessions.md.jinja").render(section, sessions=sessions)
    runs = round_view.runs_table(rollup, _RUNS_SHOWN)
    return template("round.md.jinja").render(round_view.round_section(rollup), runs=runs)
