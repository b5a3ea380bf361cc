"""Codex sessions. The figures are those the model server sent, less the replies that were dropped."""

import pytest

from kit import FIXTURES, check, report, rollout, tokens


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
