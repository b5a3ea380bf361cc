"""`usage` for a terminal: a table with bars, the total, and what is unknown."""

from typing import Literal

from msgspec.structs import replace
from rich.cells import cell_len
from rich.text import Text

from supervise.base.command_lines import on_same_source, typed
from supervise.base.measured import Unavailable, known_part
from supervise.base.text import counted, shorten
from supervise.record.usage import EVERY_FIGURE, Shortfall, Sums, UsageTable
from supervise.render.kit.legend import WHAT_IT_BOUGHT
from supervise.render.kit.screen import Screen, Terminal, bar
from supervise.render.kit.values import TextCell, TextTable, cell, figure, percent
from supervise.render.usage.names import cut_apart, id_starts, path_ends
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
_LEAST_NEEDED = ("Tokens out", "Tokens in", "Calls", "Avoidable", "Sessions", "Workers")
_NARROWEST_BAR, _WIDEST_BAR = 6, 20
_LONG_NAME, _SHORTER_NAMES = 30, (24, 18, 12)
_TITLE_CELLS = 36
# Around the bars.
_OUTER_GAPS = 4


def usage_summary(usage: UsageTable, terminal: Terminal, *, says_why: bool = False) -> str:
    usage = replace(usage, rows=usage.folded_rows or usage.rows)
    keys = [*usage.by, *["title"] * ("session" in usage.by)]
    screen = Screen(terminal)
    table = _fitted(_table(usage, keys, terminal.width), terminal.width)
    if (room := terminal.width - _width(table)) >= _NARROWEST_BAR:
        _add_bars(table, usage, min(_WIDEST_BAR, room if "title" not in keys else max(_NARROWEST_BAR, room // 5)))
    if "title" in keys:
        _cut_titles(table, terminal.width)
    widest = max(range(len(keys)), key=lambda at: (keys[at] == "title", _widths(table)[at]))
    screen.table(table, flexible=widest, keeps_whole=keys[widest] != "title")
    screen.say()
    screen.say(_total_sentence(usage.total))
    _say_shortfalls(screen, usage.shortfalls, in_full=says_why)
    if {"day", "week", "month"} & set(keys):
        screen.say(f"Dates are in {usage.timezone}.", "dim")
    screen.legend("█ cost" if room >= _NARROWEST_BAR else "")
    # The command would name a folder that --no-text hides.
    if known_part(usage.total.all_in_usd) and not {"no_text", "cwd"} <= typed().options.keys():
        screen.command(WHAT_IT_BOUGHT, on_same_source("profile"))
    return str(screen)


def _table(usage: UsageTable, keys: list[str], width: int) -> TextTable:
    short = {key: _short_names(key, {named[key] or "" for named, _ in usage.rows} - {""}, width) for key in keys}
    rows = [
        [*(TextCell("?" if name is None else short[key].get(name, name)) for key, name in named.items()), *_cells(sums)]
        for named, sums in usage.rows
    ]
    rows.append([TextCell("Total"), *[TextCell("")] * (len(keys) - 1), *_cells(usage.total)])
    header = [*(key.replace("_", " ").capitalize() for key in keys), *_LABELS.values()]
    return TextTable(header, rows, len(keys)).without(("Sessions",) if "session" in keys else ())


def _short_names(key: str, names: set[str], width: int) -> dict[str, str]:
    if key == "project":
        return path_ends(names)
    if key != "session":
        return {}
    # `report` takes the start of an id, but only the whole of a path. So that stays whole where there is room.
    paths = {name for name in names if "/" in name}
    return id_starts(names - paths) | (path_ends(paths) if any(len(path) > width // 2 for path in paths) else {})


def _fitted(table: TextTable, width: int) -> TextTable:
    """Long names are cut before a figure is left out, and are cut further if that is not enough."""
    if _width(table) + _NARROWEST_BAR <= width:
        return table
    for longest in (max(_LONG_NAME, width // 3), *_SHORTER_NAMES):
        cut = _with_names_cut(table, longest)
        for name in _LEAST_NEEDED:
            if _width(cut) + _NARROWEST_BAR > width:
                cut = cut.without((name,))
        if _width(cut) - _OUTER_GAPS <= width:
            break
    return cut


def _with_names_cut(table: TextTable, longest: int) -> TextTable:
    rows = [list(row) for row in table.rows]
    for at, name in enumerate(table.header[: table.first_number]):
        if name != "Title":
            short = cut_apart((row[at].text for row in rows), longest)
            for row in rows:
                row[at] = TextCell(short[row[at].text])
    return replace(table, rows=rows)


def _cells(figures: Sums) -> list[TextCell]:
    return [cell(getattr(figures, name), _unit(name), estimated=_is_estimate(figures, name)) for name in _LABELS]


def _unit(name: str) -> Literal["usd", "tokens", "count"]:
    return "usd" if name.endswith("_usd") else "tokens" if name.startswith("tokens_") else "count"


def _is_estimate(figures: Sums, name: str) -> bool:
    is_estimate = figures.estimated_usd > 0 if name == "all_in_usd" else figures.has_estimated_shares
    return _unit(name) == "usd" and is_estimate and known_part(getattr(figures, name)) > 0


def _cut_titles(table: TextTable, width: int) -> None:
    """To the room that is left, so that no header has to wrap."""
    at, widths = table.header.index("Title"), _widths(table)
    room = max(_SHORTER_NAMES[-1], width - sum(widths) - 2 * len(widths) + widths[at])
    for row in table.rows:
        row[at] = TextCell(shorten(row[at].text, room))


def _widths(table: TextTable) -> list[int]:
    return [max(len(name), *(cell_len(row[at].text) for row in table.rows)) for at, name in enumerate(table.header)]


def _width(table: TextTable) -> int:
    """With a gap after each column and after the bars. A title is cut before a figure is left out."""
    return 2 + sum(
        2 + (min(width, _TITLE_CELLS) if name == "Title" else width)
        for name, width in zip(table.header, _widths(table), strict=True)
    )


def _add_bars(table: TextTable, usage: UsageTable, width: int) -> None:
    amounts = [known_part(sums.all_in_usd) for _, sums in usage.rows]
    most = max(amounts, default=0) or 1
    table.header.append("")
    for row, amount in zip(table.rows, [*amounts, 0], strict=True):
        row.append(TextCell(bar(amount / most, width)))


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


def _say_shortfalls(screen: Screen, shortfalls: list[Shortfall], *, in_full: bool) -> None:
    if in_full and shortfalls:
        screen.say("Not fully known:", "yellow")
        screen.labelled(
            [
                (Text(f"  {counted(one.sessions, 'session')}:", "dim"), f"{one.reason} ({_figures(one)})")
                for one in shortfalls
            ]
        )
    elif len(shortfalls) == 1:
        screen.say(f"Not fully known: {shortfalls[0].reason}.", "yellow")
    elif shortfalls:
        screen.say(f"Not fully known, for {len(shortfalls):,} reasons: add --why to list them.", "yellow")


def _figures(shortfall: Shortfall) -> str:
    names = [_LABELS.get(name, name).lower().replace("_", " ") for name in shortfall.figures]
    return "every figure" if len(names) == EVERY_FIGURE.bit_count() else ", ".join(names)
