"""Answers OTLP requests. Each one is kept, or refused and noted, or counted as unfinished at the end."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http import HTTPStatus

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from supervise.base import limits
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
from supervise.server.intake.connections import CUT_OFF, SILENT, Connection
from supervise.server.intake.keeping import Intake
from supervise.server.listening import Listener

TRACES_PATH = "/v1/traces"
# An exporter that is given one endpoint sends these there too, and would complain if they were refused.
_METRICS_PATH, _LOGS_PATH = "/v1/metrics", "/v1/logs"
_LINGER_SECONDS = 1


@contextmanager
def receiving(listener: Listener, intake: Intake) -> Iterator[None]:
    """Closes the intake at the end."""
    receiver = _Receiver(intake)
    try:
        with listener.serving(receiver, partial(Connection, intake)):
            yield
    finally:
        intake.close(unfinished=receiver.under_way)


class _Receiver:
    """It has no routes: a request to any other path is a loss to note."""

    def __init__(self, intake: Intake) -> None:
        self._intake = intake
        self.under_way = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        # Still escaped, as a warning may quote it.
        path = scope["raw_path"].decode()
        content_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        chunks, body, refusal = request.stream(), None, None
        self.under_way += 1
        try:
            _check_head(request, path, content_type)
            body = await _read_body(chunks)
            encoding = request.headers.get("content-encoding", "").lower()
            await run_in_threadpool(self._keep, path, body, encoding, content_type)
        except RefusedError as error:
            refusal = error
            # Whatever is not posted holds no spans: a look from a browser, or a check that the port is open.
            may_hold_spans = request.method in ("POST", "PRI") and path not in (_METRICS_PATH, _LOGS_PATH)
            self._intake.note_refusal(error, may_hold_spans=may_hold_spans)
        finally:
            self.under_way -= 1
        answer = _answer(JSON if content_type == JSON else PROTOBUF, refusal)
        if body is None:
            await _answer_early(answer, chunks, send)
        else:
            await answer(scope, receive, send)

    def _keep(self, path: str, body: bytes, encoding: str, content_type: str) -> None:
        if path == TRACES_PATH:
            self._intake.keep(decode(unpack(body, encoding), content_type))
        elif path == _LOGS_PATH:
            self._intake.keep_evaluations(evaluations_in(unpack(body, encoding), content_type))


def _check_head(request: Request, path: str, content_type: str) -> None:
    if "origin" in request.headers:
        raise RefusedError(HTTPStatus.FORBIDDEN, "it has an Origin, so a web page sent it")
    # How HTTP/2 opens a connection.
    if request.method == "PRI":
        raise RefusedError(HTTPStatus.HTTP_VERSION_NOT_SUPPORTED, "it looks like gRPC. Use the OTLP exporter for HTTP")
    if path not in (TRACES_PATH, _METRICS_PATH, _LOGS_PATH):
        raise RefusedError(HTTPStatus.NOT_FOUND, f"traces go to {TRACES_PATH}, not {path}")
    if request.method != "POST":
        raise RefusedError(HTTPStatus.METHOD_NOT_ALLOWED, "it is not a POST")
    if content_type not in (PROTOBUF, JSON):
        raise RefusedError(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, f"its Content-Type is not {PROTOBUF} or {JSON}")
    check_size(int(request.headers.get("content-length", 0)))


async def _next_chunk(chunks: AsyncIterator[bytes], seconds: float) -> bytes:
    """Empty at the end of the body."""
    try:
        async with asyncio.timeout(seconds):
            return await anext(chunks, b"")
    except ClientDisconnect:
        raise RefusedError(*CUT_OFF) from None
    except TimeoutError:
        raise RefusedError(*SILENT) from None


async def _read_body(chunks: AsyncIterator[bytes]) -> bytes:
    body = bytearray()
    while chunk := await _next_chunk(chunks, limits.REQUEST_SILENCE_SECONDS):
        body += chunk
        check_size(len(body))
    return bytes(body)


def _answer(content_type: str, refusal: RefusedError | None) -> Response:
    status = refusal.status if refusal else HTTPStatus.OK
    body = answer_body(content_type, f"The request was refused: {refusal}" if refusal else None)
    headers = {"Allow": "POST"} if status is HTTPStatus.METHOD_NOT_ALLOWED else {}
    return Response(body, status, headers, content_type)


async def _answer_early(answer: Response, unread: AsyncIterator[bytes], send: Send) -> None:
    """Closing with bytes unread resets the connection, and a client that is still sending would miss the answer."""
    answer.headers["Connection"] = "close"
    await send({"type": "http.response.start", "status": answer.status_code, "headers": answer.raw_headers})
    await send({"type": "http.response.body", "body": answer.body, "more_body": True})
    with suppress(RefusedError):
        while await _next_chunk(unread, _LINGER_SECONDS):
            pass
    await send({"type": "http.response.body"})
