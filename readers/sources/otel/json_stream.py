"""Finds the spans in text: OTLP JSON requests and the console exporter's objects, in any layout.

A request on a line of its own is decoded at once. Any other is walked span by span, so it can have any size, and one
that is damaged still gives the spans before the damage. Reading goes on at the next request or console span.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TypeVar

from supervise.base import limits
from supervise.base.lines import decode, decoder
from supervise.readers.sources.otel.encodings import REQUEST_START
from supervise.readers.sources.otel.json_spans import (
    SPAN_ID_BYTES,
    TRACE_ID_BYTES,
    ConsoleSpan,
    JsonSpan,
    Request,
    Resource,
    attributes_of,
    evaluations_of,
    hex_id,
    in_camel_case,
    span_of_json,
    spans_of_console,
    spans_of_request,
)
from supervise.readers.sources.otel.records import Attributes, SentSpan, Wanted
from supervise.readers.sources.otel.window import Progress, Unreadable, Window

T = TypeVar("T")

_LONGEST_LINE_AT_ONCE = 4 * limits.MIB
# A record's start is no longer than this.
_START_BYTES = 4096

_BLANK = re.compile(rb"\s*")
# With the brackets of a list of records, byte order marks, and what a crash or Ctrl-Z leaves.
_BETWEEN_RECORDS = re.compile(rb"[\s,\[\]\0\x1a\xef\xbb\xbf]*")
_REQUEST = re.compile(REQUEST_START)
_SNAKE_CASE_REQUEST = re.compile(rb'\{\s*"resource_(?:spans|logs)"')
_RECORD = re.compile(REQUEST_START + rb'|\{\s*"name"\s*:\s*"(?:[^"\\\n]|\\.)*"\s*,\s*"context"')
_IDS = re.compile(rb'"trace(?:Id|_id)"\s*:\s*"([^"]+)"\s*,\s*"span(?:Id|_id)"\s*:\s*"([^"]+)"')
_PART_OF_CONSOLE_SPAN = re.compile(rb'"(?:parent_id|context)": (?:"0x|\{\s*"trace_id")|\A\{\s*\n\s*"name"[^}]*\Z')
_scan_value = json.JSONDecoder().raw_decode


class JsonStream(Window):
    def __init__(self, chunks: Iterator[bytes], progress: Progress, is_wanted: Wanted, *, has_prints: bool) -> None:
        """With `has_prints`, text that is no part of a span is the program's own, and no damage."""
        super().__init__(chunks, progress.offset)
        self._is_wanted = is_wanted
        self._progress, self._has_prints = progress, has_prints
        self._line, self._counted = progress.number, 0
        self._text: str | None = None
        # How far the value that was last found unreadable made sense.
        self._sense_until = 0

    def spans(self) -> Iterator[SentSpan]:
        while self._skip(_BETWEEN_RECORDS):
            self.has(_START_BYTES)
            line, start = self._line_number(), self.offset
            is_request = bool(_REQUEST.match(self.data, self.at))
            try:
                yield from self._request() if is_request else self._other_object()
                self._progress.reached(self.offset, self._line_number())
            except (Unreadable, ValueError, RecursionError):
                self._pass_damage(line, start, is_loss=is_request or not self._has_prints)
        self._progress.last_number = self._line_number()

    def _request(self) -> Iterator[SentSpan]:
        if _SNAKE_CASE_REQUEST.match(self.data, self.at):
            yield from spans_of_request(decode(in_camel_case(self._value()), Request), self._is_wanted)
            return
        while (end := self.data.find(b"\n", self.at)) < 0 and self.left < _LONGEST_LINE_AT_ONCE and self.read_more():
            pass
        end = len(self.data) if end < 0 else end
        try:
            spans = list(
                spans_of_request(decoder(Request).decode(memoryview(self.data)[self.at : end]), self._is_wanted)
            )
        except (ValueError, RecursionError):
            yield from self._walked_request()
        else:
            # No line ends in it, so none need be counted.
            self.at = self._counted = end
            yield from spans

    def _walked_request(self) -> Iterator[SentSpan]:
        for key in self._keys():
            if key == "resourceSpans":
                for _ in self._items():
                    yield from self._resource_spans()
            elif key == "resource_spans":
                # One request in two spellings. Passing over it in silence would lose its spans.
                raise Unreadable
            elif (value := self._value()) and key == "resourceLogs":
                yield from evaluations_of(value, self._is_wanted)

    def _resource_spans(self) -> Iterator[SentSpan]:
        resource: Attributes = {}
        # Keys may come in any order, and spans must wait for their resource.
        waiting: list[SentSpan] | None = []
        for key in self._keys():
            if key == "scopeSpans":
                for span in (span for _ in self._items() for span in self._scope_spans(resource)):
                    if waiting is None:
                        yield span
                    else:
                        waiting.append(span)
            elif (value := self._value()) != b"null" and key == "resource":
                resource.update(attributes_of(decode(value, Resource).attributes, self._is_wanted))
                yield from waiting or ()
                waiting = None
        yield from waiting or ()

    def _scope_spans(self, resource: Attributes) -> Iterator[SentSpan]:
        for _ in self._objects_under("spans"):
            # It is passed only once it has proved to be a span: after a cut, it may be the next request.
            found, end = self._object(JsonSpan)
            span, self.at = span_of_json(found, resource, self._is_wanted), end
            yield span

    def _other_object(self) -> Iterator[SentSpan]:
        if self.data[self.at] != ord("{"):
            raise Unreadable
        span, end = self._object(ConsoleSpan)
        if span.context is None and self.data.find(b'"resourceSpans"', self.at, end) >= 0:
            yield from spans_of_request(decode(self.data[self.at : end], Request), self._is_wanted)
        yield from spans_of_console(span, self._is_wanted)
        self.at = end

    def _object(self, shape: type[T]) -> tuple[T, int]:
        """The next object, and where it ends."""
        end = self._end_of_value()
        return decode(self.data[self.at : end], shape), end

    def _objects_under(self, wanted: str) -> Iterator[None]:
        """Stops at each item of one list in an object, for the caller to read it."""
        for key in self._keys():
            if key == wanted:
                yield from self._items()
            else:
                self._value()

    def _keys(self) -> Iterator[str]:
        for _ in self._members(b"{", b"}"):
            key = decode(self._value(), str)
            self._expect(b":")
            yield key

    def _items(self) -> Iterator[None]:
        return iter(()) if self._take(b"null") else self._members(b"[", b"]")

    def _members(self, opening: bytes, closing: bytes) -> Iterator[None]:
        self._expect(opening)
        if not self._take(closing):
            yield
            while self._take(b","):
                yield
            self._expect(closing)

    def _expect(self, mark: bytes) -> None:
        if not self._take(mark):
            raise Unreadable

    def _take(self, mark: bytes) -> bool:
        is_there = self._skip(_BLANK) and self.has(len(mark)) and self.data.startswith(mark, self.at)
        self.at += len(mark) * is_there
        return is_there

    def _skip(self, run: re.Pattern[bytes]) -> bool:
        """Whether anything follows."""
        while True:
            self.at = match.end() if (match := run.match(self.data, self.at)) else self.at
            if self.left or not self.read_more():
                return self.left > 0

    def _value(self) -> bytes:
        end = self._end_of_value()
        start, self.at = self.at, end
        return self.data[start:end]

    def _end_of_value(self) -> int:
        self._skip(_BLANK)
        self.has(_START_BYTES)
        while True:
            # In Latin-1 a character is a byte, so places in the text are places in the data.
            self._text = self._text or self.data.decode("latin-1")
            try:
                return _scan_value(self._text, self.at)[1]
            except json.JSONDecodeError as error:
                self._sense_until = self.offset + error.pos - self.at
                # No token spans lines, so more bytes cannot mend a fault on a line that has ended.
                if self.data.find(b"\n", error.pos) >= 0 or self.left > limits.LINE_BYTES or not self.read_more():
                    raise Unreadable from None

    def _pass_damage(self, line: int, start: int, *, is_loss: bool) -> None:
        """Moves on to the next record, and notes what lay between."""
        ids: list[tuple[bytes, bytes]] = []
        sense_until, lines_after, skip = max(self._sense_until, self.offset), 0, int(self.offset == start)
        while True:
            match = _RECORD.search(self.data, self.at + skip)
            is_last = match or not self.has(self.left + 1)
            if not is_last and (match := _RECORD.search(self.data, self.at + skip)):
                is_last = True
            end = match.start() if match else len(self.data) - (0 if is_last else min(_START_BYTES, self.left))
            passed = self.data[self.at : end]
            ids += _IDS.findall(passed)
            is_loss = is_loss or bool(_PART_OF_CONSOLE_SPAN.search(passed))
            lines_after += passed[max(0, sense_until - self.offset) :].rstrip(b" \t\r\n\0\x1a").count(b"\n")
            self.at, skip = end, skip if end == self.at else 0
            if is_last:
                break
        if is_loss:
            self._progress.lost(line, may_be_torn=not lines_after)
            for trace, span in ids:
                with suppress(ValueError):
                    pair = hex_id(trace.decode(), TRACE_ID_BYTES), hex_id(span.decode(), SPAN_ID_BYTES)
                    self._progress.torn_spans.append(pair)

    def _line_number(self) -> int:
        self._line += self.data.count(b"\n", self._counted, self.at)
        self._counted = self.at
        return self._line

    def _drop(self, parts: list[bytes]) -> None:
        self._line_number()
        self._counted, self._text = 0, None
        super()._drop(parts)
