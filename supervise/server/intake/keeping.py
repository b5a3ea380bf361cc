"""Keeps the requests that were accepted, and the account of all that came."""

import threading
from collections.abc import Callable
from http import HTTPStatus

from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from supervise.base.errors import SuperviseError
from supervise.server.intake.bodies import RefusedError, spans_of
from supervise.server.intake.losses import Losses
from supervise.storage.trace_file import TraceFile


class Intake:
    """Any thread may call it."""

    def __init__(self, file: TraceFile, warn: Callable[[str], None]) -> None:
        self._file, self._warn = file, warn
        self._lock = threading.Lock()
        self._warned: set[HTTPStatus] = set()
        self._losses = Losses()
        self._first_file: int | None = None
        self.spans = 0
        self.trace_ids: set[str] = set()
        self.refused = 0
        # The hashes of requests that could not be written. An exporter's retry may yet make one good.
        self.unwritten: set[int] = set()
        # Why the file lacks spans, until it says so itself.
        self.unrecorded_loss: str | None = None
        # Once it is closed: whether some spans, or all, went to a file that is no longer at the path.
        self.was_moved = self.is_file_gone = False

    def keep(self, traces: TracesData) -> None:
        if not (spans := spans_of(traces)):
            return
        body = traces.SerializeToString()
        with self._lock:
            try:
                file = self._file.follow_path()
                # Requests joined end to end are one request.
                self._file.append(body + self._losses.before(spans, file))
            except SuperviseError as error:
                self.unwritten.add(hash(body))
                raise RefusedError(HTTPStatus.SERVICE_UNAVAILABLE, str(error)) from None
            if self.unwritten:
                self.unwritten.discard(hash(body))
            self._losses.note_stored(spans, file)
            self._first_file = self._first_file or file
            self.spans += len(spans)
            self.trace_ids.update(span.trace_id.hex() for span in spans)

    def keep_evaluations(self, logs: LogsData) -> None:
        if not logs.resource_logs:
            return
        with self._lock:
            try:
                self._file.follow_path()
                self._file.append(logs.SerializeToString())
            except SuperviseError as error:
                raise RefusedError(HTTPStatus.SERVICE_UNAVAILABLE, str(error)) from None

    def note_refusal(self, refusal: RefusedError, *, may_hold_spans: bool) -> None:
        """Warns once for each status, as exporters repeat themselves."""
        with self._lock:
            if may_hold_spans and refusal.status is not HTTPStatus.SERVICE_UNAVAILABLE:
                self.refused += 1
                self._record_loss(f"`collect` refused a request ({refusal.status.value}), which may have held spans")
            if refusal.status not in self._warned:
                self._warned.add(refusal.status)
                self._warn(f"Refused a request ({refusal.status.value}): {str(refusal).rstrip('.')}.")

    def close(self, unfinished: int) -> None:
        """Waits for a write that is under way, and allows no other."""
        with self._lock:
            self.refused += unfinished
            if unfinished or self.unwritten or self.unrecorded_loss:
                self._record_loss(self.unrecorded_loss or "`collect` could not store a request of spans")
            if self._first_file:
                self.is_file_gone = self._file.is_moved()
                self.was_moved = self.is_file_gone or self._first_file != self._file.number
            self._file.close()

    def _record_loss(self, reason: str) -> None:
        body = self._losses.of_refusal(reason)
        try:
            self._file.follow_path()
            self._file.append(body)
        except SuperviseError:
            self.unrecorded_loss = reason
        else:
            self.unrecorded_loss = None
            self._losses.note_refusal_stored()
