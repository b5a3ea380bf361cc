"""Transcripts that were packed with gzip or Zstandard."""

import os
from collections.abc import Iterator

from supervise.base import limits
from supervise.readers.stores.base import Store
from supervise.readers.stores.packing import unpacked_chunks, unpacked_start

PACKED_ENDINGS = (".gz", ".zst")
TRANSCRIPT_ENDINGS = (".jsonl", ".jsonl.gz", ".jsonl.zst")

# With larger chunks, the allocator hands memory back after each small file and must ask for it again.
CHUNK_BYTES = 64 * 1024


def plain_name(path: str) -> str:
    """`a.jsonl.zst` as `a.jsonl`."""
    return path.rpartition(".")[0] if path.endswith(PACKED_ENDINGS) else path


def chunks(store: Store, path: str) -> Iterator[bytes]:
    """A file's content, unpacked. A cut or corrupt stream gives what it can, and then raises OSError."""
    with store.local_copy(path) as local, open(local, "rb") as file:
        if path.endswith(PACKED_ENDINGS):
            yield from unpacked_chunks(file, limits.UNPACKED_BYTES)
        else:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk


def start_of(store: Store, path: str, size: int) -> bytes:
    return unpacked_start(store, path, size) if path.endswith(PACKED_ENDINGS) else store.read(path, size)


def fullest_first(store: Store, copies: list[str]) -> list[str]:
    def size(path: str) -> int:
        try:
            is_plain = store.on_disk and not path.endswith(PACKED_ENDINGS)
            return os.path.getsize(path) if is_plain else sum(map(len, chunks(store, path)))
        except OSError:
            return 0

    return sorted(copies, key=size, reverse=True) if len(copies) > 1 else copies
