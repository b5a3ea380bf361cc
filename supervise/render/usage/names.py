"""Short names for projects and sessions, which still tell each from the others."""

from collections import Counter
from collections.abc import Iterable
from itertools import count, pairwise

from rich.cells import cell_len

_MOST_FOLDERS = 30
_SHORTEST_ID = 8
_SHORTEST_HEAD = 3


def path_ends(paths: Iterable[str | None]) -> dict[str, str]:
    """As much of the end of each path as tells it from the others."""
    ends = {path: _ends_of(path) for path in set(paths) if path}
    uses = Counter(end for own in ends.values() for end in own)
    return {path: next((end for end in own if uses[end] == 1), path) for path, own in ends.items()}


def _ends_of(path: str) -> list[str]:
    """Its last folder, its last two, and so on."""
    parts = path.replace("\\", "/").rstrip("/").split("/")
    return ["/".join(parts[-depth:]) or path for depth in range(1, min(len(parts), _MOST_FOLDERS) + 1)]


def id_starts(ids: Iterable[str]) -> dict[str, str]:
    """As much of each id as tells it from the others."""
    needed = dict.fromkeys(ids, _SHORTEST_ID)
    for one, other in pairwise(sorted(needed)):
        length = next(size for size in count(1) if one[:size] != other[:size])
        needed[one], needed[other] = max(needed[one], length), max(needed[other], length)
    return {key: key[:length] for key, length in needed.items()}


def cut_apart(names: Iterable[str], width: int) -> dict[str, str]:
    """Each name in `width` cells, with a gap where that makes it like no other. If there is none, it stays whole."""
    cut = {name: name for name in names}
    too_long = {name for name in cut if cell_len(name) > width}
    for head in (None, *sorted(range(width), key=lambda head: abs(head - width // 2))):
        tried = {name: _with_gap(name, _best_head(name, width) if head is None else head, width) for name in too_long}
        taken = Counter([*tried.values(), *cut.values()])
        apart = {name: short for name, short in tried.items() if taken[short] == 1}
        cut |= apart
        too_long -= apart.keys()
        if not too_long:
            break
    return cut


def _best_head(name: str, width: int) -> int:
    """How much of the start to keep: what the last folder leaves, or else half."""
    room = width - cell_len("…/" + name.rpartition("/")[2])
    return room if room >= _SHORTEST_HEAD else width // 2


def _with_gap(name: str, head: int, width: int) -> str:
    start, end = name[:head], name[-width:]
    while cell_len(start) > head:
        start = start[:-1]
    while cell_len(end) > width - 1 - cell_len(start):
        end = end[1:]
    return f"{start}…{end}"
