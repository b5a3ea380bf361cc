"""A scanner gives the same answer however its bytes arrive."""

import json
import random

import pytest

from supervise.base import limits
from supervise.readers.kit.scribe import Scribe
from supervise.readers.sources.claude_code.family import agent_of, header
from supervise.readers.sources.claude_code.scanner import ClaudeScanner
from supervise.readers.sources.codex.header import read_meta
from supervise.readers.sources.codex.scanner import CodexScanner
from supervise.readers.stores.disk import DISK

from kit import FIXTURES

TRANSCRIPTS = [
    path for path in sorted(FIXTURES.rglob("*.jsonl")) if read_meta(DISK, str(path)) or header(DISK, str(path))
]


def scanner_for(path):
    meta = read_meta(DISK, str(path))
    return (
        CodexScanner("file", meta, None, Scribe())
        if meta
        else ClaudeScanner("file", Scribe(), is_root=not agent_of(str(path)))
    )


def read_whole(scanner, data, folder):
    (folder / "file").write_bytes(data)
    return scanner.read(DISK, str(folder / "file"))


def reply(key, text="naïve 🙂"):
    message = {"id": key, "content": text, "usage": {"input_tokens": 1, "output_tokens": 2}}
    return json.dumps({"type": "assistant", "message": message}, ensure_ascii=False)


def call_ids(found):
    return [call.id for call in found.logs[""].agent.calls]


def test_both_formats_have_samples():
    assert {type(scanner_for(path)) for path in TRANSCRIPTS} == {ClaudeScanner, CodexScanner}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_any_chunking_with_snapshots_equals_one_whole_read(encoding, tmp_path):
    rng = random.Random(1)
    for path in TRANSCRIPTS:
        lines = path.read_text("utf-8").split("\n")
        lines.insert(rng.randrange(1, len(lines)), '{"cut": ')
        data, scanner, start = "\n".join(lines).encode(encoding), scanner_for(path), 0
        for end in [1, 3, *sorted(rng.sample(range(3, len(data)), 4)), len(data)]:
            scanner.feed(data[start:end])
            assert scanner.snapshot() == read_whole(scanner_for(path), data[:end], tmp_path), (path.name, end)
            start = end


def test_a_last_line_counts_once_it_is_whole():
    scanner, data = ClaudeScanner("file", Scribe(), is_root=True), f"{reply('a')}\n{reply('b')}".encode()
    scanner.feed(data[:-1])
    cut = scanner.snapshot()
    scanner.feed(data[-1:])
    whole = scanner.snapshot()
    assert (call_ids(cut), cut.faults.damage.torn) == (["a"], 2)
    assert (call_ids(whole), whole.faults.damage.notes()) == (["a", "b"], [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_bytes_may_come_one_by_one_and_a_long_line_is_skipped(encoding, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 200)
    scanner = ClaudeScanner("file", Scribe(), is_root=True)
    for byte in "\n".join([reply("a"), reply("long", "x" * 500), "", "{", reply("b"), ""]).encode(encoding):
        scanner.feed(bytes([byte]))
    found = scanner.snapshot()
    assert (call_ids(found), found.faults.damage.skipped, found.faults.damage.too_long) == (["a", "b"], [2, 4], True)
