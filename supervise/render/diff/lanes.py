"""Two timelines on one scale: the longer run fills the width. Places are shares of that width."""

from typing import NamedTuple

from supervise.base.measured import NEVER_HAS, Unavailable, or_none
from supervise.base.text import duration, shorten
from supervise.documents.diff import Diff
from supervise.documents.report import Report
from supervise.render.diff.cells import reports, worker_cost
from supervise.render.kit.lanes import Scale, in_tree_order, steers_by_worker
from supervise.render.run import cells as run_view

_MARKS_PER_LANE = 50
LANE_MARKS = ("─ the whole run", "█ worker live", "◆ steer")


class Lane(NamedTuple):
    name: str
    depth: int
    fate: str
    cost: str
    periods: list[tuple[float, float]]
    steers: list[float]
    worker_id: str | None = None

    def drawn(self, width: int, blank: str = " ") -> str:
        marks = [blank] * width
        for start, end in self.periods:
            first, last = (min(width - 1, int(share * width)) for share in (start, end))
            marks[first : last + 1] = ("─" if self.fate == "supervisor" else "█") * max(0, last - first + 1)
        for share in self.steers:
            marks[min(width - 1, int(share * width))] = "◆"
        return "".join(marks)


class Track(NamedTuple):
    letter: str
    # The run's length, or why it has no timeline.
    note: str
    lanes: list[Lane]
    # Workers that were left out.
    more: int


def longest_ms(diff: Diff) -> int:
    return max((Scale(one).wall_ms for run in (diff.a, diff.b) if (one := or_none(run.timeline))), default=0)


def tracks(diff: Diff, limit: int) -> list[Track]:
    return [_track(letter, report, longest_ms(diff), limit) for letter, report in reports(diff)]


def _track(letter: str, report: Report, longest: int, limit: int) -> Track:
    timeline = report.timeline
    if isinstance(timeline, Unavailable):
        return Track(letter, f"no timeline: {shorten(timeline.unavailable.removeprefix(NEVER_HAS), 300)}", [], 0)
    scale = Scale(timeline)
    length = scale.wall_ms / (longest or 1)
    steers = steers_by_worker(timeline)
    workers = [
        Lane(
            shorten(row.label or row.worker, 90),
            depth + 1,
            run_view.fate(row),
            worker_cost(row).text,
            [(length * scale.at(start), length * scale.at(end)) for start, end in timeline.live[row.worker_id]],
            [length * scale.at(steer.at_ms) for steer in steers[row.worker_id][:_MARKS_PER_LANE]],
            row.worker_id,
        )
        for depth, row in in_tree_order(run_view.notable(report, limit))
        if row.worker_id and row.worker_id in timeline.live
    ]
    root = Lane("supervisor", 0, "supervisor", run_view.brain_cost(report), [(0, length)], [])
    return Track(letter, duration(scale.wall_ms), [root, *workers], len(timeline.live) - len(workers))
