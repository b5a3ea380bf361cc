"""Packed transcripts read as the plain ones do."""

import gzip
import sys

import pytest

from supervise.base import limits
from supervise.base.lines import Damage
from supervise.readers.kit.compression import plain_name
from supervise.readers.kit.sniffing import first_rows
from supervise.readers.kit.streaming import stream_rows
from supervise.readers.stores.disk import DISK

zstd = pytest.importorskip("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
PACKERS = {".gz": gzip.compress, ".zst": zstd.compress}
ROWS = [{"n": n} for n in range(40_000)]
DATA = b"".join(b'{"n": %d}\n' % row["n"] for row in ROWS)
each_ending = pytest.mark.parametrize("ending", PACKERS)


def saved(tmp_path, ending, data):
    (path := tmp_path / f"a.jsonl{ending}").write_bytes(data)
    return str(path)


@each_ending
def test_every_frame_is_read(tmp_path, ending):
    path = saved(tmp_path, ending, PACKERS[ending](DATA[:1005]) + PACKERS[ending](DATA[1005:]))
    assert list(stream_rows(DISK, path, dict, Damage("a"))) == ROWS
    assert list(first_rows(DISK, path, dict)) == ROWS[:50]
    assert plain_name(path) == plain_name(str(tmp_path / "a.jsonl")) == str(tmp_path / "a.jsonl")


@each_ending
def test_a_cut_stream_gives_its_start_and_then_fails(tmp_path, ending):
    path, rows = saved(tmp_path, ending, PACKERS[ending](DATA)[:-200]), []
    with pytest.raises(OSError, match="ended before"):
        rows.extend(stream_rows(DISK, path, dict, Damage("a")))
    assert rows[:1000] == ROWS[:1000]


@each_ending
def test_the_unpacked_size_is_limited(tmp_path, ending, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100_000)
    with pytest.raises(OSError, match="limit"):
        list(stream_rows(DISK, saved(tmp_path, ending, PACKERS[ending](DATA)), dict, Damage("a")))
