"""The HTTP server. Each connection has a thread, so a client that stalls holds up no other."""

import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from socketserver import BaseRequestHandler, ThreadingTCPServer

import h11

from supervise.base import limits
from supervise.base.errors import SuperviseError, cause
from supervise.server.intake.bodies import (
    JSON,
    PROTOBUF,
    RefusedError,
    answer_body,
    check_size,
    decode,
    evaluations_in,
    unpack,
)
from supervise.server.intake.keeping import Intake

HOST = "127.0.0.1"
TRACES_PATH = "/v1/traces"
# An exporter that is given one endpoint sends these there too, and would complain if they were refused.
_METRICS_PATH, _LOGS_PATH = "/v1/metrics", "/v1/logs"
_CLOSING_SECONDS = 2
_READ_BYTES = 1 << 18


class Server(ThreadingTCPServer):
    daemon_threads = True
    # On Windows this would share a port that is in use.
    allow_reuse_address = sys.platform != "win32"
    request_queue_size = socket.SOMAXCONN
    intake: Intake

    def __init__(self, port: int) -> None:
        """Port 0 takes a free one."""
        try:
            super().__init__((HOST, port), _Connection)
        except OSError as error:
            raise SuperviseError(f"Cannot listen on {HOST}:{port}: {cause(error)}. Give another --port.") from None
        self.url = f"http://{HOST}:{self.server_address[1]}"
        self._under_way = 0
        self._changed = threading.Condition()

    @contextmanager
    def receiving(self, intake: Intake) -> Iterator[None]:
        """At the end, requests that are under way get a moment to finish."""
        self.intake = intake
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield
        finally:
            self.shutdown()
            with self._changed:
                self._changed.wait_for(lambda: not self._under_way, _CLOSING_SECONDS)
                intake.close(unfinished=self._under_way)

    @contextmanager
    def answering(self) -> Iterator[None]:
        with self._changed:
            self._under_way += 1
        try:
            yield
        finally:
            with self._changed:
                self._under_way -= 1
                self._changed.notify()


class _Connection(BaseRequestHandler):
    request: socket.socket
    server: Server

    def handle(self) -> None:
        self._http = h11.Connection(h11.SERVER)
        with suppress(OSError):
            while self._await_request():
                with self.server.answering():
                    self._answer()
                if self._http.our_state is not h11.DONE:
                    self._discard_the_rest()
                    return
                self._http.start_next_cycle()

    def _await_request(self) -> bool:
        """False once the client has gone. It may be idle for as long as it likes, but not within a request."""
        self.request.settimeout(None)
        has_more = self._http.trailing_data[0] or self.request.recv(1, socket.MSG_PEEK)
        self.request.settimeout(limits.REQUEST_SILENCE_SECONDS)
        return bool(has_more)

    def _answer(self) -> None:
        method, path, content_type, refusal = b"", "", PROTOBUF, None
        try:
            request = self._next_event()
            assert isinstance(request, h11.Request)
            headers = {name.decode(): value.decode("latin-1").lower() for name, value in request.headers}
            method, content_type = request.method, headers.get("content-type", "").partition(";")[0].strip()
            path = request.target.decode().partition("?")[0]
            _check_head(method, path, content_type, headers)
            body, encoding = self._read_body(), headers.get("content-encoding", "")
            if path == TRACES_PATH:
                self.server.intake.keep(decode(unpack(body, encoding), content_type))
            elif path == _LOGS_PATH:
                self.server.intake.keep_evaluations(evaluations_in(unpack(body, encoding), content_type))
        except RefusedError as error:
            refusal = error
            # Whatever is not posted holds no spans: a look from a browser, or a check that the port is open.
            may_hold_spans = method in (b"", b"POST", b"PRI") and path not in (_METRICS_PATH, _LOGS_PATH)
            self.server.intake.note_refusal(error, may_hold_spans=may_hold_spans)
        self._respond(JSON if content_type == JSON else PROTOBUF, refusal, has_body=method != b"HEAD")

    def _next_event(self) -> object:
        try:
            while (event := self._http.next_event()) is h11.NEED_DATA:
                self._http.receive_data(self.request.recv(_READ_BYTES))
        except h11.RemoteProtocolError as error:
            raise RefusedError(HTTPStatus.BAD_REQUEST, "it is cut off, or not plain HTTP") from error
        except TimeoutError:
            raise RefusedError(HTTPStatus.REQUEST_TIMEOUT, "its sender fell silent") from None
        return event

    def _read_body(self) -> bytes:
        if self._http.they_are_waiting_for_100_continue:
            self._send(h11.InformationalResponse(status_code=HTTPStatus.CONTINUE, headers=[]))
        body = bytearray()
        while isinstance(event := self._next_event(), h11.Data):
            body += event.data
            check_size(len(body))
        return bytes(body)

    def _respond(self, content_type: str, refusal: RefusedError | None, *, has_body: bool) -> None:
        status = refusal.status if refusal else HTTPStatus.OK
        body = answer_body(content_type, f"The request was refused: {refusal}" if refusal else None)
        headers = [("Content-Type", content_type), ("Content-Length", str(len(body)))]
        if status is HTTPStatus.METHOD_NOT_ALLOWED:
            headers.append(("Allow", "POST"))
        if self._http.their_state is not h11.DONE:
            headers.append(("Connection", "close"))
        head = h11.Response(status_code=status, reason=status.phrase, headers=headers)
        self._send(head, h11.Data(body if has_body else b""), h11.EndOfMessage())

    def _send(self, *events: h11.Event) -> None:
        self.request.sendall(b"".join(self._http.send(event) or b"" for event in events))

    def _discard_the_rest(self) -> None:
        """Closing with bytes unread resets the connection, and a client that is still sending would miss the answer."""
        self.request.shutdown(socket.SHUT_WR)
        while self.request.recv(_READ_BYTES):
            pass


def _check_head(method: bytes, path: str, content_type: str, headers: dict[str, str]) -> None:
    if "origin" in headers:
        raise RefusedError(HTTPStatus.FORBIDDEN, "it has an Origin, so a web page sent it")
    # How HTTP/2 opens a connection.
    if method == b"PRI":
        raise RefusedError(HTTPStatus.HTTP_VERSION_NOT_SUPPORTED, "it looks like gRPC. Use the OTLP exporter for HTTP")
    if path not in (TRACES_PATH, _METRICS_PATH, _LOGS_PATH):
        raise RefusedError(HTTPStatus.NOT_FOUND, f"traces go to {TRACES_PATH}, not {path}")
    if method != b"POST":
        raise RefusedError(HTTPStatus.METHOD_NOT_ALLOWED, "it is not a POST")
    if content_type not in (PROTOBUF, JSON):
        raise RefusedError(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, f"its Content-Type is not {PROTOBUF} or {JSON}")
    check_size(int(headers.get("content-length", 0)))
