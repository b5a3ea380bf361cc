"""What a round, its arms and its instances are called where room is short."""

import posixpath

from supervise.base.text import counted
from supervise.documents.rollup import NO_ARM, Rollup

_ARMS_NAMED = 2


def short_name(name: str, limit: int) -> str:
    """Cuts out the middle, since the names in a round tend to begin alike."""
    if len(name) <= limit:
        return name
    start = limit // 3
    return f"{name[:start]}…{name[start + 1 - limit :]}"


def round_title(rollup: Rollup) -> str:
    """The given title, or else where the runs lie and which arms they have."""
    if rollup.title:
        return rollup.title
    names = [short_name(name, 50) for name in rollup.arms if name != NO_ARM]
    arms = " and ".join(names) if len(names) <= _ARMS_NAMED else counted(len(names), "arm")
    return ": ".join(filter(None, (short_name(_folder(rollup), 60), arms))) or "Round report"


def _folder(rollup: Rollup) -> str:
    """The name of the deepest folder or file that holds every run, and is not a part of the round's own layout."""
    paths = [run.run_ref.partition("#")[0].replace("\\", "/").split("/") for run in rollup.per_cell]
    layout: set[str | None] = {"", "runs", "arm-runs"}
    for run in rollup.per_cell:
        layout |= {run.arm, run.instance_id, run.tag, f"rep-{run.rep}", f"rep{run.rep}"}
    return next((name for name in reversed(posixpath.commonprefix(paths)) if name not in layout), "")
