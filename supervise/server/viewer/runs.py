"""The Runs screen."""

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from supervise.commands.sessions import no_session_words
from supervise.render.listing.page import runs_page
from supervise.server.viewer.run_filter import matching, query_of
from supervise.server.viewer.site import Site

# Runs that were seen before are often listed by then, which spares a page with only the progress on it.
_SECONDS_FOR_THE_LIST = 0.2


def screen(request: Request, site: Site) -> Response:
    query, now = query_of(request.query_params), site.catalogue.now
    if not (now.progress and now.progress.total):
        now = site.catalogue.once_listed(_SECONDS_FOR_THE_LIST)
    runs = {key: found.listed for key, found in now.runs.items()}
    content = runs_page(list(runs.values()), matching(runs, query.wanted), query)
    content["is_waiting"] = not now.version
    if now.version and not runs:
        content["why_none"] = no_session_words(is_filtered=False, command="view")
    return site.page(request, "runs", content, now=now)


def progress(request: Request, site: Site) -> Response:
    """What an open page asks for, to know when the runs have changed."""
    now = site.catalogue.now
    return JSONResponse({"version": now.version, "progress": now.progress and vars(now.progress)})
