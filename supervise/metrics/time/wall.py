"""When the run began and ended."""

from bisect import bisect_right
from typing import Literal, TypeAlias

from msgspec import Struct

from supervise.base.measured import Measured, Unavailable, broken, floored, is_not_applicable, missing, or_none, unless
from supervise.base.times import instant
from supervise.record.tree import Journal, Tree

TimeRange: TypeAlias = tuple[int, int]
WallSource: TypeAlias = Literal["stamps", "journal-span"]


class Wall(Struct):
    start: int
    end: int
    source: WallSource
    # Disjoint spans, in order, spent waiting for a person with no live worker.
    away: list[TimeRange] = []

    def clip(self, start: int, end: int | None) -> TimeRange:
        """The part of a period that lies within the wall."""
        if end is not None and self.start <= start <= end <= self.end:
            return start, end
        start = min(max(start, self.start), self.end)
        return start, self.end if end is None else max(start, min(end, self.end))


def started_at(tree: Tree) -> int | None:
    root, stamped = or_none(tree.root), instant(tree.account.state.started_at)
    return root.spawned_at if stamped is None and root else stamped


def find_wall(tree: Tree) -> Measured[Wall]:
    journal, start = or_none(tree.journal), started_at(tree)
    if start is None:
        unstarted = missing(
            journal.untimed[0]
            if journal and journal.untimed
            else f"{tree.bundle.journal_name} gives no readable start time"
        )
        return tree.journal if isinstance(tree.journal, Unavailable) else unstarted
    source: WallSource = "stamps"
    end = instant(tree.account.state.completed_at)
    if end is None and journal:
        end = journal.root.ended_at
    if end is None:
        end, source = _last_time_seen(tree), "journal-span"
    if end is None:
        return missing("the run records no end, and no row has a readable time")
    if end < start:
        return broken("the run ends before it starts")
    wall = Wall(start, end, source)
    if journal and journal.away:
        wall.away = _away(journal, wall)
    return wall


def wall_time(tree: Tree, wall: Measured[Wall]) -> tuple[Measured[int], Measured[WallSource]]:
    """A lone agent is timed by its runner. Its journal stands in if it records the end, or if there is no runner."""
    timed = tree.account.runner_wall_ms
    if not tree.traits.has_supervisor:
        if not isinstance(timed, Unavailable):
            return timed, "stamps"
        if isinstance(wall, Unavailable) or not (wall.source == "stamps" or is_not_applicable(timed)):
            return timed, timed
    if isinstance(wall, Unavailable):
        return wall, wall
    ms: Measured[int] = wall.end - wall.start - length(wall.away)
    if journal := or_none(tree.journal):
        # Time away is taken off, and a worker that is live cuts it short.
        ms = unless(journal.lost_time, ms)
        if not isinstance(ms, Unavailable) and journal.away:
            ms = unless(journal.lost_ends, floored(ms, journal.lost_workers))
        elif not isinstance(ms, Unavailable) and wall.source == "journal-span":
            ms = floored(ms, journal.lost_ends)
        if journal.lost_start and not isinstance(ms, Unavailable):
            ms = floored(ms, journal.lost_start)
    return ms, wall.source


def _last_time_seen(tree: Tree) -> int | None:
    journal = or_none(tree.journal)
    stamps = [row.at for _, row in journal.rows()] if journal else []
    for files in (*(worker.files for worker in tree.known_workers), *tree.unmatched_files):
        stamps += files.stamps if files else []
    return max((at for at in map(instant, stamps) if at is not None), default=None)


def length(spans: list[TimeRange]) -> int:
    return sum([end - start for start, end in spans])


def union(spans: list[TimeRange]) -> list[TimeRange]:
    merged: list[TimeRange] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        elif start < end:
            merged.append((start, end))
    return merged


def _away(journal: Journal, wall: Wall) -> list[TimeRange]:
    busy = union([wall.clip(*period) for worker in journal.workers for period in worker.periods or []])
    ends = [end for _, end in busy]
    left = []
    for start, end in union([wall.clip(*span) for span in journal.away]):
        index = bisect_right(ends, start)
        while index < len(busy) and busy[index][0] < end:
            left.append((start, busy[index][0]))
            start = busy[index][1]
            index += 1
        left.append((start, end))
    return union(left)
