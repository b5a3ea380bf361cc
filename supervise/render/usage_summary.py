"""`usage` for a terminal: a table with bars, the total, and what is unknown."""

from itertools import count

from supervise.base.measured import NEVER_HAS, Unavailable, known_part
from supervise.base.money import left_out_words
from supervise.base.text import counted
from supervise.models.base import metrics_of
from supervise.models.usage import Usage, UsageFigures
from supervise.render.screen import Screen, Terminal
from supervise.render.values import TextCell, TextTable, cell, figure, percent

_METRICS = metrics_of(UsageFigures)
_COLUMNS = ("sessions", "calls", "tokens_in", "tokens_out", "workers_usd", "avoidable_usd", "all_in_usd")
# In the order in which a narrow terminal loses them.
_LEAST_NEEDED = ("Tokens out", "Tokens in", "Calls", "Sessions", "Avoidable")
_EIGHTHS = " ▏▎▍▌▋▊▉"
_NARROWEST_BAR, _WIDEST_BAR = 6, 20
_SHORTEST_ID = 8
_TITLE_CELLS = 24


def usage_summary(usage: Usage, terminal: Terminal) -> str:
    keys = [*usage.row_keys, *["title"] * ("session" in usage.by)]
    screen = Screen(terminal)
    table = _table(usage, keys)
    for name in _LEAST_NEEDED:
        if _width(table) + _NARROWEST_BAR > terminal.width:
            table = table.without((name,))
    _add_bars(table, usage, max(_NARROWEST_BAR, min(_WIDEST_BAR, terminal.width - _width(table))))
    widest = max(range(len(keys)), key=lambda at: (keys[at] == "title", max(len(row[at].text) for row in table.rows)))
    screen.table(table, flexible=widest)
    screen.say()
    screen.say(_total_sentence(usage.total) + left_out_words([usage.unrecorded_calls]))
    for sentence in _unknowns(usage.total):
        screen.say(sentence, "yellow")
    if {"day", "week", "month"} & set(keys):
        screen.say(f"Dates are in {usage.timezone}.", "dim")
    return str(screen)


def _table(usage: Usage, keys: list[str]) -> TextTable:
    # `report` takes the start of an id, but only the whole of a path.
    ids = {row.session for row in usage.rows if row.session and "/" not in row.session}
    length = next(size for size in count(_SHORTEST_ID) if len({one[:size] for one in ids}) == len(ids))
    short = {("session", one): one[:length] for one in ids}
    rows = [
        [*(TextCell(short.get((key, name := getattr(row, key)), name or "?")) for key in keys), *_cells(row)]
        for row in usage.rows
    ]
    rows.append([TextCell("Total"), *[TextCell("")] * (len(keys) - 1), *_cells(usage.total)])
    header = [*(key.replace("_", " ").capitalize() for key in keys), *(_METRICS[name].label for name in _COLUMNS)]
    return TextTable(header, rows, len(keys))


def _cells(figures: UsageFigures) -> list[TextCell]:
    return [
        cell(value := getattr(figures, name), _METRICS[name].unit, estimated=_is_estimate(figures, name, value))
        for name in _COLUMNS
    ]


def _is_estimate(figures: UsageFigures, name: str, value: float | Unavailable) -> bool:
    return _METRICS[name].unit == "usd" and figures.estimated_usd > 0 and known_part(value) > 0


def _width(table: TextTable) -> int:
    """With a gap after each column and after the bars. A title is cut before a figure is left out."""
    widths = [max(len(name), *(len(row[at].text) for row in table.rows)) for at, name in enumerate(table.header)]
    return 2 + sum(
        2 + (min(width, _TITLE_CELLS) if name == "Title" else width)
        for name, width in zip(table.header, widths, strict=True)
    )


def _add_bars(table: TextTable, usage: Usage, width: int) -> None:
    amounts = [known_part(row.all_in_usd) for row in usage.rows]
    most = max(amounts, default=0) or 1
    table.header.append("")
    for row, amount in zip(table.rows, [*amounts, 0], strict=True):
        whole, eighths = divmod(round(8 * width * amount / most), 8)
        row.append(TextCell(("█" * whole + _EIGHTHS[eighths].strip()).ljust(width)))


def _total_sentence(total: UsageFigures) -> str:
    def amount(name: str) -> str:
        value = getattr(total, name)
        if isinstance(value, Unavailable) and value.at_least is None:
            return "an unknown amount"
        return figure(value, "usd", estimated=_is_estimate(total, name, value))

    whole, workers = total.all_in_usd, total.workers_usd
    is_exact = not isinstance(whole, Unavailable) and not isinstance(workers, Unavailable) and whole > 0
    share = f" ({percent(known_part(workers) / known_part(whole))})" if is_exact else ""
    return (
        f"{counted(total.sessions, 'session')} cost {amount('all_in_usd')}. "
        f"Workers spent {amount('workers_usd')}{share}, and {amount('avoidable_usd')} was avoidable."
    )


def _unknowns(total: UsageFigures) -> list[str]:
    labels: dict[str, list[str]] = {}
    for name in _COLUMNS:
        if isinstance(value := getattr(total, name), Unavailable):
            labels.setdefault(value.unavailable.removeprefix(NEVER_HAS), []).append(_METRICS[name].label.lower())
    return [f"Not fully known ({', '.join(names)}): {reason}." for reason, names in labels.items()]
