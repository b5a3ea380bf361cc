"""The screen of a round: the page that `round` writes, leading to the viewer's runs."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from supervise.documents.rollup import GRADES, Cell
from supervise.render.kit.addresses import address, run_address
from supervise.render.round.links import RunLinks
from supervise.render.round.page import round_page
from supervise.render.usage.sessions_cells import holds_only_sessions
from supervise.render.usage.sessions_page import sessions_page
from supervise.server.viewer.site import Site, StillReadingError
from supervise.stats.rollups import roll_up_cells

_SECONDS_FOR_THE_RUNS = 2


def screen(request: Request, site: Site) -> Response:
    if not site.source:
        raise HTTPException(404, "This machine's sessions are not a round. Start `supervise view` with a folder.")
    now = site.catalogue.once_listed(_SECONDS_FOR_THE_RUNS)
    if not now.version:
        raise StillReadingError
    if not (cells := [found.cell for found in now.runs.values() if found.cell]):
        raise HTTPException(404, now.failure or "The round has no runs.")

    def key(run: Cell) -> str:
        return now.by_ref[run.run_ref].key

    links = RunLinks(lambda run: run_address(key(run)), lambda a, b: address("/diff", a=key(a), b=key(b)))
    rollup = roll_up_cells(cells, None, _baseline(cells, request.query_params.get("baseline")), loose=now.loose.cells)
    if holds_only_sessions(rollup):
        return site.page(request, "sessions", sessions_page(rollup, links.run))
    return site.page(request, "round", round_page(rollup, links))


def _baseline(cells: list[Cell], asked: str | None) -> str | None:
    """Unless one is asked for, the first arm that has a verdict on an instance that another arm has one on too."""
    if asked:
        return asked
    arms: dict[str, set[str]] = {}
    for run in cells:
        if run.failure_category in GRADES:
            arms.setdefault(run.instance_name, set()).add(run.arm_name)
    return min((min(names) for names in arms.values() if len(names) > 1), default=None)
