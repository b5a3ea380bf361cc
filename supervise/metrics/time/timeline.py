"""When each worker was live and was steered, counted from the run's start."""

from supervise.base.text import excerpt
from supervise.base.times import instant
from supervise.documents.rows import SteerMark, Timeline
from supervise.metrics.time.wall import Wall
from supervise.record.tree import Node


def timeline(workers: list[Node], wall: Wall) -> Timeline:
    zero = wall.start
    return Timeline(
        span_ms=wall.end - zero,
        live={
            worker.id: [(start - zero, None if end is None else end - zero) for start, end in worker.periods or []]
            for worker in workers
        },
        away=[(start - zero, end - zero) for start, end in wall.away],
        steers=[
            SteerMark(worker_id=worker.id, at_ms=at - zero, delivered=steer.delivered, message=excerpt(steer.message))
            for worker in workers
            for steer in worker.steers.values()
            if (at := instant(steer.at)) is not None
        ],
    )
