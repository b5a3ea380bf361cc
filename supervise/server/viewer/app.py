"""Which screen answers which address, and the pages for what goes wrong."""

import os
from collections.abc import Callable
from importlib import import_module

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from supervise.base.errors import SuperviseError, UsageError, cause
from supervise.base.secrets import mask
from supervise.server.viewer.site import Site, StillReadingError

# Each is `module.function`, called in a thread with the request and the site. It is imported when first asked for.
_SCREENS = {
    "/": "runs.screen",
    "/progress": "runs.progress",
    "/run/{key}": "run.screen",
    "/run/{key}/piece": "run.piece",
    "/run/{key}/text": "run.text",
    "/run/{key}/version": "run.version",
    "/search": "search.screen",
    "/usage": "usage.screen",
    "/round": "round.screen",
    "/diff": "diff.screen",
}


def application(site: Site) -> Starlette:
    def problem(request: Request, status: int, title: str, words: str) -> Response:
        return site.page(request, "problem", {"title": title, "words": mask(words), "waits": status == 200}, status)

    def refused(request: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        words = "There is nothing at this address." if error.detail == "Not Found" else error.detail
        return problem(request, error.status_code, "Not found" if error.status_code == 404 else "Not possible", words)

    def endpoint(name: str) -> Callable[[Request], Response]:
        module, function = name.split(".")

        def answer(request: Request) -> Response:
            try:
                response: Response = getattr(import_module(f"{__package__}.{module}"), function)(request, site)
            except HTTPException:
                raise
            except StillReadingError:
                return problem(request, 200, "One moment", "This page comes as soon as the runs have been read.")
            except UsageError as error:
                return problem(request, 400, "Not possible", str(error))
            except (SuperviseError, OSError) as error:
                return problem(request, 404, "This cannot be read", str(error))
            except Exception as error:
                if os.environ.get("SUPERVISE_DEBUG"):
                    raise
                words = f"{type(error).__name__}: {cause(error)}. SUPERVISE_DEBUG=1 shows where."
                return problem(request, 500, "A fault in supervise", words)
            return response

        return answer

    routes = [Route(path, endpoint(name)) for path, name in _SCREENS.items()]
    return Starlette(routes=routes, exception_handlers={HTTPException: refused})
