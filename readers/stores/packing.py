"""Compressed streams, which are known by their first bytes."""

import errno
import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, cast

from supervise.base import limits
from supervise.base.errors import cause
from supervise.readers.stores.base import Store

_GZIP, _XZ = b"\x1f\x8b", b"\xfd7zXZ\0"
_BZIP2 = tuple(b"BZh%d1AY&SY" % level for level in range(1, 10))
# Parallel packers begin with a frame that is to be skipped.
_ZSTD = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")
PACKED_STARTS = (_GZIP, _XZ, *_BZIP2, *_ZSTD)
START_BYTES = 10
_ZSTD_HEADER_BYTES = 18

_CHUNK_BYTES = 64 * 1024
# A block gives nothing until it is whole, and bzip2's can be nearly this large.
_LOOK_AHEAD = limits.MIB


@contextmanager
def unpacking(file: IO[bytes]) -> Iterator[io.BufferedIOBase]:
    """A file's content, whether it is packed or not. A cut or corrupt stream raises OSError."""
    start = file.read(START_BYTES)
    file.seek(0)
    reader, corrupt = _reader(file, start)
    try:
        with reader:
            yield reader
    except (EOFError, corrupt) as error:
        raise OSError(errno.EILSEQ, cause(error)) from None


def _reader(file: IO[bytes], start: bytes) -> tuple[io.BufferedIOBase, type[Exception]]:
    if start.startswith(_GZIP):
        import gzip
        import zlib

        return gzip.GzipFile(fileobj=file), zlib.error
    if start.startswith(_XZ):
        import lzma

        return lzma.LZMAFile(file), lzma.LZMAError
    if start.startswith(_BZIP2):
        import bz2

        return bz2.BZ2File(file), EOFError
    if start.startswith(_ZSTD):
        from supervise.readers.stores.zstandard import zstd

        return zstd.ZstdFile(file), zstd.ZstdError
    return cast(io.BufferedIOBase, file), EOFError


def unpacked_chunks(file: IO[bytes], limit: int) -> Iterator[bytes]:
    with unpacking(file) as reader:
        while chunk := reader.read1(_CHUNK_BYTES):
            if reader.tell() > limit:
                raise OSError(errno.EFBIG, f"it unpacks to more than the limit of {limits.in_words(limit)}")
            yield chunk


def unpacked_size(path: str) -> int | None:
    """As the start of a Zstandard file states it."""
    from supervise.readers.stores.zstandard import zstd

    with open(path, "rb") as file, suppress(zstd.ZstdError):
        return zstd.get_frame_info(file.read(_ZSTD_HEADER_BYTES)).decompressed_size
    return None


def unpacked_start(store: Store, path: str, size: int) -> bytes:
    """The first bytes of a file's content, or as many as can be unpacked."""
    packed, data = io.BytesIO(store.read(path, size + _LOOK_AHEAD)), bytearray()
    with suppress(OSError):
        for chunk in unpacked_chunks(packed, limits.UNPACKED_BYTES):
            data += chunk
            if len(data) >= size:
                break
    return bytes(data[:size])
