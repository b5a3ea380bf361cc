"""What every screen is given: the runs, the settings, and the layout around its page."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse

from supervise.base.secrets import mask_path
from supervise.commands.kit.settings import Settings
from supervise.render.kit.addresses import run_address
from supervise.render.kit.page import render_template, script_hash
from supervise.server.viewer.catalogue import Catalogue
from supervise.server.viewer.found import Found, Snapshot
from supervise.server.viewer.guard import policy

if TYPE_CHECKING:
    from supervise.record.tree import Tree

_SECONDS_FOR_A_LINK = 2


class StillReadingError(Exception):
    """Gives a page with the progress, which loads the screen when the runs have been read."""


@dataclass(frozen=True)
class Site:
    # None for this machine's sessions.
    source: str | None
    # With one process: a server with threads must not fork.
    settings: Settings
    catalogue: Catalogue
    # How many processes work in the background may use.
    jobs: int

    def found(self, key: str) -> Found:
        now = self.catalogue.once_listed(_SECONDS_FOR_A_LINK)
        if key in now.runs:
            return now.runs[key]
        if not now.version:
            raise StillReadingError
        raise HTTPException(404, "There is no such run. Its files may have been moved or deleted.")

    def tree(self, found: Found) -> "Tree":
        """As its files are now."""
        from supervise.commands.kit.loading import load_found

        return load_found(found.store, found.run, self.settings)

    def link(self, run_ref: str, agent: str | None = None, step: int | None = None) -> str | None:
        """To the run that a report, cell, usage row or hit names, if it has been found."""
        found = self.catalogue.now.by_ref.get(run_ref)
        return run_address(found.key, agent, step) if found else None

    def page(
        self, request: Request, template: str, content: dict[str, Any], status: int = 200, now: Snapshot | None = None
    ) -> HTMLResponse:
        """A page of `templates/`, below the viewer's bar. `now` is the state that the page was made from."""
        now, path = now or self.catalogue.now, request.scope["path"]
        screens = [("Runs", "/"), *[("Round", "/round")] * bool(self.source), ("Usage", "/usage")]
        viewer = {
            "screens": [(name, to, to == path) for name, to in screens],
            "source": mask_path(self.source) if self.source else "This machine",
            "words": request.query_params.get("q", "") if path == "/search" else "",
            "progress": now.progress,
            "failure": now.failure,
            "version": now.version,
        }
        text = render_template(template, content, viewer)
        headers = {"Content-Security-Policy": policy(script_hash(template))}
        return HTMLResponse(text.encode(errors="replace"), status, headers)
