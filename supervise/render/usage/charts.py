"""Charts of dollars: columns over time, and bars by name. Both can be split by a second key."""

from collections.abc import Sequence
from datetime import date
from itertools import accumulate, pairwise
from math import floor, log10
from typing import Any

from supervise.base.measured import Unavailable
from supervise.base.text import shorten
from supervise.render.kit.values import TextCell, cell, plain
from supervise.stats.sums import NamedSpend, costliest_parts, grouped, total_spend

_COLOURS = 6
_STEPS = 4
_DATES_NAMED = 6
_BARS_DRAWN = 15
_COLUMNS_DRAWN = 400
# In periods. A longer gap is cut short, or one stray date would squeeze all the others.
_LONGEST_GAP, _CUT_GAP = 14, 2
_REST = "all others"


def spend_cell(spend: NamedSpend) -> TextCell:
    return cell(spend.usd, "usd", estimated=spend.is_estimate)


def css_percent(share: float) -> str:
    return f"{100 * share:.2f}%"


def round_step(least: float) -> float:
    power: float = 10.0 ** floor(log10(least))
    return next(power * digit for digit in (1, 1.5, 2, 2.5, 5, 10, 20) if power * digit > least)


def column_chart(spends: Sequence[NamedSpend], period: str) -> dict[str, Any] | None:
    """Each name is a day, a week's first day, or a month. A period with no spend is left as a gap."""
    colours, by_name = _colours(spends), grouped(spends, lambda spend: spend.name)
    stacks = [_stack(name, by_name[name], colours) for name in sorted(by_name)[-_COLUMNS_DRAWN:]]
    if not any(stack["usd"] for stack in stacks):
        return None
    step = round_step(max(stack["usd"] for stack in stacks) / _STEPS)
    gaps = [after - before for before, after in pairwise(_period_number(stack["name"], period) for stack in stacks)]
    places = list(accumulate((_CUT_GAP if gap > _LONGEST_GAP else gap for gap in gaps), initial=0))
    span = places[-1] + 1
    named: list[int] = []
    for stack, place in zip(stacks, places, strict=True):
        stack["x"] = css_percent((place + 0.5) / span)
        stack["size"] = css_percent(stack["usd"] / step / _STEPS)
        stack["is_named"] = not named or place - named[-1] >= span / _DATES_NAMED
        if stack["is_named"]:
            named.append(place)
    cuts = [place + (_CUT_GAP + 1) / 2 for place, gap in zip(places, gaps, strict=False) if gap > _LONGEST_GAP]
    return {
        "stacks": stacks,
        "cuts": [css_percent(cut / span) for cut in cuts],
        "width": css_percent(0.8 / span),
        "ticks": [(css_percent(at / _STEPS), f"${plain(at * step)}") for at in range(_STEPS + 1)],
        "legend": _legend(colours),
        "has_floors": any(stack["is_floor"] for stack in stacks),
        "more": len(by_name) - len(stacks),
    }


def bar_chart(spends: Sequence[NamedSpend]) -> dict[str, Any] | None:
    """The costliest first."""
    colours = _colours(spends)
    stacks = [_stack(name, parts, colours) for name, parts in grouped(spends, lambda spend: spend.name).items()]
    stacks.sort(key=lambda stack: -stack["usd"])
    if not stacks or not stacks[0]["usd"]:
        return None
    for stack in stacks:
        stack["size"] = css_percent(stack["usd"] / stacks[0]["usd"])
    return {"stacks": stacks[:_BARS_DRAWN], "legend": _legend(colours), "more": len(stacks[_BARS_DRAWN:])}


def _period_number(name: str, period: str) -> int:
    if period == "month":
        year, month = map(int, name.split("-"))
        return 12 * year + month
    return date.fromisoformat(name).toordinal() // (7 if period == "week" else 1)


def _colours(spends: Sequence[NamedSpend]) -> dict[str, int]:
    """The costliest parts each have a colour, and the rest share the last."""
    return {part: min(at, _COLOURS) for at, part in enumerate(costliest_parts(spends))}


def _legend(colours: dict[str, int]) -> list[tuple[int, str]]:
    names = {at: shorten(part, 60) if at < _COLOURS else _REST for part, at in colours.items()}
    return list(names.items()) if any(colours) else []


def _stack(name: str, spends: Sequence[NamedSpend], colours: dict[str, int]) -> dict[str, Any]:
    by_colour, whole = grouped(spends, lambda spend: colours[spend.part]), spend_cell(total_spend(spends))
    parts = [
        {
            "colour": colour,
            "size": css_percent(cost.order / whole.order),
            "name": shorten(same[0].part, 60) if colour < _COLOURS else _REST,
            "cost": cost.text,
        }
        for colour, same in sorted(by_colour.items())
        if (cost := spend_cell(total_spend(same))).order and whole.order
    ]
    is_floor = any(isinstance(spend.usd, Unavailable) for spend in spends)
    return {"name": name, "cost": whole, "usd": whole.order or 0, "is_floor": is_floor, "parts": parts, "link": None}
