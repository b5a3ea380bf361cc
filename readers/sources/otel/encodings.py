"""Tells the encoding of a trace file from its first bytes."""

import re
from typing import Literal, TypeAlias

from supervise.base.lines import as_utf8

# `framed` is protobuf or JSON with a length before each request, as the Collector writes.
Encoding: TypeAlias = Literal["protobuf", "framed", "json", "console"]

FRAME_BYTES = 4
_LOOK_BACK = 256
ZSTD_START = b"\x28\xb5\x2f\xfd"
# Protobuf's tags for fields 1 and 2, where they have a length. At every level of OTLP, 2 is the list of the next.
FIELD_1, FIELD_2 = 0x0A, 0x12

REQUEST_START = rb'\{\s*"resource_?(?:[sS]pans|[mM]etrics|[lL]ogs)"\s*:'
_CONSOLE_SPAN = rb'"context"\s*:\s*\{\s*"(?:trace|span)_id"\s*:\s*"0x'
# A span's first two fields: a trace id and a span id.
SPAN_IDS = rb"(?s)\n\x10(.{16})\x12\x08(.{8})"


def encoding_of(start: bytes) -> Encoding | None:
    """Of unpacked content. Metrics and logs have an encoding too."""
    if signal_at(start, 0):
        return "protobuf"
    # An empty request is a length of zero.
    at = (len(start) - len(start.lstrip(b"\0"))) // FRAME_BYTES * FRAME_BYTES
    body = start[at + FRAME_BYTES : at + FRAME_BYTES + 64]
    is_length = start[at : at + 1] < b"\t"
    if is_length and (signal_at(start, at + FRAME_BYTES) or body.startswith(ZSTD_START)):
        return "framed"
    text = as_utf8(start)
    for request in re.finditer(REQUEST_START, text):
        # Inside another document, it is only quoted.
        before = text[max(0, request.start() - _LOOK_BACK) : request.start()].rpartition(b"\n")[2]
        if not before.strip(b" \t\r\0["):
            return "json"
    return "console" if re.search(_CONSOLE_SPAN, text) else None


def signal_at(data: bytes, at: int) -> Literal["spans", "other"] | None:
    """What the protobuf request that starts here holds; None if none does. It may be cut short."""
    try:
        if data[at] != FIELD_1:
            return None
        size, at = varint(data, at + 1)
        end, has_odd_resource = at + size, False
        # First the resource and its scopes, and then the scope and its records.
        for is_resource in (True, False):
            if data[at] == FIELD_1:
                size, at = varint(data, at + 1)
                is_attribute = size and data[at] == FIELD_1 and data[varint(data, at + 1)[1]] == FIELD_1
                has_odd_resource |= is_resource and size > 2 and not is_attribute
                at += size
            if data[at] != FIELD_2:
                return None
            size, at = varint(data, at + 1)
            if at + size > end:
                return None
    except IndexError:
        return None
    if re.compile(SPAN_IDS).match(data, at):
        return "spans"
    # With no ids to go by, only its resource tells telemetry from other protobuf.
    return None if has_odd_resource else "other"


def varint(data: bytes, at: int) -> tuple[int, int]:
    """A protobuf number, and where it ends. Raises IndexError if it does not."""
    number = 0
    for place, byte in enumerate(data[at : at + 10]):
        number |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return number, at + place + 1
    raise IndexError
