"""Starts the viewer, and ends it."""

import os
import secrets
import socket
import threading
from collections.abc import Callable

from msgspec.structs import replace

from supervise.base.errors import SuperviseError
from supervise.commands.kit.settings import Settings
from supervise.server.viewer.catalogue import cataloguing

_HOST = "127.0.0.1"


def serve(source: str | None, settings: Settings, port: int, announce: Callable[[str], None]) -> None:
    """Until it is interrupted. `announce` is given the address."""
    with cataloguing(source, settings) as catalogue:
        listener = _listen(port)
        # Only now, so that the runs are read while these load.
        import uvicorn

        from supervise.server.viewer.app import application
        from supervise.server.viewer.guard import Guard
        from supervise.server.viewer.site import Site

        token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
        alone = replace(settings, execution=replace(settings.execution, jobs=1, progress=None))
        app = Guard(application(Site(source, alone, catalogue, settings.execution.jobs)), token, port)
        config = uvicorn.Config(
            app, http="h11", loop="asyncio", ws="none", lifespan="off", log_level="error", proxy_headers=False
        )
        # Its threads are daemons too, so Ctrl-C waits for no request.
        server = threading.Thread(target=uvicorn.Server(config).run, args=([listener],), daemon=True)
        server.start()
        announce(f"http://{_HOST}:{port}/?token={token}")
        server.join()


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_HOST, port))
    except OSError as error:
        why = os.strerror(error.errno or 0).lower()
        raise SuperviseError(f"Cannot listen on port {port}: {why}. Leave out --port to get a free one.") from None
