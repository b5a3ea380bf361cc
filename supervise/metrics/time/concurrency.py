"""Waves, respawns and the most workers at once, from one pass through spawns and closes in time order.

At one instant closes come before spawns, except a worker's own. A follow-up makes a worker live but is no spawn.
"""

from bisect import bisect_left, bisect_right

from msgspec import Struct

from supervise.base.measured import Measured, Unavailable, broken, missing
from supervise.metrics.time.wall import TimeRange, Wall, length
from supervise.record.tree import Node, Tree

_CLOSE, _INSTANT, _OPEN = range(3)


class Concurrency(Struct):
    waves: list[list[Node]]
    peak: int
    respawns_with_evidence: int
    respawns_without_evidence: int


def concurrency(tree: Tree) -> Measured[Concurrency]:
    if isinstance(tree.journal, Unavailable):
        return tree.journal
    workers = tree.journal.workers
    marks: list[tuple[int, int, int, bool]] = []
    for index, worker in enumerate(workers):
        if worker.periods is None:
            unreadable = f"{tree.bundle.journal_name} has a start or end with no readable time"
            return missing(next(iter(tree.journal.untimed), unreadable))
        for number, (start, end) in enumerate(worker.periods):
            marks.append((start, _INSTANT if end == start else _OPEN, index, number == 0))
            if end is not None and end != start:
                marks.append((end, _CLOSE, index, False))
    marks.sort()

    waves: list[list[Node]] = []
    live, peak, in_wave = 0, 0, False
    for _, kind, index, is_spawn in marks:
        if kind != _CLOSE:
            live += 1
            if live > peak:
                peak = live
            if is_spawn and in_wave:
                waves[-1].append(workers[index])
            elif is_spawn:
                waves.append([workers[index]])
                in_wave = True
        if kind != _OPEN:
            live, in_wave = live - 1, False
    result = Concurrency(waves, peak, 0, 0)
    for parent in tree.journal.nodes.values():
        if len(parent.children) > 1:
            _count_respawns(parent.children, result)
    return result


def _count_respawns(siblings: list[Node], result: Concurrency) -> None:
    closes = sorted([end for child in siblings for _, end in child.periods or () if end is not None])
    if not closes:
        return
    previous = 0
    for child in siblings:
        at = child.spawned_at or 0
        if at > closes[0]:
            own = [end for _, end in child.periods or ()].count(at)
            if bisect_right(closes, at) - bisect_left(closes, previous) > own:
                result.respawns_with_evidence += 1
            else:
                result.respawns_without_evidence += 1
        previous = at


def live_spans(workers: list[Node], wall: Wall) -> list[TimeRange]:
    return [wall.clip(start, end) for worker in workers for start, end in worker.periods or []]


def worker_wall_ms(worker: Node) -> int | None:
    """Its log's start to finish, else its live time if it closed."""
    files = worker.files
    if files and (start := files.started_at) is not None and (end := files.finished_at) is not None and end >= start:
        return end - start
    if worker.outcome is None or worker.periods is None:
        return None
    return sum([end - start for start, end in worker.periods if end is not None])


def unless_outlasted(wall: Measured[Wall], workers: list[Node]) -> Measured[Wall]:
    """A run cannot take less time than one of its workers."""
    if isinstance(wall, Unavailable):
        return wall
    took = wall.end - wall.start - length(wall.away)
    if any((worker_wall_ms(worker) or 0) > took for worker in workers):
        return broken("a worker took longer than the whole run, so their clocks disagree")
    return wall
