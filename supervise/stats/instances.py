"""A round's instances: their tries, and for a run that names none, a name after its place in the round's folders."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile

from supervise.base.secrets import mask_path
from supervise.documents.comparison import Tries
from supervise.documents.rollup import GRADES, Cell

# These folders name an arm or a repetition, and so are no part of an instance's name.
_NOT_THE_INSTANCE = re.compile(r"/(arm-runs(/[^/]+)?|rep-?\d{1,9})(?=/|$)")


def tries_by_instance(cells: list[Cell]) -> dict[str, dict[str, Tries]]:
    """By instance, and then by arm."""
    grades: dict[str, dict[str, list[bool | None]]] = defaultdict(lambda: defaultdict(list))
    for cell in cells:
        grades[cell.instance_name][cell.arm_name].append(GRADES.get(cell.failure_category or ""))
    return {instance: {arm: _tries(own) for arm, own in by_arm.items()} for instance, by_arm in grades.items()}


def _tries(grades: list[bool | None]) -> Tries:
    return Tries(successes=grades.count(True), graded=len(grades) - grades.count(None), attempts=len(grades))


def places(refs: Sequence[str], root: str | None = None) -> list[str]:
    """Each run's path below the round. With no `root`, the round is the deepest folder that holds them all."""
    paths = [_parts(ref) for ref in refs]
    folders = [path[:-1] for path in paths] + ([_parts(mask_path(root))] if root else [])
    depth = len(list(takewhile(lambda names: len(set(names)) == 1, zip(*folders, strict=False))))
    return ["/".join(path[depth:]) or ref for path, ref in zip(paths, refs, strict=True)]


def _parts(ref: str) -> list[str]:
    return _NOT_THE_INSTANCE.sub("", ref.replace("\\", "/").rstrip("/")).split("/")


def with_places(cells: list[Cell], root: str | None = None) -> list[Cell]:
    """Gives a `place` to each cell that has nothing else to name its instance."""
    if all(cell.own_instance for cell in cells):
        return cells
    return [
        cell if cell.own_instance else cell.model_copy(update={"place": place})
        for cell, place in zip(cells, places([cell.run_ref for cell in cells], root), strict=True)
    ]
