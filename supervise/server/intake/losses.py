"""Works out which traces may lack spans, and makes the spans that say so."""

import os
import time
from collections.abc import Iterable

from opentelemetry.proto.trace.v1.trace_pb2 import Span, TracesData

from supervise.record.collected import LOSS_SPAN, REASON_KEY, UNLESS_HAS_KEY, VERSION, VERSION_KEY

_MOVED = "the trace began in a file that was moved or emptied under `collect`"
# How far a sender's clock may be from ours and still pass for the same.
_SLACK_NS = 50 * 10**6


class Losses:
    def __init__(self) -> None:
        # For each trace, the last span that was stored, and the number of the file that it went to.
        self._last: dict[bytes, tuple[bytes, int]] = {}
        self._marked: set[bytes] = set()
        self._reason, self._lost_at = "", 0

    def of_refusal(self, reason: str) -> bytes:
        """The request may have held spans of any trace so far, or of one that never shows."""
        self._reason, self._lost_at = reason, time.time_ns()
        traces = [*(trace for trace in self._last if trace not in self._marked), os.urandom(16)]
        return _request(_loss(trace, reason) for trace in traces)

    def note_refusal_stored(self) -> None:
        self._marked.update(self._last)

    def before(self, spans: list[Span], file: int) -> bytes:
        """What must go into file number `file` with these spans."""
        losses = [_loss(trace, self._reason) for trace in self._begun_before_a_refusal(spans)]
        for trace in dict.fromkeys(span.trace_id for span in spans):
            if (last := self._last.get(trace)) and last[1] != file:
                losses.append(_loss(trace, _MOVED, unless_has=last[0]))
        return _request(losses) if losses else b""

    def note_stored(self, spans: list[Span], file: int) -> None:
        self._marked.update(self._begun_before_a_refusal(spans))
        self._last.update((span.trace_id, (span.span_id, file)) for span in spans)

    def _begun_before_a_refusal(self, spans: list[Span]) -> set[bytes]:
        if not self._lost_at:
            return set()
        # A start that lies in the future is by another clock, and tells nothing.
        afterwards = range(self._lost_at + _SLACK_NS, time.time_ns() + _SLACK_NS)
        return {span.trace_id for span in spans if span.start_time_unix_nano not in afterwards} - self._marked


def _loss(trace: bytes, reason: str, unless_has: bytes = b"") -> Span:
    now = time.time_ns()
    span = Span(trace_id=trace, span_id=os.urandom(8), name=LOSS_SPAN, start_time_unix_nano=now, end_time_unix_nano=now)
    span.attributes.add(key=REASON_KEY).value.string_value = reason
    if unless_has:
        span.attributes.add(key=UNLESS_HAS_KEY).value.string_value = unless_has.hex()
    return span


def _request(spans: Iterable[Span]) -> bytes:
    traces = TracesData()
    group = traces.resource_spans.add()
    group.resource.attributes.add(key=VERSION_KEY).value.int_value = VERSION
    group.scope_spans.add().spans.extend(spans)
    return bytes(traces.SerializeToString())
