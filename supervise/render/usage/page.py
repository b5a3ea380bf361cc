"""The page of `supervise usage`."""

import re
from collections import Counter
from collections.abc import Callable
from datetime import datetime, time
from typing import Any, TypeAlias

from supervise.base.command_lines import report_command
from supervise.base.measured import Measured, Unavailable, known_part
from supervise.base.money import cost_words
from supervise.base.text import counted, shorten
from supervise.base.usage_keys import UsageKey
from supervise.documents.base import metrics_of
from supervise.documents.usage import Usage, UsageFigures, UsageRow
from supervise.render.kit.page import render_template
from supervise.render.kit.values import TextCell, TextTable, cell, figure, percent
from supervise.render.usage.charts import bar_chart, column_chart
from supervise.render.usage.names import id_starts, path_ends
from supervise.render.usage.sessions_cells import project_names
from supervise.stats.sums import NamedSpend, share_of
from supervise.stats.usage_outline import UsageOutline

_PERIODS: tuple[UsageKey, ...] = ("day", "week", "month")
_FIGURES = (
    "all_in_usd", "workers_usd", "avoidable_usd", "sessions", "calls", "tokens_in", "tokens_out", "cache_read",
    "cache_write",
)  # fmt: skip
_ROWS_SHOWN = 2000
_RANDOM_ID = re.compile(r"[0-9a-f-]{16,}")
_UNKNOWN = "(unknown)"


# Gives the address of the runs that have these keys, if there is one.
RunsLink: TypeAlias = Callable[[dict[UsageKey, str | None]], str | None]


def render_usage_page(usage: Usage, outline: UsageOutline) -> str:
    """A page that needs no network."""
    return render_template("usage", usage_page(usage, outline))


def usage_page(usage: Usage, outline: UsageOutline, link_to: RunsLink = lambda keys: None) -> dict[str, Any]:
    keys, total = usage.row_keys, usage.total
    projects = project_names(row.project for row in usage.rows)
    short = _short_sessions({row.session for row in usage.rows if row.session})
    names = [{key: _name(row, key, projects if key == "project" else short) for key in keys} for row in usage.rows]
    period = next((key for key in _PERIODS if key in keys), None)
    others = [key for key in keys if key not in _PERIODS]

    def spends(name_keys: list[UsageKey], part_keys: list[UsageKey]) -> list[NamedSpend]:
        return [
            NamedSpend(row.all_in_usd, row.estimated_usd > 0, _joined(name, name_keys), _joined(name, part_keys))
            for row, name in zip(usage.rows, names, strict=True)
        ]

    def linked(chart: dict[str, Any] | None, key: UsageKey) -> dict[str, Any] | None:
        values = {name[key]: getattr(row, key) for row, name in zip(usage.rows, names, strict=True)}
        for stack in chart["stacks"] if chart else []:
            stack["link"] = link_to({key: values[stack["name"]]})
        return chart

    def name_cells(row: UsageRow, name: dict[UsageKey, str]) -> list[TextCell]:
        link = link_to({key: getattr(row, key) for key in keys})
        return [TextCell(shorten(text, 100), link=link) for text in name.values()]

    dated = [spend for spend in spends([period], others[:1]) if spend.name != _UNKNOWN] if period else []
    # Beneath the columns, the bars take their colours.
    bar_parts = others[:1] if period else others[1:2]
    rows = [
        [*name_cells(row, name), *_figure_cells(row)]
        for row, name in zip(usage.rows[:_ROWS_SHOWN], names, strict=False)
    ]
    header = [*(_words([key]).capitalize() for key in keys), *(metrics_of(UsageRow)[name].label for name in _FIGURES)]
    return {
        "title": f"Usage by {_words(keys)}",
        "sentence": _sentence(usage, outline),
        "period": _period(outline),
        "models": None if others[:1] == ["model"] else _model_bars(outline.models, link_to),
        "costliest": [] if keys == ["session"] else _costliest(outline, link_to),
        "shortfalls": [f"{counted(one.sessions, 'session')}: {one.reason}" for one in usage.shortfalls],
        "tiles": _tiles(total),
        "columns": linked(column_chart(dated, period), period) if period else None,
        "columns_by": _words([period, *others[:1]]) if period else None,
        "has_undated": bool(period) and len(dated) < len(usage.rows),
        "bars": linked(bar_chart(spends(others[:1], bar_parts)), others[0]) if others else None,
        "bars_by": _words(others[:1] if period else others[:2]),
        "table": TextTable(header, rows, len(keys), len(usage.rows) - len(rows)),
        "total": [TextCell("Total"), *[TextCell("")] * (len(keys) - 1), *_figure_cells(total)],
        "timezone": usage.timezone,
    }


def _words(keys: list[UsageKey]) -> str:
    return " and ".join(keys).replace("_", " ")


def _joined(names: dict[UsageKey, str], keys: list[UsageKey]) -> str:
    return ", ".join(names[key] for key in keys)


def _name(row: UsageRow, key: UsageKey, short: dict[str | None, str]) -> str:
    if key == "project":
        return short[row.project]
    if key == "session" and row.session:
        return f"{short[row.session]} · {shorten(row.title, 60)}" if row.title else short[row.session]
    if key == "session" and row.title:
        return row.title
    return getattr(row, key) or _UNKNOWN


def _figure_cells(figures: UsageFigures) -> list[TextCell]:
    return [_figure_cell(figures, name) for name in _FIGURES]


def _figure_cell(figures: UsageFigures, name: str) -> TextCell:
    value, unit = getattr(figures, name), metrics_of(UsageFigures)[name].unit
    is_estimate = figures.estimated_usd > 0 if name == "all_in_usd" else figures.has_estimated_shares
    return cell(value, unit, estimated=unit == "usd" and is_estimate and known_part(value) > 0)


def _model_bars(rows: list[UsageRow], link_to: RunsLink) -> dict[str, Any] | None:
    chart = bar_chart([NamedSpend(row.all_in_usd, row.estimated_usd > 0, row.model or _UNKNOWN, "") for row in rows])
    for stack in chart["stacks"] if chart else []:
        stack["link"] = link_to({"model": None if stack["name"] == _UNKNOWN else stack["name"]})
    return chart


def _costliest(outline: UsageOutline, link_to: RunsLink) -> list[tuple[TextCell, TextCell, str | None]]:
    """Each with its cost, its name, and the command that opens it if no link does."""
    short = _short_sessions({run.session for run, _ in outline.costliest})
    titles = Counter(run.title for run, _ in outline.costliest)
    rows = []
    for run, row in outline.costliest:
        name = run.title if run.title and titles[run.title] == 1 else _name(row, "session", short)
        link = link_to({"session": run.path or run.session})
        command = None if link else report_command(run.path or run.session)
        rows.append((_figure_cell(row, "all_in_usd"), TextCell(shorten(name, 100), link=link), command))
    return rows


def _short_sessions(sessions: set[str]) -> dict[str | None, str]:
    """An id that is a name, such as `django-15957`, stays whole."""
    paths = {session for session in sessions if "/" in session}
    random_ids = filter(_RANDOM_ID.fullmatch, sessions)
    return dict(({name: name for name in sessions} | id_starts(random_ids) | path_ends(paths)).items())


def _period(outline: UsageOutline) -> str:
    def words(at: datetime, edge_of_day: time) -> str:
        return f"{at:%Y-%m-%d}" if at.time() == edge_of_day else f"{at:%Y-%m-%d %H:%M}"

    since = outline.since and words(outline.since, time.min)
    until = outline.until and words(outline.until, time(23, 59, 59, 999_000))
    if since and until:
        return since if since == until else f"{since} to {until}"
    return f"since {since}" if since else f"up to {until}" if until else "all time"


def _sentence(usage: Usage, outline: UsageOutline) -> str:
    total, days = usage.total, outline.days
    if not total.sessions:
        return "No session was found."
    is_floor = isinstance(total.all_in_usd, Unavailable)
    cost = cost_words(known_part(total.all_in_usd), is_estimate=total.estimated_usd > 0, is_floor=is_floor)
    dates = "" if not days else f" on {days[0]}" if days[0] == days[-1] else f" from {days[0]} to {days[-1]}"
    return f"{counted(total.sessions, 'session')} cost {cost}{dates}."


def _share_of(part: Measured[float], whole: Measured[float], otherwise: str) -> str:
    share = share_of(part, whole)
    return otherwise if share is None else f"{otherwise}: {percent(share)} of the cost"


def _tiles(total: UsageFigures) -> list[tuple[str, TextCell, str]]:
    cost, estimated = total.all_in_usd, total.estimated_usd
    part = "All of it" if estimated >= known_part(cost) - 1e-6 else figure(estimated, "usd")
    basis = f"{part} is estimated from tokens" if estimated else "Supervisors and workers"
    return [
        ("Cost", _figure_cell(total, "all_in_usd"), basis),
        ("Workers", _figure_cell(total, "workers_usd"), _share_of(total.workers_usd, cost, "Spent by subagents")),
        (
            "Avoidable",
            _figure_cell(total, "avoidable_usd"),
            _share_of(total.avoidable_usd, cost, "Loops, rejected replies, cache misses"),
        ),
        ("Model calls", _figure_cell(total, "calls"), f"In {counted(total.sessions, 'session')}"),
    ]
