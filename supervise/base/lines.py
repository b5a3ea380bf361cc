"""JSON and JSON Lines, as programs and people really save them.

- Bytes become UTF-8 where they enter: `as_utf8` for a file, `Utf8Stream` for chunks. All else here takes UTF-8.
- Line ends, blank lines, lone surrogates and stray bytes inside strings change nothing.
- A field of the wrong type is unknown; the rest of its line still counts.
- A line that is no JSON object is skipped and remembered: torn if it is the last, else damaged.
"""

import codecs
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from types import NoneType, UnionType
from typing import Any, Generic, TypeVar, Union, get_args, get_origin

import msgspec
from msgspec import Struct

from supervise.base import limits
from supervise.base.findings import Note
from supervise.base.measured import Measured, Unavailable, broken
from supervise.base.text import listed

T = TypeVar("T")

_UNREADABLE = (ValueError, RecursionError)
_BLANK = b" \t\r\n\x00\x1a"
_DROPPED: Any = object()


def wide_encoding(start: bytes) -> str | None:
    """Unmarked UTF-32 is left out: zero bytes at the start are a hole that a crash or a log rotation left."""
    return name if (name := json.detect_encoding(start)).startswith("utf-16") or name == "utf-32" else None


def as_utf8(data: bytes) -> bytes:
    """Without a BOM."""
    # Nearly every file starts with two plain characters, which rule out a mark and a wide encoding.
    if (start := data[:2]).isascii() and 0 not in start:
        return data
    if encoding := wide_encoding(data):
        data = data.decode(encoding, "replace").encode()
    return data.removeprefix(codecs.BOM_UTF8)


class Utf8Stream:
    """Chunks of any size in, UTF-8 out. Bytes that are UTF-8 already keep their places."""

    def __init__(self) -> None:
        # Held back until there is enough to tell the encoding by.
        self._start: bytes | None = b""
        self._decoder: codecs.IncrementalDecoder | None = None

    def feed(self, data: bytes, *, is_last: bool = False) -> bytes:
        if self._start is not None:
            data = self._start = self._start + data
            if len(data) < 4 and not is_last:
                return b""
            self._start = None
            if encoding := wide_encoding(data):
                self._decoder = codecs.getincrementaldecoder(encoding)("replace")
        return self._decoder.decode(data, is_last).encode() if self._decoder else data


def as_text(data: bytes) -> str:
    """Text typed by a person. Encodings are tried in a fixed order, since detectors misread short UTF-8."""
    from bs4 import UnicodeDammit

    # It would log a warning for an empty file.
    return str(UnicodeDammit(data, ["utf-8", "cp1252", "latin-1"]).unicode_markup) if data else ""


@cache
def decoder(shape: type[T]) -> "msgspec.json.Decoder[T]":
    return msgspec.json.Decoder(shape)


def decode(data: bytes | msgspec.Raw, shape: type[T]) -> T:
    """One JSON value. Raises ValueError or RecursionError if it is not JSON, or not of this shape at all."""
    try:
        return decoder(shape).decode(data)  # type: ignore[arg-type,no-any-return]
    except _UNREADABLE:
        text = bytes(data).strip(_BLANK).decode(errors="replace").removeprefix("\ufeff")
    value = json.loads(text, strict=False)
    if "\\ud" in text or "\\uD" in text:
        paired = json.dumps(value, ensure_ascii=False).encode("utf-16", "surrogatepass")
        value = json.loads(paired.decode("utf-16", "replace"))
    kept: T = _salvage(value, shape)
    if kept is _DROPPED:
        raise ValueError("not a JSON object")
    return kept


def decode_or(data: bytes | msgspec.Raw, shape: type[T], fallback: T) -> T:
    try:
        return decode(data, shape)
    except _UNREADABLE:
        return fallback


def _salvage(value: Any, shape: Any) -> Any:
    """As much of a value as fits its shape."""
    if shape is msgspec.Raw:
        return msgspec.Raw(json.dumps(value).encode())
    options = get_args(shape) if get_origin(shape) in (Union, UnionType) else (shape,)
    for option in options:
        if isinstance(value, dict) and isinstance(option, type) and issubclass(option, Struct):
            return _salvage_fields(value, option)
        if isinstance(value, list) and get_origin(option) is list:
            return [item for item in (_salvage(item, get_args(option)[0]) for item in value) if item is not _DROPPED]
    spellings = [value]
    if isinstance(value, float) and value.is_integer():
        spellings.append(int(value))
    elif type(value) is int and str in options:
        spellings.append(str(value))
    for spelling in spellings:
        try:
            return msgspec.convert(spelling, shape)
        except (msgspec.ValidationError, OverflowError, SystemError):
            continue
    return None if NoneType in options else _DROPPED


def _salvage_fields(value: dict[str, Any], shape: type[Struct]) -> Struct:
    """A shape in which a garbled field would change the meaning of others has a `mark_garbled` method."""
    kept = {name: _salvage(value[key], inner) for name, key, inner in _fields(shape) if key in value}
    row = shape(**{name: item for name, item in kept.items() if item is not _DROPPED})
    if hasattr(row, "mark_garbled"):
        stated = (name for name, key, _ in _fields(shape) if value.get(key) is not None)
        row.mark_garbled({name for name in stated if kept[name] is None or kept[name] is _DROPPED})
    return row


@cache
def _fields(shape: type[Struct]) -> list[tuple[str, str, Any]]:
    return [(field.name, field.encode_name, field.type) for field in msgspec.structs.fields(shape)]


def read_document(artifact: Measured[bytes], name: str, shape: type[T]) -> Measured[T]:
    """A file that holds one JSON object."""
    if isinstance(artifact, Unavailable):
        return artifact
    try:
        return decode(artifact, shape)
    except json.JSONDecodeError as error:
        return broken(f"{name} is not JSON at line {error.lineno}" if artifact.strip() else f"{name} is empty")
    except RecursionError:
        return broken(f"{name} is nested too deeply")
    except ValueError:
        return broken(f"{name} is not a JSON object")


class Damage(Struct):
    """The lines of one file that could not be read."""

    name: str
    skipped: list[int] = []
    torn: int | None = None
    too_long: bool = False
    too_many: bool = False
    # Then the numbers are those of its records.
    is_binary: bool = False

    @property
    def _unit(self) -> str:
        return "record" if self.is_binary else "line"

    @property
    def reason(self) -> str | None:
        """Why sums that rest on the file are floors."""
        if not self.skipped:
            return None
        if self.too_many:
            return f"{self.name} is over the limit of {limits.LINES:,} lines"
        fault = f"not JSON, or over the {limits.in_words(limits.LINE_BYTES)} limit," if self.too_long else "not JSON"
        fault = "damaged" if self.is_binary else fault
        return f"{self.name} is {fault} at {self._unit}{'s' * (len(self.skipped) > 1)} {listed(self.skipped)}"

    @property
    def cut_off(self) -> str:
        """Why they are floors when the last line is torn although its writer had finished."""
        return f"{self.name} is cut off at {self._unit} {self.torn}"

    def notes(self) -> list[Note]:
        notes = []
        if reason := self.reason:
            notes.append(Note("damaged-lines", reason, where=f"{self.name}:{self.skipped[0]}"))
        if self.torn:
            message = f"The last {self._unit} of {self.name} is cut off"
            notes.append(Note("torn-line", message, where=f"{self.name}:{self.torn}"))
        return notes


def decode_each(lines: Iterable[bytes], shape: type[T], damage: Damage, first: int = 1) -> Iterator[tuple[int, T]]:
    """Each readable line with its number. `damage` is whole once the iterator ends."""
    fast = decoder(shape).decode  # type: ignore[arg-type]
    for number, line in enumerate(lines, first):
        try:
            if len(line) > limits.LINE_BYTES:
                raise OverflowError
            try:
                row = fast(line)
            except _UNREADABLE:
                if not line.strip(_BLANK):
                    continue
                if b"{" not in line:
                    raise
                row = decode(line, shape)
        except (*_UNREADABLE, OverflowError) as error:
            damage.skipped += [damage.torn] if damage.torn else []
            damage.torn = number
            if isinstance(error, OverflowError):
                damage.skipped.append(number)
                damage.torn, damage.too_long = None, True
            continue
        if damage.torn:
            damage.skipped.append(damage.torn)
            damage.torn = None
        yield number, row


def decode_all(lines: list[bytes], shape: type[T], damage: Damage, first: int) -> list[T]:
    """The readable lines. Healthy ones, as nearly all are, take no step in Python."""
    if not damage.torn and max(map(len, lines), default=0) <= limits.LINE_BYTES:
        with suppress(*_UNREADABLE):
            return list(map(decoder(shape).decode, lines))  # type: ignore[arg-type]
    return [row for _, row in decode_each(lines, shape, damage, first)]


class Lines(Struct, Generic[T]):
    rows: list[T]
    numbers: Sequence[int]
    damage: Damage | None = None

    @property
    def why_partial(self) -> str | None:
        return self.damage.reason if self.damage else None

    @property
    def cut_off(self) -> str | None:
        return self.damage.cut_off if self.damage and self.damage.torn else None

    def losses(self, *, has_ended: bool) -> list[str]:
        """Why rows are missing. A torn last line is no loss while its writer may still finish it."""
        return [reason for reason in (self.why_partial, self.cut_off if has_ended else None) if reason]

    def notes(self) -> list[Note]:
        return self.damage.notes() if self.damage else []


def read_lines(data: bytes, name: str, shape: type[T]) -> Lines[T]:
    """A whole JSON Lines file."""
    count = data.count(b"\n") + (not data.endswith(b"\n"))
    if count > limits.LINES:
        return Lines([], [], Damage(name, [1], too_many=True))
    try:
        rows: list[T] = decoder(shape).decode_lines(data)  # type: ignore[arg-type]
        # `decode_lines` takes any white space between values, so only a row per line proves the file clean.
        if len(data) <= limits.LINE_BYTES and len(rows) == count:
            return Lines(rows, range(1, len(rows) + 1))
    except _UNREADABLE:
        pass
    damage = Damage(name)
    numbered = list(decode_each(data.splitlines(), shape, damage))
    return Lines([row for _, row in numbered], [number for number, _ in numbered], damage)
