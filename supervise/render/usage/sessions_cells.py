"""The finished cells of a round that holds only sessions."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from supervise.base.measured import Unavailable, dollars, known_part
from supervise.base.money import cost_words, usd
from supervise.base.projects import outside_worktrees
from supervise.base.text import counted, listed, shorten
from supervise.base.times import instant
from supervise.documents.rollup import Cell, Rollup
from supervise.render.kit.legend import FIGURES_LEGEND, WHERE_ALL_ARE
from supervise.render.kit.values import TextCell, TextTable, cell
from supervise.render.round.behaviour import meanings
from supervise.render.usage.charts import spend_cell
from supervise.render.usage.names import cut_apart, path_ends
from supervise.render.usage.sessions_list import leftovers_sentence, status_name, when
from supervise.stats import sessions

SESSION_HEADER = ["Session", "Last active", "Project", "Status", "Cost", "Avoidable", "Time", "Workers"]
_NO_PROJECT = "(unknown)"
_LONGEST_PROJECT, _PROJECT_BESIDE_A_TITLE = 60, 24


def holds_only_sessions(rollup: Rollup) -> bool:
    """A session has no failure category, unless it could not be read."""
    categories = {run.failure_category for run in rollup.per_cell}
    return (
        categories - {"recording_error"} == {None}
        and not rollup.comparisons
        and not any(run.arm or run.instance_id or run.reward is not None for run in rollup.per_cell)
    )


def last_active(session: Cell) -> datetime | None:
    ms = instant(session.ended_at or session.started_at)
    return None if ms is None else datetime.fromtimestamp(ms / 1000, UTC)


def project_names(folders: Iterable[str | None], width: int = _LONGEST_PROJECT) -> dict[str | None, str]:
    ends = path_ends(folders)
    short = cut_apart(ends.values(), width)
    return {None: _NO_PROJECT, "": _NO_PROJECT} | {path: short[end] for path, end in ends.items()}


def projects_by_folder(rollup: Rollup, width: int = _LONGEST_PROJECT) -> dict[str | None, str]:
    """The name of the project that each session's folder counts for."""
    projects = {run.cwd: run.cwd and outside_worktrees(run.cwd) for run in rollup.per_cell}
    names = project_names(projects.values(), width)
    return {folder: names[project] for folder, project in projects.items()}


def without_leftovers(runs: list[Cell]) -> list[Cell]:
    return [run for run in runs if not sessions.is_leftover(run, run.title)]


def newest_first(rollup: Rollup) -> list[Cell]:
    return sorted(rollup.per_cell, key=lambda run: run.ended_at or run.started_at or "", reverse=True)


def session_cells(run: Cell, project: str, ending: str | None) -> list[TextCell]:
    """`ending` is that of the session's file to link to."""
    link = f"./{quote(run.report)}{ending}" if run.report and ending else None
    return [
        TextCell(shorten(run.title or run.instance_name, 80), link=link),
        when(last_active(run)),
        TextCell(project),
        TextCell("unreadable" if run.failure_category else status_name(run.sup_status)),
        cell(run.all_in_usd, "usd", estimated=run.estimated_usd > 0),
        cell(run.avoidable_usd, "usd", estimated=run.estimated_usd > 0 and known_part(run.avoidable_usd) > 0),
        cell(run.wall_ms, "ms"),
        cell(run.workers, "count"),
    ]


def sessions_table(rollup: Rollup, limit: int, ending: str | None = None) -> TextTable:
    projects, shown = projects_by_folder(rollup, _PROJECT_BESIDE_A_TITLE), without_leftovers(newest_first(rollup))
    rows = [session_cells(run, projects[run.cwd], ending) for run in shown[:limit]]
    return TextTable(SESSION_HEADER, rows, 4, len(shown) - len(rows))


def projects_table(rollup: Rollup, limit: int) -> TextTable:
    """The costliest first."""
    names, by_project = projects_by_folder(rollup), defaultdict(list)
    for run in newest_first(rollup):
        by_project[names[run.cwd]].append(run)
    rows = [
        [
            TextCell(name),
            when(last_active(runs[0])),
            cell(len(runs), "count"),
            spend_cell(sessions.cost(runs)),
            spend_cell(sessions.avoidable(runs)),
        ]
        for name, runs in by_project.items()
    ]
    rows.sort(key=lambda row: -(row[3].order or 0))
    header = ["Project", "Last active", "Sessions", "Cost", "Avoidable"]
    return TextTable(header, rows[:limit], 2, len(rows[limit:]), "`supervise usage FOLDER --by project` lists them all")


def _opening(rollup: Rollup) -> str:
    runs = rollup.per_cell
    days = sorted(stamp[:10] for run in runs for stamp in (run.started_at, run.ended_at) if stamp)
    dates = "" if not days else f", on {days[0]}," if days[0] == days[-1] else f", from {days[0]} to {days[-1]},"
    folders = {outside_worktrees(run.cwd) for run in runs if run.cwd}
    projects = f" in {counted(len(folders), 'project')}" if folders else ""
    total = rollup.all_in_usd_total
    amount, is_floor = known_part(total), isinstance(total, Unavailable)
    words = cost_words(amount, is_estimate=rollup.estimated_usd_total > 0, is_floor=is_floor)
    loose = dollars(amount - sum(known_part(run.all_in_usd) for run in runs))
    outside = f", with {usd(loose)} for calls outside any session" if loose > 0 else ""
    return f"{counted(len(runs), 'session')}{projects}{dates} cost {words}{outside}."


def sessions_section(rollup: Rollup, most_projects: int) -> dict[str, Any]:
    """What every view of a folder of sessions shows."""
    counts = sessions.most_frequent(without_leftovers(rollup.per_cell), "findings")
    findings = TextTable(["Finding", "Sessions"], [[TextCell(code), cell(count, "count")] for code, count in counts])
    models = sessions.most_frequent(rollup.per_cell, "models")
    leftovers = [run for run in rollup.per_cell if sessions.is_leftover(run, run.title)]
    return {
        "leftovers": leftovers_sentence(leftovers) if leftovers else None,
        "title": rollup.title or "Sessions",
        "sentences": [_opening(rollup)],
        "models": shorten(listed([model for model, _ in models], 4, WHERE_ALL_ARE), 300),
        "projects": projects_table(rollup, most_projects),
        "findings": findings,
        "meanings": meanings(findings),
        "figures_legend": FIGURES_LEGEND,
    }
