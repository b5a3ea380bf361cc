"""The Runs screen."""

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from supervise.render.kit.addresses import run_address
from supervise.server.viewer.site import Site


def screen(request: Request, site: Site) -> Response:
    runs = site.catalogue.once_listed(0.3).runs
    rows = [(run_address(key), found.listed.title or found.run_ref) for key, found in runs.items()]
    return site.page(request, "runs", {"title": "Runs", "rows": rows})


def progress(request: Request, site: Site) -> Response:
    """What an open page asks for, to know when the runs have changed."""
    now = site.catalogue.now
    return JSONResponse({"version": now.version, "progress": now.progress and vars(now.progress)})
