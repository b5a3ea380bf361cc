"""The arms, for a spreadsheet or a paper."""

import io
from collections.abc import Iterable

from supervise.base.measured import Unavailable, or_none
from supervise.base.text import one_line
from supervise.documents.base import camel
from supervise.documents.comparison import Arm, Comparisons
from supervise.export.spreadsheet import write_csv
from supervise.render.kit.values import TextTable
from supervise.render.round.cells import arms_table, comparisons_table

_EXACT = ("instances", "attempts", "graded", "successes", "success_rate", "standard_error", "mean_reward")
_AMOUNTS = ("total_usd", "mean_usd", "usd_per_success", "mean_tokens", "mean_wall_ms")
_LATEX_TEXT = str.maketrans(
    {
        **{special: f"\\{special}" for special in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row, these would be read as arguments of the line break before.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "≥": r"$\geq$",
        "−": "$-$",
        "×": r"$\times$",
        "–": "--",
        "—": "---",
        "…": r"\ldots{}",
    }
)
_LATEX_FIGURE = _LATEX_TEXT | {ord("~"): r"$\sim$"}


def arms_csv(result: Comparisons) -> str:
    """Unknown is an empty cell. A floor stands in a column of its own, where no sum takes it for the whole."""
    amounts = [camel(name) + ending for name in _AMOUNTS for ending in ("", "AtLeast")]
    header = ["arm", *map(camel, _EXACT), "interval95Low", "interval95High", *amounts, "estimatedUsd"]
    file = io.StringIO()
    write_csv(file, header, ([name, *_figures(arm)] for name, arm in result.arms.items()))
    return file.getvalue()


def _figures(arm: Arm) -> list[object]:
    row = [*(or_none(getattr(arm, name)) for name in _EXACT), *(or_none(arm.interval95) or (None, None))]
    for amount in (getattr(arm, name) for name in _AMOUNTS):
        row += [None, amount.at_least] if isinstance(amount, Unavailable) else [amount, None]
    return [*row, arm.estimated_usd]


def arms_latex(result: Comparisons) -> str:
    """A `tabular` of the arms and one of their differences, which need no package."""
    lines = [r"% $\geq$ means at least, and $\sim$ marks an estimate.", *_tabular(arms_table(result.arms), result.arms)]
    if result.comparisons:
        differences = comparisons_table(result.comparisons)
        differences.header[0] = f"Against {result.comparisons[0].baseline}"
        lines += ["", "% Differences are in percentage points, and p-values are adjusted by Holm's method."]
        lines += _tabular(differences, [one.candidate for one in result.comparisons])
    return "\n".join(lines) + "\n"


def _tabular(table: TextTable, names: Iterable[str]) -> list[str]:
    """`names` are the first column, uncut."""
    header = [one_line(name).translate(_LATEX_TEXT) for name in table.header]
    rows = [
        [one_line(name).translate(_LATEX_TEXT), *(cell.text.translate(_LATEX_FIGURE) for cell in row[1:])]
        for name, row in zip(names, table.rows, strict=True)
    ]
    top, *body = (" & ".join(cells) + r" \\" for cells in (header, *rows))
    columns = "l" * table.first_number + "r" * (len(header) - table.first_number)
    return [rf"\begin{{tabular}}{{{columns}}}", r"\hline", top, r"\hline", *body, r"\hline", r"\end{tabular}"]
