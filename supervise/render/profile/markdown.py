"""A profile as Markdown."""

from supervise.documents.profile import Profile
from supervise.render.kit.legend import FIGURES_LEGEND
from supervise.render.kit.markdown_text import template
from supervise.render.kit.values import TextCell, TextTable
from supervise.render.profile.cells import profile_cells

_SHOWN = 10


def profile_markdown(profile: Profile, command: str) -> str:
    cells = profile_cells(profile, command, _SHOWN)
    causes = [[one.name, one.meaning, one.cost, one.share] for one in cells.causes]
    pieces = [[one.what, one.where, one.size, one.cost] for one in cells.pieces]
    return template("profile.md.jinja").render(
        cells=cells,
        causes=_table(["Cause", "Holds", "Cost", "Share"], causes),
        pieces=_table(["Piece", "Where", "Carried", "Cost"], pieces),
        figures_legend=FIGURES_LEGEND,
    )


def _table(header: list[str], rows: list[list[str]]) -> TextTable:
    return TextTable(header, [list(map(TextCell, row)) for row in rows], 2)
