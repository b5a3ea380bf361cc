"""Notes the requests that fail before their headers are whole. They are losses, and uvicorn tells no app of them."""

import asyncio
from http import HTTPStatus
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol

from supervise.base import limits
from supervise.server.intake.bodies import RefusedError
from supervise.server.intake.keeping import Intake

CUT_OFF = HTTPStatus.BAD_REQUEST, "it is cut off, or not plain HTTP"
SILENT = HTTPStatus.REQUEST_TIMEOUT, "its sender fell silent"


class Connection(H11Protocol):
    def __init__(self, intake: Intake, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._intake = intake
        self._silence: asyncio.TimerHandle | None = None
        self._is_refused = self._has_hung_up = False

    @property
    def _is_with_app(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    @property
    def _awaits_answer(self) -> bool:
        return self._is_with_app and not self.cycle.more_body

    @property
    def _is_within_head(self) -> bool:
        return not self._is_with_app and not self._is_refused and bool(self.conn.trailing_data[0])

    def on_response_complete(self) -> None:
        # What is left of a request that the app refused is no new request.
        self._is_refused = self.cycle.more_body or self.scope["method"] == "PRI"
        super().on_response_complete()
        if self._has_hung_up and not self._awaits_answer:
            self.transport.close()

    def handle_events(self) -> None:
        super().handle_events()
        if self._silence:
            self._silence.cancel()
        if self._is_within_head:
            self._silence = self.loop.call_later(limits.REQUEST_SILENCE_SECONDS, self._refuse, *SILENT)

    def send_400_response(self, msg: str) -> None:
        if not self._is_with_app:
            self._refuse(*CUT_OFF)
            return
        # The app notes it, and must not answer a second time.
        self.cycle.disconnected = True
        if self.cycle.response_started:
            self.transport.close()
        else:
            super().send_400_response(msg)

    def eof_received(self) -> bool:  # type: ignore[override]
        """True keeps the connection open: a client that has sent all of its request may still await the answer."""
        self._has_hung_up = True
        return self._awaits_answer

    def connection_lost(self, exc: Exception | None) -> None:
        if self._silence:
            self._silence.cancel()
        if self._is_within_head:
            self._intake.note_refusal(RefusedError(*CUT_OFF), may_hold_spans=True)
        super().connection_lost(exc)

    def _refuse(self, status: HTTPStatus, why: str) -> None:
        self._is_refused = True
        self._intake.note_refusal(RefusedError(status, why), may_hold_spans=True)
        answer = f"HTTP/1.1 {status.value} {status.phrase}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
        self.transport.write(answer.encode())
        self.transport.close()
