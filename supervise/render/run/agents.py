"""The agents on a run's page: the supervisor, then the workers. An agent's key is its place in that list."""

from msgspec import Struct

from supervise.base.measured import known_part, or_none
from supervise.documents.report import Report
from supervise.documents.rows import Finding, SteerMark, Timeline, WorkerRow
from supervise.record.detail import PricedStep, RunDetail
from supervise.render.kit.lanes import steers_by_worker
from supervise.render.kit.values import NOT_RECORDED, TextCell, TextTable, cell
from supervise.render.run import cells as view

_WORKERS_DRAWN = 2000
_HEADER = ["Agent", "Cost", "Status", "Time", "Tokens in", "Tokens out"]
_ROOT_FATES = {"completed": "done", "failed": "failed", "cancelled": "cancelled", "running": "unfinished"}


class Agent(Struct):
    node_id: str | None
    name: str
    fate: str
    # Time, tokens in and tokens out.
    figures: list[TextCell]
    cost: TextCell
    # None for the supervisor.
    row: WorkerRow | None = None
    steps: list[PricedStep] = []
    steers: list[SteerMark] = []
    findings: list[Finding] = []

    @property
    def is_stuck(self) -> bool:
        return bool(self.row.stuck) if self.row else any(found.code == "stuck-loop" for found in self.findings)

    @property
    def marked_steps(self) -> list[tuple[int, str]]:
        """The steps that findings are about, with their codes."""
        return [(found.step, found.code) for found in self.findings if found.step is not None]

    @property
    def why_unknown(self) -> str | None:
        """Why its cost or its tokens are not there."""
        return next((spend.reason for spend in (self.cost, *self.figures[1:]) if spend.is_unknown), None)

    @property
    def status(self) -> str:
        return f"{self.fate}, got stuck" if self.is_stuck and self.fate != "stuck" else self.fate


def agents_of(report: Report, detail: RunDetail | None) -> list[Agent]:
    rows, name = view.notable(report, _WORKERS_DRAWN), view.worker_names(report)
    agents = [_worker(row, name(row), detail) for row in rows]
    if rows or isinstance(report.timeline, Timeline) or known_part(report.economics.brain.tokens_in):
        agents.insert(0, _supervisor(report, detail.root_id if detail else _root_id(report)))
    steers = steers_by_worker(or_none(report.timeline))
    for agent in agents:
        agent.steps = or_none(detail.steps.get(agent.node_id or "", [])) or [] if detail else []
        agent.steers = steers[agent.node_id]
        agent.findings = [found for found in report.findings if found.node_id and found.node_id == agent.node_id]
    return agents


def _root_id(report: Report) -> str | None:
    """The first worker to be spawned is the root's."""
    rows = or_none(report.economics.per_worker)
    return rows[0].parent_id if rows else or_none(report.supervisor_id)


def _supervisor(report: Report, node_id: str | None) -> Agent:
    brain, wall = report.economics.brain, report.orchestration.supervisor_wall_ms
    figures = [cell(wall, "ms"), cell(brain.tokens_in, "tokens"), cell(brain.tokens_out, "tokens")]
    cost = cell(brain.all_in_usd, "usd", estimated=known_part(brain.estimated_usd) > 0)
    fate = _ROOT_FATES.get(or_none(report.outcome.sup_status) or "", NOT_RECORDED)
    return Agent(node_id, "Agent" if view.is_solo(report) else "Supervisor", fate, figures, cost)


def _worker(row: WorkerRow, name: str, detail: RunDetail | None) -> Agent:
    figures = [cell(row.wall_ms, "ms"), *(view.own_spend(row, n, "tokens") for n in (row.tokens_in, row.tokens_out))]
    cost = view.own_spend(row, row.all_in_usd, "usd")
    for spend in (cost, *figures[1:]):
        if spend.is_unknown or spend.reason:
            spend.reason = view.why_spend_is_unknown(row, detail)
    return Agent(row.worker_id, name, view.fate(row), figures, cost, row)


def agents_table(report: Report, agents: list[Agent]) -> TextTable:
    rows = [[TextCell(agent.name), agent.cost, TextCell(agent.status), *agent.figures] for agent in agents]
    left_out = len(or_none(report.economics.per_worker) or []) - sum(agent.row is not None for agent in agents)
    return TextTable(_HEADER, rows, 3, left_out)


def glance(agent: Agent) -> list[tuple[str, str]]:
    """The figures that head an agent's panel."""
    texts = [agent.cost.text, agent.status, *(figure.text for figure in agent.figures)]
    return list(zip(_HEADER[1:], texts, strict=True))
