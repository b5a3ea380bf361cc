"""Files that workers changed while they were live at the same time."""

import posixpath
from collections import defaultdict
from itertools import repeat
from math import inf

from supervise.base.measured import Measured, measured, missing, need, unless
from supervise.metrics.facts import Facts
from supervise.record.tree import Node


@measured
def shared_files(facts: Facts) -> Measured[dict[str, list[str]]]:
    """By path, the ids of the workers that changed it."""
    workers = need(facts.all_workers)
    if len(workers) < 2 or need(facts.concurrency).peak < 2:
        return {}
    editors: dict[str, list[Node]] = defaultdict(list)
    for worker in workers:
        for path in set(map(_within, repeat(worker.cwd), worker.changed or ())):
            editors[path].append(worker)
    # Many files have the same editors, whose periods need only one pass.
    teams = {path: tuple(nodes) for path, nodes in editors.items() if len(nodes) > 1}
    together = {team: [worker.id for worker in _live_together(team)] for team in set(teams.values())}
    shared = {path: together[team] for path, team in sorted(teams.items()) if together[team]}
    if not shared and any(map(_hides_changes, workers)):
        return missing("the files that a worker changed are not recorded")
    return shared or unless(need(facts.tree.journal).lost_edits, shared)


def _hides_changes(worker: Node) -> bool:
    return worker.changed is None and (worker.files is None or bool(worker.files.patch_bytes))


def _within(folder: str | None, path: str) -> str:
    """A path from its worker's own folder, so that one file in two checkouts is one file."""
    if folder and path.startswith(folder) and path[len(folder.rstrip("/\\")) :][:1] in ("/", "\\"):
        return posixpath.normpath(path[len(folder) :].replace("\\", "/").lstrip("/"))
    return path.removeprefix("./")


def _live_together(workers: tuple[Node, ...]) -> list[Node]:
    spans: list[tuple[tuple[int, float], int]] = sorted(
        ((start, inf if end is None else end), index)
        for index, worker in enumerate(workers)
        for start, end in worker.periods or []
    )
    overlapping: set[int] = set()
    reach, furthest = -inf, 0
    for (start, end), index in spans:
        if start < reach and index != furthest:
            overlapping |= {index, furthest}
        if end > reach:
            reach, furthest = end, index
    return [workers[index] for index in sorted(overlapping)]
