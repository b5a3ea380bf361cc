"""Claude Code sessions. The figures are those the model server sent, as each sample's truth.json has them."""

import shutil

import pytest

from kit import CLAUDE_SAMPLE, FIXTURES, Unknown, check, known, report, tokens, transcript
from runs import write

PRICES = """
[models."claude-opus-5-6"]
input = 4
output = 20
cache_read = 0.2
cache_write = 5
cache_write_1h = 8
[models."claude-haiku-5-5"]
input = 0.1
output = 0.5
cache_read = 0.01
cache_write = 0.125
"""


def is_floor(result, role):
    return isinstance(result["economics"][role]["tokensOut"], dict)


def test_tree():
    r = report(transcript(CLAUDE_SAMPLE))
    check(
        r["orchestration"],
        workersSpawned=7,
        workersSettled=6,
        workersCancelled=1,
        maxConcurrency=3,
        delegationDepth=2,
        steers=1,
        followUps=1,
    )
    check(r["decision"], settledByStatus={"done": 5, "down": 1, "cancelled": 1}, accepted=Unknown())
    assert r["economics"]["brainTruncations"] == 1


def test_tokens():
    e = report(transcript(CLAUDE_SAMPLE))["economics"]
    check(e["brain"], tokensIn=34_522, tokensOut=1106, cacheRead=30_200)
    check(e["workers"], tokensOut=Unknown(1285))  # the cancelled reply never got its final count
    assert known(e["workers"]["tokensIn"]) == 40_783


def test_dollars(tmp_path):
    e = report(transcript(CLAUDE_SAMPLE), "--prices", write(tmp_path, {"prices.toml": PRICES}) / "prices.toml")[
        "economics"
    ]
    check(e, totalUsd=0.113221, allInUsd=0.113221)
    check(e["brain"], usd=Unknown(), allInUsd=0.061528)


@pytest.mark.parametrize(
    "name, workers, expected",
    [
        ("folder-2.1.75", 3, (20_636, 748)),
        ("flat-2.0.72", 3, (20_636, 11)),
        ("inline-1.0.124", 2, (9591, 244)),
        ("fork-resume-compact-2.1.358", 1, (12_233, 469)),
    ],
)
def test_layouts(name, workers, expected):
    r = report(transcript(FIXTURES / "claude-code" / name))
    check(r["orchestration"], workersSpawned=workers, workersSettled=workers)
    assert tokens(r) == expected
    assert is_floor(r, "brain") == name.startswith(("flat", "inline"))  # these never wrote their final counts


def test_without_worker_files(tmp_path):
    r = report(shutil.copy(transcript(FIXTURES / "claude-code/folder-2.1.75"), tmp_path))
    assert r["orchestration"]["workersSpawned"] == 3 and "unavailable" in r["economics"]["workers"]["tokensIn"]
