"""Codex sessions. The figures are those the model server sent, less the replies that were dropped."""

import itertools
import json
import shutil

import pytest

from supervise.readers.sources.codex.lines import has_failed

from kit import FIXTURES, Unknown, check, known, report, rollout, supervise, tokens
from runs import at, write


@pytest.mark.parametrize(
    "name, workers, depth, failed, expected",
    [("v2-0.177.3", 7, 2, 2, (98_700, 2681)), ("v1-0.128.0", 6, 1, 1, (93_500, 2535))],
)
def test_both_tool_sets(name, workers, depth, failed, expected):
    r = report(rollout(FIXTURES / "codex" / name))
    check(
        r["orchestration"],
        workersSpawned=workers,
        workersCancelled=1,
        delegationDepth=depth,
        maxConcurrency=3,
        steers=1,
        followUps=1,
    )
    assert r["decision"]["settledByStatus"]["down"] == failed and tokens(r) == expected
    assert "unavailable" in r["economics"]["workers"]["tokensOut"]


@pytest.fixture
def root_file(tmp_path):
    return rollout(shutil.copytree(FIXTURES / "codex/v2-0.177.3", tmp_path / "copy"))


def thread(key, totals, **meta):
    """A rollout from before per-call records, with these running totals of input."""
    rows = [("session_meta", {"id": key, "source": "cli", **meta}), ("turn_context", {"model": "gpt-5"})]
    for before, total in itertools.pairwise([0, *totals]):
        counts = {"total_token_usage": total, "last_token_usage": total - before}
        info = {name: {"input_tokens": count, "output_tokens": count // 10} for name, count in counts.items()}
        rows.append(("event_msg", {"type": "token_count", "info": info}))
    return [{"timestamp": at(n), "type": kind, "payload": payload} for n, (kind, payload) in enumerate(rows)]


def test_repeated_counters_count_once(tmp_path):
    write(tmp_path, {"rollout-a.jsonl": thread("a", [100, 100, 300, 300])})
    assert tokens(report(tmp_path / "rollout-a.jsonl")) == (300, 30)


def test_an_older_fork_drops_the_prefix_it_shares_with_its_parent(tmp_path):
    fork = thread("b", [100, 300, 1000], forked_from_id="a")
    write(tmp_path, {"rollout-a.jsonl": thread("a", [100, 300, 500]), "rollout-b.jsonl": fork})
    assert [tokens(report(tmp_path / f"rollout-{key}.jsonl"))[0] for key in "ab"] == [500, 700]
    (tmp_path / "rollout-a.jsonl").unlink()
    assert report(tmp_path / "rollout-b.jsonl")["economics"]["brain"]["tokensIn"] == Unknown(saying="parent is missing")


def test_a_newer_fork_counts_only_its_own_call(root_file):
    result = report(max(root_file.parent.iterdir()))
    assert result["orchestration"]["workersSpawned"] == 0 and 0 < tokens(result)[0] < 10_000


def test_an_archived_worker_is_found_and_a_missing_one_still_counts(root_file, tmp_path):
    whole, worker = report(root_file), sorted(root_file.parent.iterdir())[2]
    archived = worker.rename(write(tmp_path / "copy/archived_sessions", {}) / worker.name)
    assert tokens(report(root_file)) == tokens(whole)
    archived.unlink()
    result = report(root_file)
    assert result["orchestration"]["workersSpawned"] == Unknown(7) and any("missing" in gap for gap in result["gaps"])


def test_codex_dollars_are_marked_as_estimates(root_file):
    spend = report(root_file)["economics"]
    assert spend["totalUsd"] == Unknown() and spend["prices"]
    assert known(spend["estimatedUsd"]) == known(spend["allInUsd"]) > 0
    assert "all-in=≥~$" in supervise("report", root_file).stdout


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("Wall time: 1\nProcess exited with code 1\nOutput:\n" + "é\n" * 900, True),
        ("Exit code: -9\n" + "plain " * 900, True),
        ("Exit code: 0\n" + "plain " * 900 + "\nExit code: 1", False),
        ("It said Exit code: 1\n" + "plain " * 900, False),
        ("é" * 200 + "\nExit code: 2\n" + "plain " * 900, True),
        (json.dumps({"output": "plain " * 900, "metadata": {"exit_code": 3}}), True),
    ],
    ids=["escapes", "signal", "late", "mid-line", "wide", "json"],
)
def test_a_long_output_fails_by_its_exit_code(output, expected):
    assert has_failed(output) is expected
