"""One agent in full: its figures, its findings and its steps, for the terminal, Markdown and JSON."""

from typing import NamedTuple

import msgspec
from rich.text import Text

from supervise.base.command_lines import show_command
from supervise.base.measured import NEVER_HAS, Measured, Unavailable, or_none
from supervise.base.text import one_line
from supervise.base.times import instant, iso_or_none
from supervise.documents.base import camel
from supervise.documents.report import Report
from supervise.documents.rows import Finding, WorkerRow
from supervise.record.detail import PricedStep, RunDetail
from supervise.render.kit.lanes import steers_by_worker
from supervise.render.kit.legend import WHOLE_TEXT
from supervise.render.kit.screen import Screen, Terminal, fitted
from supervise.render.kit.values import TextCell, TextTable
from supervise.render.run import cells as run_view
from supervise.render.run.markdown import render_worker
from supervise.render.run.steps import StepLine, fold_steps
from supervise.render.run.terminal import draw_finding

_HEADER = ["When", "What", "Ended", "Took", "Cost"]
_ENDING_COLOURS = {"failed": "red", "no result": "yellow", "cache miss": "yellow", "not delivered": "yellow"}
_NARROWEST_WHAT = 16


class AgentView(NamedTuple):
    report: Report
    row: WorkerRow
    steps: Measured[list[PricedStep]]
    detail: RunDetail | None

    @property
    def name(self) -> str:
        return run_view.worker_names(self.report)(self.row)

    @property
    def details(self) -> list[tuple[str, str]]:
        return run_view.worker_details(self.row, self.detail) + run_view.worker_words(self.row, self.detail)

    @property
    def findings(self) -> list[Finding]:
        return [found for found in self.report.findings if found.node_id and found.node_id == self.row.worker_id]

    @property
    def folded(self) -> list[StepLine]:
        steers = steers_by_worker(or_none(self.report.timeline))[self.row.worker_id]
        return fold_steps(or_none(self.steps) or [], steers, instant(self.report.started_at))

    @property
    def show_command(self) -> str:
        return show_command(self.report.run_ref, self.row.worker_id or self.row.worker)

    @property
    def why_no_steps(self) -> str | None:
        if isinstance(self.steps, Unavailable):
            return f"No steps to show: {self.steps.unavailable.removeprefix(NEVER_HAS)}."
        return None if self.steps else "It took no steps."


def _what(row: StepLine) -> str:
    return f"{row.count:,}× " * (row.count > 1) + row.name + (f": {row.what}" if row.what else "")


def agent_summary(agent: AgentView, terminal: Terminal) -> str:
    screen = Screen(terminal)
    screen.say(agent.name, "bold")
    screen.labelled([(Text(label, "dim"), text) for label, text in agent.details])
    if findings := agent.findings:
        screen.say()
        width = max(len(found.severity) for found in findings)
        for found in findings:
            draw_finding(found, found.message, agent.report, screen, width)
    if rows := agent.folded:
        screen.say()
        _draw_steps(rows, screen)
    if agent.why_no_steps:
        screen.say(agent.why_no_steps, "dim")
    screen.legend("3× three times in a row" if any(row.count > 1 for row in rows) else "")
    screen.command(WHOLE_TEXT, agent.show_command)
    return str(screen)


def _draw_steps(rows: list[StepLine], screen: Screen) -> None:
    lines = [_HEADER, *([row.when, _what(row), row.ending, row.took, row.cost] for row in rows)]
    when, what, ended, took, cost = (max(map(len, column)) for column in zip(*lines, strict=True))
    ended = min(ended, 16)
    what = max(_NARROWEST_WHAT, min(what, screen.width - when - ended - took - cost - 8))
    body = Text()
    for cells, row in zip(lines, [None, *rows], strict=True):
        style = "dim" if row is None or row.kind in ("call", "compacted") else "cyan" if row.kind == "steer" else ""
        body.append(f"{cells[0]:>{when}}  ", "dim")
        body.append(
            fitted(cells[1], what + 2, style) if len(cells[1]) <= what else fitted(cells[1], what, style) + "  "
        )
        body.append(fitted(cells[2], ended, _ENDING_COLOURS.get(cells[2], style)))
        body.append(f"  {cells[3]:>{took}}  {cells[4]:>{cost}}\n")
        # What the line above had to cut, and a tool's error, are worth their own lines.
        if row and row.kind in ("tool", "steer") and len(cells[1]) > what and (row.error or row.kind == "steer"):
            body.append(screen.indented(row.what, when + 4), style)
        if row and row.error:
            body.append(screen.indented(one_line(row.error), when + 4), "red")
    screen.block(body)


def agent_markdown(agent: AgentView) -> str:
    cells = [
        [row.when, _what(row), f"{row.ending}: {row.error}" if row.error else row.ending, row.took, row.cost]
        for row in agent.folded
    ]
    steps = TextTable(_HEADER, [list(map(TextCell, row)) for row in cells], 3)
    return render_worker(
        agent.report, agent.name, agent.details, agent.findings, steps, agent.why_no_steps, agent.show_command
    )


def agent_json(agent: AgentView) -> str:
    """The worker's row, and every step unfolded."""
    steps: object
    if isinstance(agent.steps, Unavailable):
        steps = {"unavailable": agent.steps.unavailable}
    else:
        steps = [
            {"index": index}
            | {camel(name): value for name, value in msgspec.structs.asdict(step).items()}
            | {"startedAt": iso_or_none(step.started_at)}
            for index, step in enumerate(agent.steps)
        ]
    return (
        msgspec.json.format(msgspec.json.encode(agent.row.model_dump(mode="json") | {"steps": steps})).decode() + "\n"
    )
