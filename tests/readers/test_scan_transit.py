"""What other processes scanned gives the same run as what one did."""

import json

import pytest
from make_rollouts import make_rollouts

from supervise.base import limits
from supervise.readers.find.recognition import find_run
from supervise.readers.plugins import source_named
from supervise.readers.source import ReadOptions

from kit import FIXTURES, report, tokens
from make_session import make_session


@pytest.fixture(autouse=True)
def small_sessions_get_a_pool(monkeypatch):
    monkeypatch.setattr("supervise.readers.kit.parallel._WORTH_A_POOL", 0)


def read(path, jobs):
    options = ReadOptions(jobs=jobs)
    store, run = find_run(str(path), options)
    return source_named(run.source).read(store, run, options)


@pytest.mark.parametrize("count", [7, limits.TOKENS])
def test_odd_steps_arrive_unchanged(tmp_path, count):
    usage = {"input_tokens": count, "cache_read_input_tokens": count, "output_tokens": 1}
    edit = {"type": "tool_use", "id": "t", "name": "Edit", "input": {"file_path": "a\ud800.py"}}
    reply = {"id": "m", "usage": usage, "content": [edit]}
    lines = [
        {"type": "assistant", "sessionId": "one", "timestamp": 1_780_000_000, "message": reply},
        {"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "t"}]}},
        {"type": "system", "subtype": "compact_boundary", "timestamp": "2026-07-01T00:00:00Z"},
    ]
    (path := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, lines)))
    bundle = read(path, jobs=2)
    assert {"metered", "tool", "compacted"} <= {
        json.loads(row)["kind"] for row in bundle.journal.encoded().splitlines()
    }
    assert bundle == read(path, jobs=1)


@pytest.mark.parametrize("sample", ["v1-0.128.0", "v2-0.177.3"])
def test_codex_forks_are_told_from_their_origins(sample):
    root = min((FIXTURES / "codex" / sample).rglob("rollout-*.jsonl"))
    assert read(root, jobs=2) == read(root, jobs=1)


@pytest.mark.parametrize("make", [make_session, make_rollouts])
def test_processes_give_the_totals_of_a_large_session(tmp_path, make):
    truth = make(tmp_path, workers=6, calls=30)
    found = report(truth["transcript"])
    assert tokens(found) == (truth["tokensIn"], truth["tokensOut"])
    assert sum(tool["errors"] for tool in found["diagnosis"]["tools"]) == truth["toolErrors"] > 0
