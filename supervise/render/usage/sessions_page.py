"""What the page of a folder of sessions draws. A link is a filter of its list, as `round.js` reads it."""

from collections import Counter
from typing import Any
from urllib.parse import quote

from supervise.base.measured import Measured
from supervise.base.text import listed, shorten
from supervise.documents.rollup import Cell, Rollup
from supervise.render.kit.values import TextCell, cell
from supervise.render.usage import sessions_cells as view
from supervise.render.usage.charts import Spend, bar_chart, column_chart
from supervise.stats.sums import total_of


def sessions_page(rollup: Rollup) -> dict[str, Any]:
    runs, section = view.newest_first(rollup), view.sessions_section(rollup, 0)
    names = view.project_names(run.cwd for run in runs)
    numbers = {name: at for at, name in enumerate(sorted({names[run.cwd] for run in runs}))}
    spends = [
        Spend(day, names[run.cwd], usd, run.estimated_usd > 0 or len(run.usd_by_day) > 1)
        for run in runs
        for day, usd in _by_day(run).items()
    ]
    days = column_chart([spend for spend in spends if spend.name], "day")
    projects = bar_chart([Spend(names[run.cwd], names[run.cwd], run.all_in_usd, run.estimated_usd > 0) for run in runs])
    for stack in days["stacks"] if days else ():
        stack["link"] = f"#day={stack['name']}"
    for stack in projects["stacks"] if projects else ():
        stack["link"] = f"#project={numbers[stack['name']]}"
    for code, _ in section["findings"].rows:
        code.link = f"#finding={quote(code.text)}"

    def row(run: Cell) -> tuple[dict[str, Any], list[TextCell]]:
        cells = view.session_cells(run, names[run.cwd], ".html" if rollup.has_pages else None)
        facts = {
            "instance": shorten(run.instance_name, 200),
            "project": numbers[names[run.cwd]],
            "day": " ".join(_by_day(run)),
            "status": cells[view.SESSION_HEADER.index("Status")].text,
            "finding": " ".join(run.findings),
        }
        return facts, cells

    rows = list(map(row, runs))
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


def _by_day(run: Cell) -> dict[str, Measured[float]]:
    """The day is empty where it is not known, as for a session of several days in an older report."""
    days = {stamp[:10] for stamp in (run.started_at, run.ended_at) if stamp}
    return run.usd_by_day or {days.pop() if len(days) == 1 else "": run.all_in_usd}


def _tiles(rollup: Rollup, statuses: Counter[str]) -> list[tuple[str, TextCell, str]]:
    runs = rollup.per_cell
    workers = cell(total_of([run.workers for run in runs]), "count")
    ended = [f"{count:,} {'unknown' if name == '?' else name}" for name, count in statuses.most_common()]
    return [
        ("Cost", view.total_cell(runs, lambda run: run.all_in_usd), "Supervisors and workers"),
        ("Avoidable", view.total_cell(runs, lambda run: run.avoidable_usd), "Stuck loops and cache misses"),
        ("Sessions", cell(len(runs), "count"), listed(ended, 5)),
        ("Workers", workers, "Spawned in these sessions"),
    ]
