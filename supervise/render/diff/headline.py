"""A diff as plain lines for a pipe."""

from supervise.documents.diff import Diff
from supervise.render.diff import cells as view
from supervise.render.kit.values import TextTable

_FIGURES_SHOWN, _LINES_SHOWN = 100, 10


def diff_lines(diff: Diff) -> list[str]:
    lines = [f"RUN-DIFF {diff.summary}"]
    lines += [f"{side.letter}: {side.name}: {side.sentence}" for side in view.sides(diff)]
    lines += _lines(view.figures_table(diff, _FIGURES_SHOWN))
    lines.append(f"workers: {view.workers_note(diff)}")
    return lines + [line for _, table in view.tables(diff, _LINES_SHOWN) for line in _lines(table)]


def _lines(table: TextTable) -> list[str]:
    """Each row names its table and columns, so that it can be grepped alone."""
    kind, *columns = table.header
    lines = [
        f"{kind.lower()} {name.text}: "
        + " | ".join(f"{column}={one.text}" for column, one in zip(columns, cells, strict=True) if one.text)
        for name, *cells in table.rows
    ]
    return lines + [f"and {table.more_words}"] * bool(table.more)
