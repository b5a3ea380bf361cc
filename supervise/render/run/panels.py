"""What each agent's panel holds. Steps, context sizes and patches go in as data, which run.js draws on demand.

A line of steps is `[first step, style, when, name, what, repeats, took, ending, cost, error]`. All but the first are
places in one list of texts, since most texts repeat.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from markupsafe import Markup

from supervise.base.command_lines import show_command
from supervise.base.measured import or_none
from supervise.base.text import EXCERPT_CHARACTERS, counted, duration, printable_lines, shorten
from supervise.base.times import instant
from supervise.documents.report import Report
from supervise.record.detail import PricedStep, RunDetail
from supervise.render.kit.lanes import Scale
from supervise.render.kit.values import figure
from supervise.render.run.agents import Agent, glance
from supervise.render.run.cells import worker_details, worker_words
from supervise.render.run.steps import DELIVERY, StepLine, fold_steps

# For the whole page. Together they come to about 4.5 MB.
_LINES, _EXCERPT_BYTES, _PATCH_BYTES = 36_000, 1_200_000, 600_000
_CHART_WIDTH, _CHART_SLIVER = 1000, 4
_STEERS_LISTED = 20


def panels(
    report: Report, agents: list[Agent], detail: RunDetail | None, led_to: dict[int, set[int]]
) -> dict[str, Any]:
    """`led_to` has the steps that other parts of the page open, by agent key."""
    timeline, zero = or_none(report.timeline), instant(report.started_at)
    folded = [fold_steps(agent.steps, agent.steers, zero) if agent.steps else [] for agent in agents]
    patches = [detail.patches.get(agent.node_id or "", b"") if detail else b"" for agent in agents]
    most_lines, most_bytes = _fair_share(folded, _LINES), _fair_share(patches, _PATCH_BYTES)
    marked = [{step for step, _ in agent.marked_steps} | led_to.get(key, set()) for key, agent in enumerate(agents)]
    kept = [_ends_of(rows, most_lines, steps) for rows, steps in zip(folded, marked, strict=True)]
    texts, scale = _Texts([row for rows in kept for row in rows]), Scale(timeline) if timeline else None
    shown, data = [], {}
    for key, (agent, rows, patch) in enumerate(zip(agents, kept, patches, strict=True)):
        points, chart = _context(agent.steps, scale, zero)
        if rows or patch:
            data[key] = {
                "lines": [texts.line(row) for row in rows],
                "marked": {step: at for at, row in enumerate(rows) for step in row.indexes if step in marked[key]},
                "context": points,
                "patch": printable_lines(patch[:most_bytes].decode(errors="replace").expandtabs(4)),
            }
        notes = list(_notes(agent, rows, len(folded[key]) - len(rows), texts.limit))
        if len(patch) > most_bytes:
            notes.insert(0, f"Only the start of the patch is here. The run's own file has {len(patch):,} bytes.")
        own = agent.row or (detail.supervisor if detail else None)
        words = worker_words(own, detail) if own else []
        shown.append(
            {
                "key": key,
                "id": agent.node_id or agent.name,
                "name": agent.name,
                "why_unknown": agent.why_unknown,
                "glance": glance(agent),
                "words": words if rows else words + _steers(agent),
                "rest": worker_details(agent.row, detail) if agent.row else [],
                "command": show_command(report.run_ref, agent.node_id or agent.row.worker if agent.row else None),
                "chart": chart,
                "has_steps": bool(rows),
                "has_patch": bool(patch),
                "notes": notes,
            }
        )
    encoded = msgspec.json.encode({"agents": data, "texts": texts.all()}).decode()
    # With no "<", nothing in it can end the script element that holds it.
    return {"panels": shown, "steps": Markup(encoded.replace("<", "\\u003c"))}


def _fair_share(parts: Sequence[Sequence[object]], room: int) -> int:
    """The most that any one part may keep, if the small ones stay whole."""
    for done, size in enumerate(sorted(map(len, parts))):
        if size > (share := room // (len(parts) - done)):
            return share
        room -= size
    return max(map(len, parts), default=0)


def _ends_of(rows: list[StepLine], most: int, marked: set[int]) -> list[StepLine]:
    """The first and the last rows, and those that the page leads to."""
    if len(rows) <= most:
        return rows
    half = max(1, most // 2)
    return [*rows[:half], *(r for r in rows[half:-half] if not marked.isdisjoint(r.indexes)), *rows[-half:]]


def _notes(agent: Agent, rows: list[StepLine], lines_left_out: int, excerpt_limit: int) -> Iterator[str]:
    """What a reader must know of the steps shown."""
    if not rows:
        if len(agent.steers) > _STEERS_LISTED:
            yield f"Only the first {_STEERS_LISTED} steers are here. The JSON report's timeline has them all."
        yield "This page has no steps for this agent."
        return
    if lines_left_out:
        yield (
            f"This run is large, so {counted(lines_left_out, 'line')} are left out of the middle. "
            "supervise export --to csv --table steps has them all."
        )
    if excerpt_limit < EXCERPT_CHARACTERS:
        yield f"To keep the page small, commands and errors are cut to {excerpt_limit} characters."
    if any(row.count > 1 for row in rows):
        yield "A number with × says how often a step was made in a row."


def _steers(agent: Agent) -> list[tuple[str, str]]:
    """For an agent with no steps, among which they would stand."""
    listed = agent.steers[:_STEERS_LISTED]
    return [(f"Steer, {DELIVERY[steer.delivered]}", steer.message or "(no text recorded)") for steer in listed]


class _Texts:
    """Keeps each text once, and excerpts only as long as there is room for."""

    def __init__(self, rows: list[StepLine]) -> None:
        self._places: dict[str, int] = {}
        excerpts = {text for row in rows for text in (row.kind != "call" and row.what, row.error) if text}
        self.limit = EXCERPT_CHARACTERS
        while sum(len(text[: self.limit].encode(errors="replace")) for text in excerpts) > _EXCERPT_BYTES:
            self.limit = self.limit * 3 // 4

    def all(self) -> list[str]:
        return [printable_lines(text) for text in self._places]

    def line(self, row: StepLine) -> list[int]:
        what, error = row.what if row.kind == "call" else shorten(row.what, self.limit), row.error or ""
        # An error's cause is usually at its end.
        error = error if len(error) <= self.limit else f"…{error[-self.limit :]}"
        style = "error" if row.status == "error" else row.kind
        repeats, ending = f"{row.count:,}×" * (row.count > 1), "" if row.status == "ok" else row.ending
        texts = (style, row.when, shorten(row.name, 80), what, repeats, row.took, ending, row.cost, error)
        return [row.indexes.start, *(self._places.setdefault(text, len(self._places)) for text in texts)]


def _context(
    steps: list[PricedStep], scale: Scale | None, zero: int | None
) -> tuple[list[list[int]], dict[str, str] | None]:
    """Points of `[step, x, input, read from cache]`, the last two in percent of the peak, and the chart's labels."""
    calls = {at: step for at, step in enumerate(steps) if step.tokens_in and not step.is_side}
    if len(calls) < 2:
        return [], None
    times = [call.started_at - zero for call in calls.values() if call.started_at is not None and zero is not None]
    places = [scale.at(ms) for ms in times] if scale and len(times) == len(calls) else []
    if places and places == sorted(places) and places[0] < places[-1]:
        start, end = duration(max(0, times[0])), duration(times[-1])
    else:
        places, start, end = list(range(len(calls))), "first call", "last call"
    # The last call needs a width too.
    stretch = _CHART_WIDTH * (1 - max(0.01, 1 / len(calls))) / (places[-1] - places[0])
    peak = max(call.tokens_in or 0 for call in calls.values())
    slivers: dict[int, list[list[int]]] = {}
    for (at, call), place in zip(calls.items(), places, strict=True):
        x = round((place - places[0]) * stretch)
        heights = [round(100 * (tokens or 0) / peak) for tokens in (call.tokens_in, call.cache_read)]
        slivers.setdefault(x // _CHART_SLIVER, []).append([at, x, *heights])
    # Of the calls that share a sliver, the one that paid most in full is drawn, so that no cache miss is hidden.
    points = [max(same, key=lambda point: point[2] - point[3]) for same in slivers.values()]
    rest = "not from cache" if all(call.cache_read is not None for call in calls.values()) else "other input"
    return points, {"peak": figure(peak, "tokens"), "start": start, "end": end, "rest": rest}
