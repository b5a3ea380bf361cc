"""The timeline of a run's page: a lane for each agent, under the count of live workers."""

from typing import Any

from supervise.base.measured import or_none
from supervise.base.text import counted, duration
from supervise.base.times import instant
from supervise.documents.report import Report
from supervise.documents.rows import Timeline
from supervise.render.kit.lanes import Scale, in_tree_order, live_counts
from supervise.render.run.agents import Agent

_DEEPEST_INDENT = 6
_CONCURRENCY_STEPS = 4000
_MARKS = {
    "passed": "✓",
    "done": "✓",
    "stuck": "↻",
    "rejected": "✗",
    "failed": "!",
    "cancelled": "⊘",
    "unfinished": "…",
    "unclear": "?",
}


def run_timeline(report: Report, timeline: Timeline, agents: list[Agent]) -> dict[str, Any]:
    scale, critical = Scale(timeline), set(or_none(report.diagnosis.critical_path) or [])
    zero = instant(report.started_at)
    keys = {agent.node_id: key for key, agent in enumerate(agents) if agent.row}
    workers = in_tree_order([agent.row for agent in agents if agent.row])
    lanes = []
    for depth, key in [(0, 0), *((depth, keys[row.worker_id]) for depth, row in workers if row.worker_id)]:
        agent = agents[key]
        periods = timeline.live[agent.node_id or ""] if agent.row else [(0, None)]
        lanes.append(
            {
                "key": key,
                "node_id": agent.node_id,
                "name": agent.name,
                "depth": min(depth, _DEEPEST_INDENT),
                "fate": agent.status,
                "style": (style := _style(agent)),
                "mark": _MARKS.get(style, ""),
                "is_critical": agent.node_id in critical,
                "cost": agent.cost,
                "bars": [(_share(scale.at(start)), _share(scale.at(end) - scale.at(start))) for start, end in periods],
                "end": _share(scale.at(periods[-1][1])),
                "steers": [(_share(scale.at(one.at_ms)), one.delivered, one.message or "") for one in agent.steers],
                "flags": _flags(agent, scale, zero),
            }
        )
    styles, left_out = {lane["style"] for lane in lanes}, len(timeline.live) - len(lanes) + 1
    return {
        **_concurrency(timeline, scale),
        "wall_ms": scale.wall_ms,
        "lanes": lanes,
        "marks": [(style, mark) for style, mark in _MARKS.items() if style in styles],
        "has_path": any(lane["is_critical"] for lane in lanes),
        "has_flags": any(lane["flags"] for lane in lanes),
        "has_steers": bool(timeline.steers),
        "away": [(_share(scale.at(start)), duration(end - start)) for start, end in timeline.away[:500]],
        "more": counted(left_out, "worker") if left_out else None,
    }


def _share(share: float) -> str:
    return f"{100 * share:.4f}%"


def _style(agent: Agent) -> str:
    style = "brain" if agent.row is None else agent.fate if agent.fate in _MARKS else "unclear"
    return "stuck" if agent.is_stuck and style in ("brain", "done", "passed", "unclear") else style


def _flags(agent: Agent, scale: Scale, zero: int | None) -> list[tuple[str, str]]:
    """Where the steps lie that findings are about."""
    times = [(step.started_at, code) for index, code in agent.marked_steps for step in agent.steps[index : index + 1]]
    return [(_share(scale.at(at - zero)), code) for at, code in times if at is not None and zero is not None]


def _concurrency(timeline: Timeline, scale: Scale) -> dict[str, Any]:
    counts = live_counts(timeline)
    peak = max(count for _, count in counts)
    # The highest count within each sliver of the width, which bounds the size of the page.
    slivers: dict[int, tuple[int, int]] = {}
    for at, count in counts:
        sliver = round(scale.at(at) * _CONCURRENCY_STEPS)
        slivers[sliver] = max(count, slivers.get(sliver, (0, 0))[0]), count
    steps = "".join(f"H{x}V{peak - high}V{peak - last}" for x, (high, last) in slivers.items())
    return {
        "peak": peak,
        "view_box": f"0 0 {_CONCURRENCY_STEPS} {peak or 1}",
        "concurrency": f"M0 {peak}{steps}V{peak}Z",
    }
