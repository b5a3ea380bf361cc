"""Transcripts that were packed with gzip or Zstandard."""

import os
from collections.abc import Iterator

from supervise.base import limits
from supervise.base.lines import as_utf8
from supervise.readers.stores.base import Store
from supervise.readers.stores.packing import unpacked_chunks, unpacked_start

PACKED_ENDINGS = (".gz", ".zst")
TRANSCRIPT_ENDINGS = (".jsonl", ".jsonl.gz", ".jsonl.zst")

# With larger chunks, the allocator hands memory back after each small file and must ask for it again.
CHUNK_BYTES = 64 * 1024
# A file that has gone on this long is scanned faster in chunks of twice that size, but of no more.
_LONG_FILE_BYTES = 512 * 1024


def plain_name(path: str) -> str:
    """`a.jsonl.zst` as `a.jsonl`."""
    return path.rpartition(".")[0] if path.endswith(PACKED_ENDINGS) else path


def chunks(store: Store, path: str) -> Iterator[bytes]:
    """A file's content, unpacked. A cut or corrupt stream gives what it can, and then raises OSError."""
    is_packed = path.endswith(PACKED_ENDINGS)
    with store.local_copy(path) as local, open(local, "rb", buffering=-1 if is_packed else 0) as file:
        if is_packed:
            yield from unpacked_chunks(file, limits.UNPACKED_BYTES)
        else:
            done = 0
            while chunk := file.read(CHUNK_BYTES if done < _LONG_FILE_BYTES else 2 * CHUNK_BYTES):
                done += len(chunk)
                yield chunk


def start_of(store: Store, path: str, size: int) -> bytes:
    return look_at(store, path, size)[0]


def look_at(store: Store, path: str, size: int) -> tuple[bytes, bool]:
    """A file's first bytes, unpacked and in UTF-8, and whether they are all of it."""
    start = unpacked_start(store, path, size) if path.endswith(PACKED_ENDINGS) else store.read(path, size)
    return as_utf8(start), len(start) < size


def fullest_first(store: Store, copies: list[str]) -> list[str]:
    def size(path: str) -> int:
        try:
            is_plain = store.on_disk and not path.endswith(PACKED_ENDINGS)
            if not is_plain:
                return sum(map(len, chunks(store, path)))
            with store.local_copy(path) as local:
                return os.path.getsize(local)
        except OSError:
            return 0

    return sorted(copies, key=size, reverse=True) if len(copies) > 1 else copies
