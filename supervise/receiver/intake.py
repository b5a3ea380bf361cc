"""Keeps the requests that were accepted, and the account of all that came."""

import threading
from collections.abc import Callable
from http import HTTPStatus

from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from supervise.base.errors import SuperviseError
from supervise.receiver.bodies import RefusedError, spans_of
from supervise.storage.trace_file import TraceFile


class Intake:
    """Any thread may call it."""

    def __init__(self, file: TraceFile, warn: Callable[[str], None]) -> None:
        self._file, self._warn = file, warn
        self._lock = threading.Lock()
        self._warned: set[HTTPStatus] = set()
        self.spans = 0
        self.trace_ids: set[str] = set()
        self.refused = 0
        # The hashes of requests that could not be written. An exporter's retry may yet make one good.
        self.unwritten: set[int] = set()

    def keep(self, traces: TracesData) -> None:
        if not (spans := spans_of(traces)):
            return
        body = traces.SerializeToString()
        with self._lock:
            try:
                self._file.append(body)
            except SuperviseError as error:
                self.unwritten.add(hash(body))
                raise RefusedError(HTTPStatus.SERVICE_UNAVAILABLE, str(error)) from None
            if self.unwritten:
                self.unwritten.discard(hash(body))
            self.spans += len(spans)
            self.trace_ids.update(span.trace_id.hex() for span in spans)

    def note_refusal(self, refusal: RefusedError, *, may_hold_spans: bool) -> None:
        """Warns once for each status, as exporters repeat themselves."""
        with self._lock:
            self.refused += may_hold_spans and refusal.status is not HTTPStatus.SERVICE_UNAVAILABLE
            if refusal.status not in self._warned:
                self._warned.add(refusal.status)
                self._warn(f"Refused a request ({refusal.status.value}): {str(refusal).rstrip('.')}.")

    def close(self, unfinished: int) -> None:
        """Waits for a write that is under way, and allows no other."""
        with self._lock:
            self._file.close()
            self.refused += unfinished
