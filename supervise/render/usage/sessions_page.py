"""What the page of a folder of sessions draws. A link is a filter of its list, as `round.js` reads it."""

from collections import Counter
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from supervise.base.text import listed, shorten
from supervise.documents.rollup import Cell, Rollup
from supervise.render.kit.values import TextCell, cell
from supervise.render.usage import sessions_cells as view
from supervise.render.usage.charts import bar_chart, column_chart, spend_cell
from supervise.stats import sessions
from supervise.stats.sums import NamedSpend


def sessions_page(rollup: Rollup, link: Callable[[Cell], str] | None = None) -> dict[str, Any]:
    runs, section = view.newest_first(rollup), view.sessions_section(rollup, 0)
    names = view.projects_by_folder(rollup)
    numbers = {name: at for at, name in enumerate(sorted({names[run.cwd] for run in runs}))}
    spends = [spend for run in runs for spend in sessions.daily_spend(run, names[run.cwd])]
    days = column_chart([spend for spend in spends if spend.name], "day")
    projects = bar_chart(
        [NamedSpend(run.all_in_usd, run.estimated_usd > 0, names[run.cwd], names[run.cwd]) for run in runs]
    )
    if days:
        for stack in days["stacks"]:
            stack["link"] = f"#day={stack['name']}"
    if projects:
        for stack in projects["stacks"]:
            stack["link"] = f"#project={numbers[stack['name']]}"
    for code, _ in section["findings"].rows:
        code.link = f"#finding={quote(code.text)}"

    def row(run: Cell) -> tuple[dict[str, Any], list[TextCell]]:
        cells = view.session_cells(run, names[run.cwd], ".html" if rollup.has_pages else None)
        if link:
            cells[0].link = link(run)
        facts = {
            "instance": shorten(run.instance_name, 200),
            "project": numbers[names[run.cwd]],
            "day": " ".join(spend.name for spend in sessions.daily_spend(run, "")),
            "status": cells[view.SESSION_HEADER.index("Status")].text,
            "finding": " ".join(run.findings),
        }
        return facts, cells

    rows = list(map(row, view.without_leftovers(runs)))
    statuses = Counter(facts["status"] for facts, _ in rows)
    return {
        **section,
        "tiles": _tiles(rollup, statuses),
        "days": days,
        "undated": sum(not spend.name for spend in spends),
        "projects": projects,
        "project_names": [shorten(name, 80) for name in numbers],
        "day_names": sorted({spend.name for spend in spends if spend.name}, reverse=True),
        "statuses": list(statuses),
        "header": view.SESSION_HEADER,
        "sessions": rows,
    }


def _tiles(rollup: Rollup, statuses: Counter[str]) -> list[tuple[str, TextCell, str]]:
    runs = rollup.per_cell
    workers = cell(sessions.workers(runs), "count")
    by_status = [f"{count:,} {'unknown' if name == '?' else name}" for name, count in statuses.most_common()]
    if leftovers := len(runs) - statuses.total():
        by_status.append(sessions.leftover_words(leftovers))
    return [
        ("Cost", spend_cell(sessions.cost(runs)), "Supervisors and workers"),
        ("Avoidable", spend_cell(sessions.avoidable(runs)), "Loops, rejected replies, cache misses"),
        ("Sessions", cell(len(runs), "count"), listed(by_status, 5)),
        ("Workers", workers, "Spawned in these sessions"),
    ]
