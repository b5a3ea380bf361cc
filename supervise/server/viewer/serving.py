"""Starts the viewer, and ends it."""

import secrets
from collections.abc import Callable

from msgspec.structs import replace

from supervise.commands.kit.settings import Settings
from supervise.server.viewer.catalogue import cataloguing

# No request is worth waiting for.
_GRACE_SECONDS = 0.3


def serve(source: str | None, settings: Settings, port: int, announce: Callable[[str], None]) -> None:
    """Until it gets a signal to stop. `announce` is given the address."""
    with cataloguing(source, settings) as catalogue:
        # Only now, so that the runs are read while these load.
        from supervise.server.listening import listen
        from supervise.server.viewer.app import application
        from supervise.server.viewer.guard import Guard
        from supervise.server.viewer.site import Site
        from supervise.server.waiting import wait_for_signal

        site = Site(
            source, replace(settings, execution=replace(settings.execution, jobs=1)), catalogue, settings.execution.jobs
        )
        token = secrets.token_urlsafe(24)
        with listen(port) as listener:
            app = Guard(application(site), token, listener.port)
            with listener.serving(app, grace=_GRACE_SECONDS):
                wait_for_signal(lambda: announce(f"{listener.url}/?token={token}"))
