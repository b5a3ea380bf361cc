"""`usage` for a terminal: a table with bars, the total, and what is unknown."""

from itertools import count
from typing import Literal

from supervise.base.measured import NEVER_HAS, Unavailable, known_part
from supervise.base.text import counted
from supervise.record.usage import Sums, UsageTable
from supervise.render.kit.screen import Screen, Terminal
from supervise.render.kit.values import TextCell, TextTable, cell, figure, percent
from supervise.stats.sums import share_of

_LABELS = {
    "sessions": "Sessions",
    "calls": "Calls",
    "tokens_in": "Tokens in",
    "tokens_out": "Tokens out",
    "workers_usd": "Workers",
    "avoidable_usd": "Avoidable",
    "all_in_usd": "Cost",
}
# In the order in which a narrow terminal loses them.
_LEAST_NEEDED = ("Tokens out", "Tokens in", "Calls", "Sessions", "Avoidable")
_EIGHTHS = " ▏▎▍▌▋▊▉"
_NARROWEST_BAR, _WIDEST_BAR = 6, 20
_SHORTEST_ID = 8
_TITLE_CELLS = 24


def usage_summary(usage: UsageTable, terminal: Terminal) -> str:
    keys = [*usage.by, *["title"] * ("session" in usage.by)]
    screen = Screen(terminal)
    table = _table(usage, keys)
    for name in _LEAST_NEEDED:
        if _width(table) + _NARROWEST_BAR > terminal.width:
            table = table.without((name,))
    _add_bars(table, usage, max(_NARROWEST_BAR, min(_WIDEST_BAR, terminal.width - _width(table))))
    widest = max(range(len(keys)), key=lambda at: (keys[at] == "title", max(len(row[at].text) for row in table.rows)))
    screen.table(table, flexible=widest, keeps_whole=keys[widest] != "title")
    screen.say()
    screen.say(_total_sentence(usage.total))
    for sentence in _unknowns(usage.total):
        screen.say(sentence, "yellow")
    if {"day", "week", "month"} & set(keys):
        screen.say(f"Dates are in {usage.timezone}.", "dim")
    screen.legend("█ cost")
    return str(screen)


def _table(usage: UsageTable, keys: list[str]) -> TextTable:
    # `report` takes the start of an id, but only the whole of a path.
    ids = {one for named, _ in usage.rows if (one := named.get("session")) and "/" not in one}
    length = next(size for size in count(_SHORTEST_ID) if len({one[:size] for one in ids}) == len(ids))
    short = {("session", one): one[:length] for one in ids}
    rows = [
        [*(TextCell(short.get((key, name or ""), name or "?")) for key, name in named.items()), *_cells(sums)]
        for named, sums in usage.rows
    ]
    rows.append([TextCell("Total"), *[TextCell("")] * (len(keys) - 1), *_cells(usage.total)])
    header = [*(key.replace("_", " ").capitalize() for key in keys), *_LABELS.values()]
    return TextTable(header, rows, len(keys))


def _cells(figures: Sums) -> list[TextCell]:
    return [cell(getattr(figures, name), _unit(name), estimated=_is_estimate(figures, name)) for name in _LABELS]


def _unit(name: str) -> Literal["usd", "tokens", "count"]:
    return "usd" if name.endswith("_usd") else "tokens" if name.startswith("tokens_") else "count"


def _is_estimate(figures: Sums, name: str) -> bool:
    is_estimate = figures.estimated_usd > 0 if name == "all_in_usd" else figures.has_estimated_shares
    return _unit(name) == "usd" and is_estimate and known_part(getattr(figures, name)) > 0


def _width(table: TextTable) -> int:
    """With a gap after each column and after the bars. A title is cut before a figure is left out."""
    widths = [max(len(name), *(len(row[at].text) for row in table.rows)) for at, name in enumerate(table.header)]
    return 2 + sum(
        2 + (min(width, _TITLE_CELLS) if name == "Title" else width)
        for name, width in zip(table.header, widths, strict=True)
    )


def _add_bars(table: TextTable, usage: UsageTable, width: int) -> None:
    amounts = [known_part(sums.all_in_usd) for _, sums in usage.rows]
    most = max(amounts, default=0) or 1
    table.header.append("")
    for row, amount in zip(table.rows, [*amounts, 0], strict=True):
        whole, eighths = divmod(round(8 * width * amount / most), 8)
        row.append(TextCell(("█" * whole + _EIGHTHS[eighths].strip()).ljust(width)))


def _total_sentence(total: Sums) -> str:
    def amount(name: str) -> str:
        value = getattr(total, name)
        if isinstance(value, Unavailable) and value.at_least is None:
            return "an unknown amount"
        return figure(value, "usd", estimated=_is_estimate(total, name))

    of_cost = share_of(total.workers_usd, total.all_in_usd)
    share = "" if of_cost is None else f" ({percent(of_cost)})"
    return (
        f"{counted(total.sessions, 'session')} cost {amount('all_in_usd')}. "
        f"Workers spent {amount('workers_usd')}{share}, and {amount('avoidable_usd')} was avoidable."
    )


def _unknowns(total: Sums) -> list[str]:
    labels: dict[str, list[str]] = {}
    for name in _LABELS:
        if isinstance(value := getattr(total, name), Unavailable):
            labels.setdefault(value.unavailable.removeprefix(NEVER_HAS), []).append(_LABELS[name].lower())
    return [f"Not fully known ({', '.join(names)}): {reason}." for reason, names in labels.items()]
