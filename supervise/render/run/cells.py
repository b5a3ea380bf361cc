"""The finished cells of a run's report, shared by Markdown, the page and the terminal."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from pydantic import BaseModel

from supervise.base.measured import Measured, Unavailable, is_not_applicable, known_part, or_none
from supervise.base.namesakes import name_endings
from supervise.base.text import counted, duration, listed, shorten
from supervise.documents import blocks
from supervise.documents.base import Unit, camel, metrics_of
from supervise.documents.report import Report
from supervise.documents.rows import WorkerRow
from supervise.record.detail import RunDetail
from supervise.render.kit.legend import BRAIN_ONLY, WHERE_ALL_ARE
from supervise.render.kit.sentences import has_estimate, run_sentence, run_title
from supervise.render.kit.values import FORMATS, NOT_RECORDED, TextCell, TextTable, cell, figure, plain

_BLOCKS = ("orchestration", "decision", "economics", "outcome", "diagnosis")
AVOIDABLE = {"stuck-loop": "stuck loops", "rejected-replies": "rejected replies", "cache-miss": "cache misses"}
_COLUMNS: dict[str, tuple[str, Unit]] = {
    "all_in_usd": ("Cost", "usd"),
    "calls": ("Calls", "count"),
    "agents": ("Agents", "count"),
    "tokens_in": ("Tokens in", "tokens"),
    "tokens_out": ("Tokens out", "tokens"),
    "cache_read": ("Cache reads", "tokens"),
    "errors": ("Errors", "count"),
    "total_ms": ("Time", "ms"),
}
_GROUPS_SHOWN = 20
_TOTAL_SOURCES = {
    blocks.SUM_OF_AGENTS: "the supervisor's and the workers' records",
    blocks.OWN_TOTAL: "the total that the run gave",
    blocks.BRAIN_ONLY: f"the total that the run gave ({BRAIN_ONLY})",
}
_FATES = {None: "unfinished", "down": "failed"}
_OF_ANY_AGENT = ("supervisor_wall_ms", "supervisor_wall_source", "away_ms")
_OF_WORKERS = ("critical_path_ms", "coordination_share", "wasted_usd", "total_usd_source")
_WORKER_HEADER = ["Worker", "Status", "Time", "Tokens in", "Tokens out", "Cost"]


def run_section(report: Report, workers_shown: int) -> dict[str, Any]:
    """What a run's Markdown and its page both show."""
    return run_sections([report], workers_shown)[0]


def run_sections(reports: list[Report], workers_shown: int) -> list[dict[str, Any]]:
    """Each part is made for all reports before the next, which keeps its code in the processor's cache."""
    parts: dict[str, Callable[[Report], object]] = {
        "title": run_title,
        "sentence": run_sentence,
        "context": context,
        "workers": partial(_workers_table, limit=workers_shown),
        "spend": _spend_table,
        "by_model": _by_model_table,
        "by_agent_type": _by_agent_type_table,
        "tools": _tools_table,
        "prices": _prices_table,
        "blocks": _blocks,
    }
    made = [list(map(make, reports)) for make in parts.values()]
    return [dict(zip(parts, section, strict=True)) for section in zip(*made, strict=True)]


def _workers_table(report: Report, limit: int) -> TextTable:
    rows, name = notable(report, limit), worker_names(report)
    left_out = len(or_none(report.economics.per_worker) or []) - len(rows)
    return TextTable(_WORKER_HEADER, [_worker_cells(row, name(row)) for row in rows], 2, left_out)


def _blocks(report: Report) -> list[tuple[str, list[tuple[str, str]]]]:
    return [(block.title(), _metric_rows(report, getattr(report, block))) for block in _BLOCKS]


def context(report: Report) -> list[str]:
    """Where, when and on what it ran."""
    started = report.started_at and f"{report.started_at[:16].replace('T', ' ')} UTC"
    rep = None if report.rep is None else f"repetition {report.rep}"
    parts = (report.harness, report.tag, rep, started, report.cwd, listed(report.models, 4, WHERE_ALL_ARE))
    return [shorten(part, 200) for part in parts if part]


def time_and_money(report: Report) -> str:
    """A sentence for each of the diagnosis's figures that was measured."""
    diagnosis, orchestration = report.diagnosis, report.orchestration
    path, wall = or_none(diagnosis.critical_path), or_none(orchestration.supervisor_wall_ms)
    sentences = []
    if known_part(diagnosis.avoidable_usd):
        by_cause = or_none(diagnosis.avoidable_by_cause) or {}
        names = " and ".join(AVOIDABLE[cause] for cause, amount in by_cause.items() if known_part(amount))
        amount = _dollar_figure(report, "avoidable_usd", diagnosis.avoidable_usd).replace("≥", "At least")
        sentences.append(f"{amount} was avoidable: it went to {names}.")
    if path and wall:
        waited = figure(diagnosis.critical_path_ms, "ms")
        sentences.append(f"The critical path, {counted(len(path), 'worker')}, took {waited} of the {duration(wall)}.")
    if away := or_none(orchestration.away_ms):
        sentences.append(f"Another {duration(away)} went to waiting for a person.")
    if causes := or_none(diagnosis.wasted_by_cause):
        names = " and ".join(causes) if len(causes) < 3 else "cancelled, failed and rejected"
        amount = figure(diagnosis.wasted_usd, "usd", estimated=workers_are_estimated(report))
        is_known = known_part(diagnosis.wasted_usd) or not isinstance(diagnosis.wasted_usd, Unavailable)
        amount = amount.replace("≥", "At least") if is_known else "An unknown amount"
        sentences.append(f"{amount} went to {names} workers.")
    if known_part(orchestration.workers_spawned) and not isinstance(diagnosis.coordination_share, Unavailable):
        counting = ", counting workers that had workers" * bool(managers(report))
        sentences.append(f"Coordination was {figure(diagnosis.coordination_share, 'share')} of the cost{counting}.")
    if known_part(report.economics.judge_usd) > 0:
        sentences.append(f"Grading cost {_dollar_figure(report, 'judge_usd', report.economics.judge_usd)} more.")
    if (unattributed := known_part(report.economics.unattributed_usd)) > 0:
        sentences.append(f"{figure(unattributed, 'usd', estimated=True)} of the total is in no agent's share.")
    if not isinstance(diagnosis.cache_hit_rate, Unavailable):
        sentences.append(f"{figure(diagnosis.cache_hit_rate, 'share')} of input came from cache.")
    return " ".join(sentences)


def cost_shares(report: Report) -> list[str]:
    """A line for cost by model and one for cost by agent type, where there is more than one."""
    tables = {"By model": _by_model_table(report), "By agent type": _by_agent_type_table(report)}
    return [
        f"{title}: {listed([f'{shorten(row[0].text, 40)} {row[-1].text}' for row in table.rows], 4, WHERE_ALL_ARE)}"
        for title, table in tables.items()
        if table.rows
    ]


def managers(report: Report) -> list[WorkerRow]:
    """The workers that had workers. Their cost counts as coordination."""
    rows = or_none(report.economics.per_worker) or []
    parents = {row.parent_id for row in rows}
    return [row for row in rows if row.worker_id and row.worker_id in parents]


def is_solo(report: Report) -> bool:
    """Whether one agent surely did it all, so that figures about workers do not apply."""
    return report.orchestration.workers_spawned == 0 and not or_none(report.economics.per_worker)


def workers_are_estimated(report: Report) -> bool:
    return known_part(report.economics.workers.estimated_usd) > 0


def avoidable_is_estimated(report: Report) -> bool:
    """What a lost cache cost is always worked out from rates."""
    misses = (or_none(report.diagnosis.avoidable_by_cause) or {}).get("cache-miss", 0)
    return bool(known_part(misses) or (known_part(report.diagnosis.avoidable_usd) and shares_are_estimated(report)))


def shares_are_estimated(report: Report) -> bool:
    """They may be even where the run's total is the harness's own."""
    return workers_are_estimated(report) or known_part(report.economics.brain.estimated_usd) > 0


def brain_cost(report: Report) -> str:
    brain = report.economics.brain
    return figure(brain.all_in_usd, "usd", estimated=known_part(brain.estimated_usd) > 0)


def fate(row: WorkerRow) -> str:
    if row.worker_id is None:
        return "log only"
    if row.status_unknown:
        return "unknown"
    status, passed = row.status, row.passed
    if status == "done" and passed is not None:
        return "passed" if passed else "rejected"
    if status == "done" and row.stuck:
        return "stuck"
    return _FATES.get(status) or shorten(str(status), 20)


def worker_names(report: Report) -> Callable[[WorkerRow], str]:
    """Gives each of the run's workers a name that no other has."""
    rows = [row for row in or_none(report.economics.per_worker) or [] if row.worker_id]
    numbered = zip(rows, name_endings([(row.worker, row.label) for row in rows]), strict=True)
    endings = {row.worker_id: ending for row, ending in numbered}

    def name(row: WorkerRow) -> str:
        own = row.worker if row.label in (None, row.worker) else f"{row.label} ({row.worker})"
        return shorten_name(own, 90) + endings.get(row.worker_id, "")

    return name


def shorten_name(name: str, limit: int) -> str:
    """Cuts out the middle, since names mostly differ at the end."""
    end = limit // 3
    return name if len(name) <= limit else f"{name[: limit - 1 - end]}…{name[len(name) - end :]}"


def own_spend(row: WorkerRow, value: float | None, unit: Unit) -> TextCell:
    is_floor = row.cost_is_floor if unit == "usd" else row.partial
    shown = Unavailable("its spend is partial", value) if is_floor and value is not None else value
    return cell(shown, unit, estimated=unit == "usd" and bool(row.estimated_usd))


def _worker_cells(row: WorkerRow, name: str) -> list[TextCell]:
    return [
        TextCell(name),
        TextCell(fate(row)),
        cell(row.wall_ms, "ms"),
        own_spend(row, row.tokens_in, "tokens"),
        own_spend(row, row.tokens_out, "tokens"),
        own_spend(row, row.all_in_usd, "usd"),
    ]


def notable(report: Report, limit: int) -> list[WorkerRow]:
    """All workers if they fit; else the costliest and those that went wrong, still in spawn order."""
    rows = or_none(report.economics.per_worker) or []
    if len(rows) <= limit:
        return rows
    costliest = sorted(range(len(rows)), key=lambda at: (-(rows[at].all_in_usd or 0), -(rows[at].wall_ms or 0)))
    failed = [at for at in costliest if rows[at].status in ("down", None)]
    kept = list(dict.fromkeys(failed[: limit // 2] + costliest))[:limit]
    return [rows[at] for at in sorted(kept)]


_WORDS = ("task", "result", "error")
# A worker's name, status and cost already say these.
_SHOWN_BY_OTHERS = (
    "worker",
    "label",
    "passed",
    "partial",
    "only_tokens_partial",
    "stuck",
    "status_unknown",
    "usd",
    "estimated_usd",
)


def worker_words(row: WorkerRow, detail: RunDetail | None) -> list[tuple[str, str]]:
    """Each thing that it was asked, above the answer to that."""
    labels = {name: metric.label for name, metric in metrics_of(WorkerRow).items()}
    turns = detail.turns.get(row.worker_id or "") if detail else None
    if detail and row.worker_id == detail.root_id:
        words = [("First asked", row.task), ("Last answer", row.result), (labels["error"], row.error)]
    elif turns:
        words = [(labels["task"], row.task)]
        for number, turn in enumerate(turns):
            if number:
                words.append((f"Follow-up {number}", turn.task or "(no text recorded)"))
            words += [(labels["result"], turn.result), (labels["error"], turn.error)]
    else:
        words = [(labels[name], getattr(row, name)) for name in _WORDS]
    return [(label, text) for label, text in words if text]


def why_spend_is_unknown(row: WorkerRow, detail: RunDetail | None) -> str:
    return (detail.spend_gaps.get(row.worker_id or "") if detail else None) or "the run's gaps say why"


def worker_details(row: WorkerRow, detail: RunDetail | None) -> list[tuple[str, str]]:
    """Everything that is recorded of one worker, but for its words."""
    details, unknown = [], f"unknown: {why_spend_is_unknown(row, detail)}"
    for name, metric in metrics_of(WorkerRow).items():
        value = getattr(row, name)
        if name == "status":
            text = fate(row)
        elif name in ("tokens_in", "tokens_out", "all_in_usd"):
            text = own_spend(row, value, metric.unit).text.replace(NOT_RECORDED, unknown)
        elif value is None or name in _SHOWN_BY_OTHERS or name in _WORDS:
            continue
        else:
            text = figure(value, metric.unit)
        details.append((metric.label, text))
    return details


def _spend_table(report: Report) -> TextTable:
    brain, workers = vars(report.economics.brain), vars(report.economics.workers)
    in_brain, in_workers = known_part(brain["estimated_usd"]) > 0, workers_are_estimated(report)
    rows = []
    for name, label, unit in _listed_metrics(blocks.RoleSpend):
        left, right, is_all_in = brain[name], workers[name], name in ("all_in_usd", "estimated_usd")
        if is_not_applicable(left) and is_not_applicable(right):
            continue
        if name != "estimated_usd" or in_brain or in_workers:
            own = cell(left, unit, estimated=is_all_in and in_brain)
            rows.append([TextCell(label), own, cell(right, unit, estimated=is_all_in and in_workers)])
    if is_solo(report):
        return TextTable(["", "Agent"], [row[:2] for row in rows if row[1].text != "n/a"])
    return TextTable(["", "Supervisor", "Workers"], rows)


def figures_table(noun: str, rows: Sequence[Any], fields: list[str], limit: int, estimated: bool) -> TextTable:
    """The first field names a row, and the others are its figures."""
    name, *figures = fields
    cells = [
        [
            TextCell(shorten(getattr(row, name) or "not recorded", 80)),
            *(cell(getattr(row, f), _COLUMNS[f][1], estimated=estimated and f == "all_in_usd") for f in figures),
        ]
        for row in rows[:limit]
    ]
    return TextTable([noun, *(_COLUMNS[field][0] for field in figures)], cells, more=len(rows) - len(cells))


def _by_model_table(report: Report) -> TextTable:
    models = or_none(report.economics.by_model) or []
    fields = ["model", "calls", "tokens_in", "tokens_out", "cache_read", "all_in_usd"]
    return figures_table(
        "Model", models if len(models) > 1 else [], fields, _GROUPS_SHOWN, shares_are_estimated(report)
    )


def _by_agent_type_table(report: Report) -> TextTable:
    """Empty where no worker has a type, as it would only repeat the supervisor's and the workers' spend."""
    types = or_none(report.economics.by_agent_type) or []
    shown = types if sum(bool(one.agent_type) for one in types) > 1 else []
    fields = ["agent_type", "agents", "tokens_in", "tokens_out", "all_in_usd"]
    return figures_table("Agent type", shown, fields, _GROUPS_SHOWN, shares_are_estimated(report))


def _tools_table(report: Report) -> TextTable:
    tools = or_none(report.diagnosis.tools) or []
    rows = [
        [
            TextCell(one.name or "not recorded"),
            cell(one.calls, "count"),
            cell(one.errors, "count"),
            cell(one.total_ms, "ms"),
        ]
        for one in tools[:_GROUPS_SHOWN]
    ]
    return TextTable(["Tool", "Calls", "Errors", "Time"], rows, 1, len(tools) - len(rows))


def _prices_table(report: Report) -> TextTable:
    rows = []
    for used in report.economics.prices[:20]:
        size = f"over {used.above_tokens:,} tokens" if used.above_tokens else None
        fee = f"plus ${plain(used.request)} per 1,000 calls" if used.request else None
        terms = ", ".join(filter(None, (used.tier, used.region, size, fee)))
        model = f"{used.model} ({terms})" if terms else used.model
        rates = (used.input, used.output, used.cache_read, used.cache_write, used.cache_write_1h)
        names = ("input", "output", "cacheRead", "cacheWrite", "cacheWrite1h")
        shown = ["unknown" if name in used.unknown else plain(rate) for name, rate in zip(names, rates, strict=True)]
        rows.append([TextCell(text) for text in (model, used.source, *shown)])
    header = ["Model", "Source", "Input", "Output", "Cache read", "Cache write", "1-hour write"]
    return TextTable(header, rows, 2, len(report.economics.prices) - len(rows))


@cache
def _listed_metrics(model: type[BaseModel]) -> list[tuple[str, str, Unit]]:
    return [(name, metric.label, metric.unit) for name, metric in metrics_of(model).items() if metric.unit != "detail"]


@cache
def is_about_workers(path: str) -> bool:
    """Of a figure's path in a report's JSON."""
    block, _, name = path.partition(".")
    if block in ("orchestration", "decision"):
        return name not in map(camel, _OF_ANY_AGENT)
    return name in map(camel, _OF_WORKERS)


def _solo_metrics(model: type[BaseModel]) -> list[tuple[str, str, Unit]]:
    metrics = _listed_metrics(model)
    if model in (blocks.Orchestration, blocks.Decision):
        return [metric for metric in metrics if metric[0] in _OF_ANY_AGENT]
    return [metric for metric in metrics if metric[0] not in _OF_WORKERS]


def _metric_rows(report: Report, model: BaseModel) -> list[tuple[str, str]]:
    """The label and value of a block's metrics, but for those this kind of run never has."""
    values, rows = vars(model), []
    for name, label, unit in (_solo_metrics if is_solo(report) else _listed_metrics)(type(model)):
        value = values[name]
        if type(value) is Unavailable:
            if value.kind != "n/a":
                text = _dollar_figure(report, name, value) if unit == "usd" else figure(value, unit)
                rows.append((label, f"{text} — {shorten(value.unavailable, 300)}"))
        elif name == "total_usd_source":
            rows.append((label, _TOTAL_SOURCES.get(value, value)))
        elif value is not None:
            rows.append((label, _dollar_figure(report, name, value) if unit == "usd" else FORMATS[unit](value)))
    return rows


def _dollar_figure(report: Report, name: str, value: Measured[float]) -> str:
    if name in ("total_usd", "cost_per_accepted_patch_usd"):
        return figure(value, "usd") + f" ({BRAIN_ONLY})" * report.economics.is_brain_only
    if name == "unattributed_usd":
        is_over, estimated = known_part(value) < 0, bool(report.economics.prices)
        shown = figure(-known_part(value) if is_over else value, "usd", estimated=estimated)
        return f"none: the shares are {shown} above the total" if is_over else shown
    if name == "judge_usd":
        return figure(value, "usd", estimated=bool(report.economics.prices))
    if name == "avoidable_usd":
        return figure(value, "usd", estimated=avoidable_is_estimated(report))
    estimated = workers_are_estimated(report) if name == "wasted_usd" else has_estimate(report)
    return figure(value, "usd", estimated=estimated)
