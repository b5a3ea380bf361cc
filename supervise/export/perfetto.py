"""A run's timeline as trace events, which Perfetto and chrome://tracing open. Each run starts at zero."""

from collections.abc import Iterator
from heapq import heappop, heappush
from typing import Any

from supervise.base.measured import Unavailable, or_none
from supervise.base.times import instant
from supervise.documents.report import Report
from supervise.record.detail import PricedStep, RunDetail
from supervise.render.kit.lanes import live_counts
from supervise.render.kit.sentences import run_name

_MICROSECONDS = 1000


def trace_events(report: Report, detail: RunDetail | None, process: int) -> Iterator[dict[str, Any]]:
    def event(phase: str, name: str, track: int, at_ms: int = 0, **rest: Any) -> dict[str, Any]:
        return {"ph": phase, "name": name, "pid": process, "tid": track, "ts": max(0, at_ms) * _MICROSECONDS, **rest}

    yield event("M", "process_name", 0, args={"name": run_name(report)})
    yield event("M", "thread_name", 0, args={"name": "supervisor"})
    timeline = report.timeline
    if isinstance(timeline, Unavailable):
        yield event("i", f"no timeline: {timeline.unavailable}", 0, s="p")
        return
    yield event("B", "supervisor", 0, args={"unrecordedCalls": report.economics.unrecorded_calls})
    yield event("E", "supervisor", 0, timeline.span_ms)
    critical = set(or_none(report.diagnosis.critical_path) or [])
    tracks = {}
    for track, row in enumerate(or_none(report.economics.per_worker) or [], 1):
        if row.worker_id is None:
            continue
        tracks[row.worker_id], label = track, row.label or row.worker
        yield event("M", "thread_name", track, args={"name": label})
        details = row.model_dump(exclude_none=True) | {"onCriticalPath": row.worker_id in critical}
        status = row.status or ("unknown" if row.status_unknown else "unsettled")
        for start, end in timeline.live[row.worker_id]:
            length = max(0, (timeline.span_ms if end is None else end) - max(0, start))
            yield event("X", label, track, start, dur=length * _MICROSECONDS, cat=status, args=details)
    for steer in timeline.steers:
        details = {"message": steer.message, "delivered": steer.delivered}
        yield event("i", "steer", tracks[steer.worker_id], steer.at_ms, s="t", args=details)
    for at, count in live_counts(timeline):
        yield event("C", "live workers", 0, at, args={"workers": count})
    names = {row.worker_id: row.label or row.worker for row in or_none(report.economics.per_worker) or []}
    zero, first_free = instant(report.started_at) or 0, len(or_none(report.economics.per_worker) or []) + 1
    if detail:
        for node_id, steps in detail.steps.items():
            lanes = 0
            for lane, start, step in _in_lanes(or_none(steps) or []):
                if lane == lanes:
                    lanes += 1
                    yield event(
                        "M",
                        "thread_name",
                        first_free + lane,
                        args={"name": f"{names.get(node_id, 'supervisor')}: tools"},
                    )
                details = {"target": step.target, "status": step.status or "no result", "error": step.error}
                name, track, at = step.tool_name, first_free + lane, start - zero
                if step.duration_ms is None:
                    yield event("i", name, track, at, cat="tool", s="t", args=details)
                else:
                    yield event("X", name, track, at, dur=step.duration_ms * _MICROSECONDS, cat="tool", args=details)
            first_free += lanes


def _in_lanes(steps: list[PricedStep]) -> Iterator[tuple[int, int, PricedStep]]:
    """Tool calls with a lane and a start. Slices of one track must not overlap, and parallel calls do."""
    timed = [(step.started_at, step) for step in steps if step.kind == "tool" and step.started_at is not None]
    busy: list[tuple[int, int]] = []
    free: list[int] = []
    for start, step in sorted(timed, key=lambda pair: pair[0]):
        while busy and busy[0][0] <= start:
            heappush(free, heappop(busy)[1])
        lane = heappop(free) if free else len(busy)
        heappush(busy, (start + (step.duration_ms or 0), lane))
        yield lane, start, step
