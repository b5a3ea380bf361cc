"""Finds the messages in what was printed or saved: JSON Lines, an array on one line, or either of them indented."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Raw

from supervise.base import limits
from supervise.base.lines import Damage, decode
from supervise.readers.kit.printed import as_printed
from supervise.readers.kit.streaming import LineDecoder
from supervise.readers.sources.claude_stream.lines import StreamLine

_OPENS_ARRAY = re.compile(rb'\[\s*\{\s*"')
_OPENS_OBJECT = re.compile(r'\{\s*"')


class MessageDecoder(LineDecoder[StreamLine]):
    def __init__(self, damage: Damage) -> None:
        super().__init__(StreamLine, damage)
        # The lines so far of an indented message, and how far its braces are indented.
        self._open = bytearray()
        self._indent = 0

    def _records(self, lines: list[bytes], *, is_last: bool) -> list[bytes]:
        if not self._open and all(line.startswith(b'{"') and line.endswith(b"}\n") for line in lines):
            return lines
        # A line that ends no message gives a blank, so that the others keep their numbers.
        records = [record for line in lines for record in self._take(as_printed(line)) or [b""]]
        return records + self._close() if is_last else records

    def _take(self, line: bytes) -> list[bytes]:
        text = line.strip()
        indent = len(line) - len(line.lstrip())
        if self._open and indent > self._indent:
            self._open += text[: max(0, limits.LINE_BYTES + 1 - len(self._open))]
            return []
        if self._open and indent == self._indent and text.rstrip(b",]") == b"}":
            self._open += b"}"
            return self._close()
        if text in (b"{", b"[{"):
            unfinished, self._open, self._indent = self._close(), bytearray(b"{"), indent
            return unfinished
        if _OPENS_ARRAY.match(text):
            return self._close() + list(_elements(text))
        if text.startswith(b'{"') or line.startswith(b"{"):
            return [*self._close(), text.rstrip(b",]") if text.endswith((b"},", b"}]")) else line]
        # Standard error. Where it did not end its line, a message follows it.
        start = text.find(b'{"')
        return [text[start:]] if start > 0 and text.endswith(b"}") and b'"session_id"' in text else []

    def _close(self) -> list[bytes]:
        whole, self._open = bytes(self._open), bytearray()
        return [whole] if whole else []


def _elements(array: bytes) -> Iterator[bytes]:
    """Of an array that is cut or garbled: those before the fault, and then the rest as one."""
    with suppress(ValueError, RecursionError):
        yield from map(bytes, decode(array, list[Raw]))
        return
    text, end, decoder = array.decode(errors="replace"), 0, json.JSONDecoder(strict=False)
    while found := _OPENS_OBJECT.search(text, end):
        try:
            _, end = decoder.raw_decode(text, found.start())
        except (ValueError, RecursionError):
            end = len(text)
        yield text[found.start() : end].encode()
