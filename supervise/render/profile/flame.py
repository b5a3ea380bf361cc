"""The frames of the flame graph: dollars by agent, cause, tool and target."""

from collections import defaultdict
from collections.abc import Callable
from math import fsum

from msgspec import Struct

from supervise.base.text import one_line, path_end, shorten
from supervise.documents.profile import Slice
from supervise.render.kit.values import percent
from supervise.render.profile.causes import CAUSES
from supervise.render.profile.ways import Way, WayTo

# A frame is drawn if it has this much of its parent and of the whole. That bounds the page's size.
_OF_PARENT, _OF_WHOLE = 0.005, 0.0005
_NAME_CHARACTERS = 160
_LEVELS: tuple[Callable[[Slice], str | None], ...] = (
    lambda one: one.agent or "no agent",
    lambda one: CAUSES[one.cause].name,
    lambda one: one.tool,
    lambda one: one.target,
)
_REST = "the rest"


class Frame(Struct):
    name: str
    cost: str
    # Its whole path, with its cost and share.
    words: str
    # Its width, in ten-thousandths of its parent's.
    size: int
    cause: str | None
    way: Way | None
    children: list["Frame"]


def flame_graph(slices: list[Slice], amount: Callable[[float], str], way_to: WayTo) -> Frame | None:
    """`amount` puts dollars in words."""
    whole = _cost(slices)

    def frame(path: list[str], own: list[Slice], parent_usd: float, *, is_rest: bool = False) -> Frame:
        usd, children = _cost(own), []
        if not is_rest and len(path) < len(_LEVELS):
            named, rest = _parts(own, _LEVELS[len(path)], max(usd * _OF_PARENT, whole * _OF_WHOLE))
            children = [frame([*path, name], part, usd) for name, part in named]
            if named and rest:
                children.append(frame([*path, _REST], rest, usd, is_rest=True))
        names = [shorten(one_line(name), _NAME_CHARACTERS) for name in path] or ["All"]
        costliest = max(own, key=lambda one: one.usd)
        return Frame(
            name=shorten(path_end(names[-1]).removeprefix("…/") if len(path) == len(_LEVELS) else names[-1], 80),
            cost=amount(usd),
            words=f"{' › '.join(names)}: {amount(usd)}, {percent(usd / whole)} of the known cost",
            size=max(1, round(10_000 * usd / parent_usd)),
            cause=costliest.cause if len(path) == 2 and not is_rest else None,
            way=None if children else way_to(costliest),
            children=children,
        )

    return frame([], [one for one in slices if one.usd > 0], whole) if whole > 0 else None


def _cost(slices: list[Slice]) -> float:
    return fsum(one.usd for one in slices)


def _parts(
    slices: list[Slice], name_of: Callable[[Slice], str | None], least_usd: float
) -> tuple[list[tuple[str, list[Slice]]], list[Slice]]:
    """Those wide enough to draw, costliest first, and the rest."""
    groups: dict[str | None, list[Slice]] = defaultdict(list)
    for one in slices:
        groups[name_of(one)].append(one)
    named, rest = [], []
    for name, group in sorted(groups.items(), key=lambda pair: -_cost(pair[1])):
        if name and _cost(group) >= least_usd:
            named.append((name, group))
        else:
            rest += group
    return named, rest
