"""Where a log's parts lie in its file, and how one part is read without the others."""

import errno
import io
import re
import struct
import zipfile
import zlib
from typing import IO, NamedTuple

import msgspec

from supervise.base import limits
from supervise.base.lines import decoder
from supervise.readers.stores.packing import unpacking

_ZSTD = 93
_LOCAL_HEADER = struct.Struct("<26xHH")
# All up to the next constant that JSON lacks, outside strings.
_UP_TO_CONSTANT = re.compile(rb'(?:[^"NI-]++|"(?:[^"\\]++|\\.)*+"|-(?!I))*+(NaN|-?Infinity)', re.DOTALL)
# The group is a surrogate without its partner.
_HALF_CHARACTER = re.compile(rb"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F]\w\w))")


class Part(NamedTuple):
    offset: int
    size: int
    # These are for a member of a zip.
    method: int | None = None
    packed_size: int = 0
    checksum: int = 0


class _Samples(msgspec.Struct):
    samples: list[msgspec.Raw] | None = None


def damaged(why: str) -> OSError:
    return OSError(errno.EILSEQ, why)


def _refuse_over(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise OSError(errno.EFBIG, f"{what} more than the limit of {limits.in_words(limit)}")


def zip_members(file: IO[bytes]) -> dict[str, Part]:
    """Of two members with one name, the last counts."""
    try:
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise damaged("the log is cut short, damaged or being written") from None
    if len(members) > limits.ARCHIVE_MEMBERS:
        raise OSError(errno.EFBIG, f"it has more than the limit of {limits.ARCHIVE_MEMBERS:,} members")
    _refuse_over(sum(member.file_size for member in members), limits.UNPACKED_BYTES, "it unpacks to")
    return {m.filename: Part(m.header_offset, m.file_size, m.compress_type, m.compress_size, m.CRC) for m in members}


def json_parts(file: IO[bytes]) -> tuple[bytes, list[tuple[Part, msgspec.Raw]]]:
    """A `.json` log without its samples, and each sample with its place."""
    size = file.seek(0, io.SEEK_END)
    _refuse_over(size, limits.UNPACKED_BYTES, "it holds")
    data = bytearray(size)
    file.seek(0)
    file.readinto(data)  # type: ignore[attr-defined]
    _make_strict(data)
    try:
        samples = decoder(_Samples).decode(data).samples or []
    except (ValueError, RecursionError):
        raise damaged("the log is cut short, damaged or being written") from None
    parts, end = [], 0
    for sample in samples:
        start = data.index(memoryview(sample), end)
        parts.append((Part(start, len(sample)), sample))
        end = start + len(sample)
    return bytes(data[: parts[0][0].offset] + data[end:] if parts else data), parts


def _make_strict(data: bytearray) -> None:
    """Blanks what msgspec refuses, such as the bare NaN that means "not scored". No byte changes its place."""
    if data.startswith(b"\xef\xbb\xbf"):
        data[:3] = b"   "
    for at in [escape.start() for escape in _HALF_CHARACTER.finditer(data) if escape[1]]:
        data[at : at + 6] = rb"\ufffd"
    if b"NaN" not in data and b"Infinity" not in data:
        return
    end = 0
    while found := _UP_TO_CONSTANT.match(data, end):
        start, end = found.span(1)
        data[start:end] = b'""'.ljust(end - start)


def read_part(file: IO[bytes], part: Part) -> bytes:
    _refuse_over(max(part.size, part.packed_size), limits.ARTIFACT_BYTES, "a part of the log unpacks to")
    if part.method is None:
        file.seek(part.offset)
        return file.read(part.size)
    try:
        file.seek(part.offset)
        file.seek(sum(_LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))), io.SEEK_CUR)
        data = _unpacked(file.read(part.packed_size), part)
    except (struct.error, zlib.error, ValueError, OverflowError):
        raise damaged("a part of the log is damaged") from None
    if len(data) != part.size or zlib.crc32(data) != part.checksum:
        raise damaged("a part of the log is damaged")
    return data


def _unpacked(packed: bytes, part: Part) -> bytes:
    """Never much more than the stated size. `zipfile` would stop after the first of a large member's zstd frames."""
    if part.method == _ZSTD:
        with unpacking(io.BytesIO(packed)) as reader:
            return reader.read(part.size + 1)
    if part.method == zipfile.ZIP_DEFLATED:
        return zlib.decompressobj(-zlib.MAX_WBITS).decompress(packed, part.size + 1)
    if part.method == zipfile.ZIP_STORED:
        return packed
    raise damaged(f"the log is packed in a way that this version does not know (zip method {part.method})")
