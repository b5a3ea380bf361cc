"""Where things lie on a drawn timeline: as shares of its width, with time away cut out."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

from supervise.documents.rows import SteerMark, Timeline, WorkerRow


class Scale:
    def __init__(self, timeline: Timeline) -> None:
        self._span, self._away = timeline.span_ms, timeline.away
        self._starts = [start for start, _ in self._away]
        self._cut_before = [0, *accumulate(end - start for start, end in self._away)]
        self.wall_ms = self._span - self._cut_before[-1]

    def at(self, ms: int | None) -> float:
        """From 0 to 1. No time means the end."""
        ms = self._span if ms is None else min(max(ms, 0), self._span)
        begun = bisect_right(self._starts, ms)
        still_to_come = max(0, self._away[begun - 1][1] - ms) if begun else 0
        return (ms - self._cut_before[begun] + still_to_come) / (self.wall_ms or 1)


def live_counts(timeline: Timeline) -> list[tuple[int, int]]:
    """The number of live workers from each moment at which it changes."""
    steps: dict[int, int] = defaultdict(int, {0: 0})
    for periods in timeline.live.values():
        for start, end in periods:
            steps[max(0, start)] += 1
            steps[max(0, start, timeline.span_ms if end is None else end)] -= 1
    moments = sorted(steps)
    return list(zip(moments, accumulate(steps[moment] for moment in moments), strict=True))


def steers_by_worker(timeline: Timeline | None) -> defaultdict[str | None, list[SteerMark]]:
    steers: defaultdict[str | None, list[SteerMark]] = defaultdict(list)
    if timeline:
        for steer in timeline.steers:
            steers[steer.worker_id].append(steer)
    return steers


def in_tree_order(rows: list[WorkerRow]) -> list[tuple[int, WorkerRow]]:
    """Each worker under its parent, with its depth among those given."""
    given = {row.worker_id for row in rows} - {None}
    children: dict[str | None, list[WorkerRow]] = defaultdict(list)
    for row in reversed(rows):
        children[row.parent_id if row.parent_id in given else None].append(row)
    ordered, waiting = [], [(0, row) for row in children.pop(None, [])]
    while waiting:
        depth, row = waiting.pop()
        ordered.append((depth, row))
        waiting += [(depth + 1, child) for child in children.pop(row.worker_id, [])]
    return ordered


def branches(rows: list[WorkerRow]) -> Iterator[tuple[str, WorkerRow]]:
    """The workers in tree order, each with the lines that join it to its parent."""
    ordered = in_tree_order(rows)
    for at, (depth, row) in enumerate(ordered):
        later = next((other for other, _ in ordered[at + 1 :] if other <= depth), -1)
        yield "│ " * min(depth, 4) + ("├" if later == depth else "└"), row
