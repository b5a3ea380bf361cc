"""The recorded sweeps as sentences, a table and charts."""

from collections import defaultdict
from typing import Any

from supervise.base.measured import Measured, Unavailable, is_not_applicable, known_part, or_none
from supervise.base.text import counted, listed, one_line, shorten
from supervise.documents.listings import HistoryRow
from supervise.render.kit.values import TextCell, TextTable, cell, figure, plain, points
from supervise.render.round.names import short_name
from supervise.render.usage.charts import css_percent, round_step

HISTORY_TERMS = (
    "Cost is per attempt. Points (of success rate) and Cost change are since the arm's last sweep of the same suite "
    '(set of tasks). "Controlled" means that only one setting changed.'
)
_ARMS_SAID, _ARMS_DRAWN, _COST_STEPS, _TICKS = 4, 24, 4, 12


def _cost(row: HistoryRow) -> TextCell:
    return cell(row.mean_usd, "usd", estimated=row.estimated_usd > 0)


def _estimated(rows: list[HistoryRow]) -> set[tuple[int | None, str]]:
    return {(row.sweep_id, row.arm) for row in rows if row.estimated_usd}


def _cost_change(row: HistoryRow, estimated: set[tuple[int | None, str]]) -> TextCell:
    delta = row.mean_usd_delta
    if isinstance(delta, Unavailable):
        return TextCell("?" if row.compared_with else "n/a", reason=delta.unavailable)
    mark = "~ " if row.estimated_usd or (row.compared_with, row.arm) in estimated else ""
    return TextCell(f"{mark}{'+' if delta > 0 else '−'}{figure(abs(delta), 'usd')}" if delta else "same", delta)


def history_sentences(rows: list[HistoryRow]) -> list[str]:
    """The result of the latest sweep, arm by arm."""
    latest, estimated = [row for row in rows if row.sweep_id == rows[-1].sweep_id], _estimated(rows)
    said = [_sentence(row, _cost_change(row, estimated)) for row in latest[:_ARMS_SAID]]
    if more := len(latest) - len(said):
        said.append(f"The table has {counted(more, 'more arm')}.")
    return said


def _sentence(row: HistoryRow, cost_change: TextCell) -> str:
    rate, cost = or_none(row.success_rate), _cost(row)
    result = "has no success rate" if rate is None else f"passed {figure(rate, 'share')}"
    price = "an unknown cost" if cost.is_unknown else f"{cost.text} per attempt".replace("≥", "a cost of at least")
    sentence = f"In sweep {row.sweep_id}, {short_name(one_line(row.arm), 60)} {result}, at {price}."
    changes = []
    if (delta := or_none(row.delta)) is not None:
        changes.append(f"{points(delta)} points" if delta else "the same success rate")
    if cost_change.order is not None:
        changes.append(f"{cost_change.text} per attempt" if cost_change.order else "the same cost")
    return f"{sentence} Since sweep {row.compared_with}: {' and '.join(changes)}." if changes else sentence


def history_table(rows: list[HistoryRow]) -> TextTable:
    def delta_cell(row: HistoryRow) -> TextCell:
        if isinstance(row.delta, Unavailable):
            text = "first" if is_not_applicable(row.delta) else "other suite" if row.suite_changed else "?"
            return TextCell(text, reason=row.delta.unavailable)
        since = "" if (row.compared_with or 0) + 1 == row.sweep_id else f" since {row.compared_with}"
        return TextCell(points(row.delta) + since, row.delta)

    def settings_cell(row: HistoryRow) -> TextCell:
        settings = [f"{key}={row.dimensions.get(key, '(none)')}" for key in row.changed]
        return TextCell(shorten(listed(settings, 3, "see the JSON"), 80) + " (controlled)" * row.controlled)

    estimated = _estimated(rows)
    cells = [
        [
            TextCell(str(row.sweep_id), row.sweep_id),
            TextCell(row.recorded_at[:10]),
            TextCell(short_name(row.arm, 60)),
            settings_cell(row),
            cell(row.success_rate, "share"),
            cell(row.interval95, "share"),
            cell(row.attempts - row.graded, "count"),
            _cost(row),
            delta_cell(row),
            _cost_change(row, estimated),
        ]
        for row in rows
    ]
    header = ["Sweep", "Date", "Arm", "Changed", "Success", "95% interval", "Ungraded", "Cost", "Points", "Cost change"]
    return TextTable(header, cells, 4)


def _chart(rows: list[HistoryRow], across: dict[int, str], name: str, top: float) -> dict[str, Any]:
    """One arm's `name` by sweep, from 0 to `top`. A line joins two exact figures of one suite."""
    dots: dict[int | None, dict[str, Any]] = {}
    lines = []
    for row in rows:
        value: Measured[float] = getattr(row, name)
        shown = _cost(row) if name == "mean_usd" else cell(value, "share")
        ends = or_none(row.interval95) if name == "success_rate" else None
        dots[row.sweep_id] = dot = {
            "x": across[row.sweep_id],
            "y": None if shown.order is None else css_percent(1 - shown.order / top),
            "range": [css_percent(1 - end) for end in ends or ()],
            "is_floor": isinstance(value, Unavailable),
            "label": f"Sweep {row.sweep_id}: {shown.text}",
        }
        if (before := dots.get(row.compared_with)) and not (before["is_floor"] or dot["is_floor"]):
            lines.append((before, dot))
    return {"dots": list(dots.values()), "lines": lines}


def _cost_chart(rows: list[HistoryRow], across: dict[int, str]) -> dict[str, Any]:
    """On the arm's own scale, so that a cheap arm's change shows too."""
    step = round_step((max(known_part(row.mean_usd) for row in rows) or 1) / _COST_STEPS)
    grid = [(css_percent(1 - at / _COST_STEPS), f"${plain(at * step)}") for at in range(_COST_STEPS + 1)]
    return _chart(rows, across, "mean_usd", step * _COST_STEPS) | {"grid": grid}


def history_page(rows: list[HistoryRow]) -> dict[str, Any]:
    sweeps = sorted({row.sweep_id for row in rows})
    across = {sweep: css_percent((at + 0.5) / len(sweeps)) for at, sweep in enumerate(sweeps)}
    by_arm: dict[str, list[HistoryRow]] = defaultdict(list)
    for row in rows:
        by_arm[row.arm].append(row)
    return {
        "title": f"History: {counted(len(sweeps), 'sweep')} of {counted(len(by_arm), 'arm')}",
        "sentences": history_sentences(rows) or ["No sweep matches."],
        "trends": [
            (short_name(arm, 80), _chart(own, across, "success_rate", 1), _cost_chart(own, across))
            for arm, own in list(by_arm.items())[:_ARMS_DRAWN]
        ],
        "ticks": [(across[sweep], sweep) for sweep in sweeps[:: len(sweeps) // _TICKS + 1]],
        "history": history_table(rows),
        "terms": HISTORY_TERMS,
    }
