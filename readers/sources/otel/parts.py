"""Where a large trace file can be cut into parts that start with a record, for several processes to read."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from supervise.base import limits
from supervise.readers.sources.otel.encodings import FIELD_1, FRAME_BYTES, Encoding, varint

PART_BYTES = 8 * limits.MIB
_HEADER_BYTES = 11


def part_ends(file: BinaryIO, encoding: Encoding) -> list[int]:
    """Of a file that is not packed. They are guesses: a wrong one shows as damage at the end of its part."""
    size = file.seek(0, os.SEEK_END)
    is_text = encoding in ("json", "console")
    return [*(_line_cuts(file, size) if is_text else _record_cuts(file, size, encoding == "framed")), size]


def _line_cuts(file: BinaryIO, size: int) -> Iterator[int]:
    for start in range(PART_BYTES, size, PART_BYTES):
        file.seek(start)
        if (at := file.read(PART_BYTES // 8).find(b"\n{")) >= 0:
            yield start + at + 1


def _record_cuts(file: BinaryIO, size: int, is_framed: bool) -> Iterator[int]:
    at = last = 0
    with suppress(IndexError):
        while at < size:
            if at - last >= PART_BYTES:
                yield (last := at)
            file.seek(at)
            header = file.read(_HEADER_BYTES)
            if not (is_framed or header[0] == FIELD_1):
                return
            at += FRAME_BYTES + int.from_bytes(header[:FRAME_BYTES]) if is_framed else sum(varint(header, 1))
