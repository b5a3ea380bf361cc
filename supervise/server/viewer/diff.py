"""The screen of two runs side by side."""

from functools import partial

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from supervise.commands.diff import diff_reports
from supervise.commands.kit.analysis import analyse
from supervise.render.diff.page import diff_page
from supervise.render.kit.addresses import address, run_address
from supervise.server.viewer.site import Site


def screen(request: Request, site: Site) -> Response:
    a, b = request.query_params.get("a"), request.query_params.get("b")
    if not (a and b):
        raise HTTPException(404, "This address does not name two runs.")
    diff = diff_reports(*(analyse(site.tree(site.found(key)), site.settings) for key in (a, b)))
    content = diff_page(diff, (partial(run_address, a), partial(run_address, b)))
    return site.page(request, "diff", content | {"swapped": address("/diff", a=b, b=a)})
