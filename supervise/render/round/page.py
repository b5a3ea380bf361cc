"""What the pages of a round and a comparison draw."""

from itertools import pairwise
from math import ceil
from typing import Any

from supervise.base.measured import Unavailable, known_part, or_none
from supervise.base.text import listed
from supervise.documents.comparison import Arm, Comparisons
from supervise.documents.rollup import Rollup
from supervise.render.kit.sentences import OUTCOMES
from supervise.render.kit.values import TextCell, TextTable, figure, plain
from supervise.render.round import cells as view
from supervise.render.round import links
from supervise.render.round.names import short_name
from supervise.render.usage.charts import css_percent, round_step

_INSTANCES_SHOWN = 500
_ARMS_DRAWN = 24
_COST_STEPS = 4
_PLOT_PIXELS, _LINE_PIXELS = 170, 16
# A label wraps on a phone, where a line holds about this many letters.
_LABEL_LETTERS, _LINE_LETTERS = 36, 12


def _interval_chart(arms: dict[str, Arm]) -> list[dict[str, Any]]:
    rows = []
    for name, arm in list(arms.items())[:_ARMS_DRAWN]:
        rate, ends = or_none(arm.success_rate), or_none(arm.interval95)
        places = None if rate is None or ends is None else tuple(map(css_percent, (ends[0], rate, ends[1])))
        rows.append({"name": short_name(name, 80), "places": places, "rate": figure(arm.success_rate, "share")})
    return rows


def _cost_chart(arms: dict[str, Arm]) -> dict[str, Any] | None:
    placed = [
        (name, arm, rate, ends)
        for name, arm in list(arms.items())[:_ARMS_DRAWN]
        if known_part(arm.mean_usd)
        and (rate := or_none(arm.success_rate)) is not None
        and (ends := or_none(arm.interval95))
    ]
    if not placed:
        return None
    step = round_step(max(known_part(arm.mean_usd) for _, arm, _, _ in placed) / _COST_STEPS)
    longest = min(_LABEL_LETTERS, max(len(name) for name, *_ in placed))
    label_pixels = _LINE_PIXELS * (1 + ceil(longest / _LINE_LETTERS))
    height = max(_PLOT_PIXELS, label_pixels * len(placed))
    labels = _label_heights([1 - rate for _, _, rate, _ in placed], label_pixels / height)
    dots = [
        {
            "name": short_name(name, _LABEL_LETTERS),
            "cost": figure(arm.mean_usd, "usd", estimated=arm.estimated_usd > 0),
            "x": css_percent(known_part(arm.mean_usd) / step / _COST_STEPS),
            "y": css_percent(1 - rate),
            "low": css_percent(1 - ends[0]),
            "high": css_percent(1 - ends[1]),
            "label_y": css_percent(label),
            "is_floor": isinstance(arm.mean_usd, Unavailable),
        }
        for (name, arm, rate, ends), label in zip(placed, labels, strict=True)
    ]
    ticks = [(css_percent(at / _COST_STEPS), f"${plain(at * step)}") for at in range(_COST_STEPS + 1)]
    return {"dots": dots, "ticks": ticks, "height": height, "left_out": len(arms) - len(dots)}


def _label_heights(wanted: list[float], gap: float) -> list[float]:
    """As near to the wanted heights, from 0 to 1, as a gap between any two allows."""
    order, heights = sorted(range(len(wanted)), key=wanted.__getitem__), list(wanted)
    for above, below in pairwise(order):
        heights[below] = max(heights[below], heights[above] + gap)
    for from_bottom, at in enumerate(reversed(order)):
        heights[at] = min(heights[at], 1 - (from_bottom + 0.5) * gap)
    return heights


def _with_charts(section: dict[str, Any], arms: dict[str, Arm]) -> dict[str, Any]:
    """A page gives each finding's counts and success rates in one row."""
    rates = {code.text: cells for code, *cells in section["associations"].rows}
    ungraded = [TextCell("?", reason="no run with this finding was graded")] * 2
    rates = {code.text: rates.get(code.text, ungraded) for code, *_ in section["findings"].rows} if rates else {}
    return {**section, "intervals": _interval_chart(arms), "costs": _cost_chart(arms), "rates": rates}


def round_page(rollup: Rollup, run_links: links.RunLinks | None = None) -> dict[str, Any]:
    section = view.round_section(rollup)
    links.link_failures(section["failures"])
    links.link_arms(section["arms"])
    links.link_flaky(section["repeats"])
    links.link_totals(section["totals"])
    links.link_findings(section["findings"])
    links.link_changes(section["comparisons"], "&sort=Instance")
    categories = {run.failure_category for run in rollup.per_cell}
    runs = links.run_rows(rollup, run_links)
    header = view.RUN_HEADER + ([links.SIDE_BY_SIDE] if run_links else [])
    table = TextTable(header, [cells for _, cells in runs]).without(view.needless_columns(rollup))
    return {
        **_with_charts(section, rollup.arms),
        "matrix": links.instance_matrix(rollup, _INSTANCES_SHOWN, _ARMS_DRAWN, run_links),
        "arm_names": list(rollup.arms),
        "outcomes": [(key, words) for key, words in OUTCOMES.items() if key in categories],
        "change_options": links.change_options(rollup.comparisons) + links.flaky_options(rollup),
        "has_ungraded": any(arm.graded < arm.attempts for arm in rollup.arms.values()),
        "is_solo": view.is_solo(rollup),
        "has_pairs": run_links is not None,
        "causes": [row for row in section["failures"].rows if not row.error and section["failures"].key == "cause"],
        "all_runs": view.ALL_RUNS,
        "run_header": table.header,
        "runs": list(zip((facts for facts, _ in runs), table.rows, strict=True)),
    }


def comparison_page(result: Comparisons) -> dict[str, Any]:
    section, matrix = view.comparison_section(result), view.changes_table(result, _INSTANCES_SHOWN)
    links.link_changes(section["comparisons"])
    changes, baseline = links.changes_by_run(result.comparisons), section["baseline"]
    rows = [
        {
            "instance": instance,
            "change": " ".join(changes[instance, baseline]),
            "runs": [(short_name(arm, 60), ref) for arm, tries in by_arm.items() for ref in tries.runs],
            "cells": cells,
        }
        for (instance, by_arm), cells in zip(result.changes.items(), matrix.rows, strict=False)
    ]
    first, *others = (short_name(name, 40) for name in result.arms)
    return {
        **_with_charts(section, result.arms),
        "title": f"{listed(others, 3)} against {first}" if others else f"Results of {first}",
        "matrix": matrix,
        "changed": rows,
        "change_options": links.change_options(result.comparisons),
    }
