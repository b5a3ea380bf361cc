"""A port on this machine, and uvicorn answering at it."""

import asyncio
import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from supervise.base.errors import SuperviseError

HOST = "127.0.0.1"
_CLOSING_SECONDS = 2
# A client that reuses a connection just as we close it loses its request, so it is the client that closes.
_IDLE_SECONDS = 365 * 24 * 3600


class Listener:
    """Connections wait from the moment it is made, until `serving` answers them."""

    def __init__(self, connections: socket.socket) -> None:
        self._socket = connections
        self.port: int = connections.getsockname()[1]
        self.url = f"http://{HOST}:{self.port}"

    @contextmanager
    def serving(
        self, app: ASGIApp, protocol: Callable[..., asyncio.Protocol] = H11Protocol, grace: float = _CLOSING_SECONDS
    ) -> Iterator[None]:
        """In a thread, which leaves signals to the caller. At the end, requests under way get `grace` seconds."""
        config = uvicorn.Config(
            app,
            http=protocol,  # type: ignore[arg-type]
            loop="asyncio",
            ws="none",
            lifespan="off",
            workers=1,
            proxy_headers=False,
            timeout_keep_alive=_IDLE_SECONDS,
            log_config=None,
            log_level="error",
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([self._socket],), daemon=True)
        thread.start()
        try:
            yield
        finally:
            server.should_exit = True
            thread.join(grace)


@contextmanager
def listen(port: int) -> Iterator[Listener]:
    """Port 0 takes a free one."""
    try:
        connections = socket.create_server((HOST, port), backlog=socket.SOMAXCONN)
    except OSError as error:
        why = os.strerror(error.errno or 0)
        raise SuperviseError(f"Cannot listen on {HOST}:{port}: {why}. Give another --port.") from None
    with closing(connections):
        # asyncio sets this only on sockets that it made. Without it, an answer's body waits 40 ms behind its head.
        connections.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield Listener(connections)
