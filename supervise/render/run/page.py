"""What a run's page draws."""

from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any

from supervise.base.command_lines import show_command
from supervise.base.findings import KINDS
from supervise.base.measured import Unavailable, dollars, is_not_applicable, known_part, or_none
from supervise.base.text import duration
from supervise.documents.base import Unit, metrics_of
from supervise.documents.report import Report
from supervise.documents.rollup import GRADES
from supervise.documents.rows import Finding, WorkerRow
from supervise.record.detail import RunDetail
from supervise.render.kit.findings import shown_findings, step_command
from supervise.render.kit.gaps import gap_lines
from supervise.render.kit.sentences import has_estimate, is_ungraded, outcome_words
from supervise.render.kit.values import TextCell, cell, figure
from supervise.render.run import cells as view
from supervise.render.run.agents import Agent, agents_of, agents_table
from supervise.render.run.breakdowns import breakdowns
from supervise.render.run.panels import panels
from supervise.render.run.profile import LinkTo, profile_section
from supervise.render.run.timeline import run_timeline

_WASTED = ("cancelled", "failed", "rejected")


def run_page(
    report: Report, detail: RunDetail | None, round_link: str | None, link_to: LinkTo | None = None
) -> dict[str, Any]:
    """With `link_to`, agents and steps are links, and the page has no panel of its own for them."""
    agents, timeline, section = agents_of(report, detail), report.timeline, view.run_section(report, 0)
    findings = _findings(report, agents)
    profile, led_to = profile_section(report.run_ref, detail.profile if detail else None, agents, link_to)
    return {
        **section,
        **({"panels": None} if link_to else panels(report, agents, detail, led_to)),
        "address": partial(_address, agents, link_to),
        "chosen_id": None,
        "profile": profile,
        "blocks": _with_one_outcome(report, section["blocks"]),
        "mood": _mood(report, agents),
        "reason": or_none(report.diagnosis.failure_reason),
        "troubles": [same[0] for _, same in findings if same[0][0].code in view.AVOIDABLE][:1],
        "tiles": _tiles(report),
        "splits": [split for split in (_time_split(report), _money_split(report)) if split],
        "findings": findings,
        "step_command": partial(step_command, report=report),
        "story": report.diagnosis.story,
        "timeline": None if isinstance(timeline, Unavailable) else run_timeline(report, timeline, agents),
        "no_timeline": cell(timeline, "text").reason if isinstance(timeline, Unavailable) else None,
        "agents": agents_table(report, agents),
        "why_unknown": list(dict.fromkeys(agent.why_unknown for agent in agents if agent.why_unknown))[:5],
        "breakdowns": breakdowns(report),
        "gaps": gap_lines(report),
        "round_link": round_link,
        "run_ref": report.run_ref,
        "command": show_command(report.run_ref),
    }


def _address(agents: list[Agent], link_to: LinkTo | None, key: int, step: int | None = None) -> str | None:
    node_id = agents[key].node_id
    return link_to(node_id, step) if link_to and node_id else None


def _findings(report: Report, agents: list[Agent]) -> list[tuple[str, list[tuple[Finding, int | None]]]]:
    """For each code, what it means, and its findings with the keys of their agents."""
    keys = {agent.node_id: key for key, agent in enumerate(agents) if agent.node_id}
    return [
        (KINDS[code].when.replace("`", "") if code in KINDS else "", [(f, keys.get(f.node_id or "")) for f in same])
        for code, same in groupby(shown_findings(report), attrgetter("code"))
    ]


def _with_one_outcome(report: Report, blocks: list[tuple[str, list[tuple[str, str]]]]) -> list[object]:
    """The category reads as the page's first sentence does."""
    category = (metrics_of(type(report.diagnosis))["failure_category"].label, report.diagnosis.failure_category)
    worded = (category[0], outcome_words(report))
    return [(name, [worded if row == category else row for row in rows]) for name, rows in blocks]


def _mood(report: Report, agents: list[Agent]) -> str:
    grade = GRADES.get(or_none(report.diagnosis.failure_category) or "")
    if grade or (is_ungraded(report) and report.outcome.sup_status == "completed"):
        return "troubled" if not grade and any(agent.is_stuck for agent in agents) else "good"
    return "bad" if grade is False or report.outcome.sup_status == "failed" else "unsure"


def _tiles(report: Report) -> list[tuple[str, TextCell, str | None]]:
    """Label, value, and a line beneath it."""
    orchestration, diagnosis = report.orchestration, report.diagnosis
    at_once = or_none(orchestration.max_concurrency)
    delivered = f"{figure(orchestration.steers_delivered, 'count')} delivered"
    share, idle_pct = or_none(diagnosis.coordination_share), or_none(orchestration.idle_pct)
    counting = ", counting workers that had workers" * bool(view.managers(report))
    coordination = None if not share else f"{figure(share, 'share')} on supervising{counting}"
    idle = None if idle_pct is None else f"{figure(idle_pct, 'percent')} with no worker live"
    fates = " and ".join(or_none(diagnosis.wasted_by_cause) or {})
    causes = [
        view.AVOIDABLE[cause] for cause, usd in (or_none(diagnosis.avoidable_by_cause) or {}).items() if known_part(usd)
    ]
    avoidable = f"on {' and '.join(causes)}" if causes else "no stuck loops, rejected replies or cache misses"
    tiles: list[tuple[str, object, Unit, str | None]] = [
        ("All-in cost", report.economics.all_in_usd, "usd", coordination),
        ("Wasted", diagnosis.wasted_usd, "usd", fates and f"on {fates} workers"),
        ("Avoidable", diagnosis.avoidable_usd, "usd", avoidable),
        ("Wall time", orchestration.supervisor_wall_ms, "ms", idle),
        ("Workers", orchestration.workers_spawned, "count", f"at most {at_once:,} at once" if at_once else None),
        ("Steers", orchestration.steers, "count", delivered if known_part(orchestration.steers) else None),
    ]
    estimates = {
        "All-in cost": has_estimate(report),
        "Avoidable": view.avoidable_is_estimated(report),
        "Wasted": view.workers_are_estimated(report),
    }
    if view.is_solo(report):
        tiles = [
            (label, value, unit, note if label == "Avoidable" else None)
            for label, value, unit, note in tiles
            if label not in ("Wasted", "Workers", "Steers")
        ]
    # "Wasted" is only about workers that came to nothing. With none, it would read as a second "Avoidable".
    if diagnosis.wasted_usd == 0:
        tiles = [tile for tile in tiles if tile[0] != "Wasted"]
    return [
        (label, cell(value, unit, estimated=estimates.get(label, False)), note)
        for label, value, unit, note in tiles
        if not is_not_applicable(value)
    ]


def _split(title: str, parts: list[tuple[str, str, float, str]]) -> dict[str, Any] | None:
    """A bar cut into its parts: each has a style, a label, a size and that size in words."""
    whole = sum(size for _, _, size, _ in parts)
    drawn = [(style, label, f"{100 * size / whole:.2f}", text) for style, label, size, text in parts if size > 0]
    return {"title": title, "parts": drawn} if drawn else None


def _time_split(report: Report) -> dict[str, Any] | None:
    orchestration = report.orchestration
    wall, idle = or_none(orchestration.supervisor_wall_ms), or_none(orchestration.idle_ms)
    path = or_none(report.diagnosis.critical_path_ms)
    if wall is None or idle is None or path is None or not known_part(orchestration.workers_spawned):
        return None
    parts = [
        ("critical", "Critical path", path),
        ("other", "Other workers only", wall - idle - path),
        ("brain", "No worker live", idle),
    ]
    return _split("Where the time went", [(style, label, ms, duration(ms)) for style, label, ms in parts])


def _is_short(row: WorkerRow) -> bool:
    return row.cost_is_floor or row.all_in_usd is None


def _money_split(report: Report) -> dict[str, Any] | None:
    """Only with all parts known, or known to be floors, since a missing one would look like none."""
    brain, workers, wasted = report.economics.brain, report.economics.workers, report.diagnosis.wasted_usd
    if not (known_part(brain.all_in_usd) and known_part(workers.all_in_usd)):
        return None
    is_estimate = view.workers_are_estimated(report)
    leading = {row.worker_id for row in view.managers(report)}
    kept = [row for row in or_none(report.economics.per_worker) or [] if view.fate(row) not in _WASTED]
    managers = [row for row in kept if row.worker_id in leading]
    others = [row for row in kept if row.worker_id not in leading]
    managing = dollars(sum(row.all_in_usd or 0 for row in managers))
    useful = max(0.0, dollars(known_part(workers.all_in_usd) - known_part(wasted) - managing))
    is_short = isinstance(workers.all_in_usd, Unavailable) and (not others or any(map(_is_short, others)))

    def words(usd: float, *, is_floor: bool) -> str:
        return figure(Unavailable("", usd) if is_floor else usd, "usd", estimated=is_estimate)

    is_partial = isinstance(workers.all_in_usd, Unavailable) or isinstance(brain.all_in_usd, Unavailable)
    parts = [
        ("critical", "Other workers" if managing else "Workers", useful, words(useful, is_floor=is_short)),
        ("wasted", "Wasted workers", known_part(wasted), figure(wasted, "usd", estimated=is_estimate)),
        ("manager", "Workers that had workers", managing, words(managing, is_floor=any(map(_is_short, managers)))),
        ("brain", "Supervisor", known_part(brain.all_in_usd), view.brain_cost(report)),
    ]
    return _split("Where the known part of the money went" if is_partial else "Where the money went", parts)
