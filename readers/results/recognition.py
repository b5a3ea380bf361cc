"""Knows a table of results by its start. It must not import polars, after which no process can be forked."""

import re

from supervise.readers.kit.compression import start_of
from supervise.readers.kit.sniffing import FIRST_LOOK
from supervise.readers.results.columns import DELIMITERS, is_header
from supervise.readers.stores.base import Store

PARQUET_START = b"PAR1"


def opens_as_table(store: Store, path: str) -> bool:
    """Whether a file is Parquet, or has a header before any JSON. If not, it may still be a table."""
    if store.stamp(path) is None:
        return False
    start = start_of(store, path, FIRST_LOOK)
    lines = re.split(rb"[{\0]", start, maxsplit=1)[0].decode(errors="replace").splitlines()
    rows = (line.split(delimiter) for line in lines for delimiter in DELIMITERS if delimiter in line)
    return start.startswith(PARQUET_START) or any(map(is_header, rows))
