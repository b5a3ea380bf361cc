"""The Search screen."""

from functools import partial
from math import ceil

from starlette.requests import Request
from starlette.responses import Response

from supervise.base.errors import UsageError
from supervise.base.secrets import mask
from supervise.commands.kit.queries import KINDS, Query
from supervise.record.hits import RunHits, SearchEnd
from supervise.record.listed import ListedRun
from supervise.render.conversation.hits_page import HITS_ON_A_PAGE, hits_page
from supervise.render.kit.addresses import address
from supervise.server.viewer import questions
from supervise.server.viewer.asking import ask
from supervise.server.viewer.background import BackgroundJobs
from supervise.server.viewer.site import Site

_PAGES_AT_ONCE = 10
_searches = BackgroundJobs()


def screen(request: Request, site: Site) -> Response:
    words, kind = request.query_params.get("q", ""), request.query_params.get("in", "")
    page = _page_number(request.query_params.get("page", "1"))
    form = {"title": f"Search: {words}" if words.strip() else "Search", "words": words, "kind": kind, "kinds": KINDS}
    if not words.strip():
        return site.page(request, "search", form | {"found": None})
    query = Query(words, (kind,) if kind else ())
    limit = ceil(page / _PAGES_AT_ONCE) * _PAGES_AT_ONCE * HITS_ON_A_PAGE
    work = partial(questions.hits, query, site.source, limit)
    job, results, is_pending = ask(request, site, _searches, (query, limit), work, goes_on=page > 1)
    runs = [result for result in results if isinstance(result, RunHits)]
    end = next((result for result in results if isinstance(result, SearchEnd)), None)

    def to_page(number: int) -> str:
        return address("/search", q=words, **{"in": kind}, page=number if number > 1 else None)

    def listed(run_ref: str) -> ListedRun | None:
        found = site.catalogue.now.by_ref.get(run_ref)
        return found.listed if found else None

    state = {"is_pending": is_pending, "progress": job.progress, "failure": job.failure and mask(job.failure)}
    return site.page(
        request, "search", form | state | {"found": hits_page(runs, end, page, site.link, to_page, listed)}
    )


def _page_number(given: str) -> int:
    if not (given.isdecimal() and len(given) < 7 and int(given)):
        raise UsageError("A page is a whole number, from 1.")
    return int(given)
