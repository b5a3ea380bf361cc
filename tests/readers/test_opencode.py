"""opencode stores, against what the model server sent."""

import json
import shutil

import pytest

from kit import FIXTURES, Unknown, check, known, report, tokens


def opencode_case(sample, tmp_path, lead, *children):
    """The report on the session that ran script `lead`, and the true tokens of it and its children."""
    sessions = json.loads((sample / "truth.json").read_text())["sessions"]
    by_script = {session["scripts"][0]: (key, session["without_titles"]) for key, session in sessions.items()}
    usage = [by_script[name][1] for name in (lead, *children)]
    true = (
        sum(u["input"] + u["cache_read"] + u["cache_write"] for u in usage),
        sum(u["output"] + u["reasoning"] for u in usage),
    )
    return report(shutil.copy(sample / "opencode.db", tmp_path), "--session", by_script[lead][0]), true


@pytest.mark.parametrize("version", ["1.2.27", "1.19.5", "2.2.5"])
def test_tree(tmp_path, version):
    r, true = opencode_case(FIXTURES / f"opencode/{version}-subagents", tmp_path, "lead", "alpha", "beta", "gamma")
    check(r["orchestration"], workersSpawned=3, waveSizes=[2, 1], maxConcurrency=2, followUps=1)
    assert r["decision"]["settledByStatus"] == {"done": 2, "down": 1} and tokens(r) == true


@pytest.mark.parametrize(
    "sample, scripts",
    [
        ("1.19.5-edges", ["forked"]),
        ("1.19.5-edges", ["big"]),
        ("1.19.5-edges", ["bg", "bgkid"]),
        ("2.2.5-upgraded", ["lead", "alpha", "beta", "gamma"]),
    ],
    ids=["fork", "compaction", "background", "upgrade"],
)
def test_edges(tmp_path, sample, scripts):
    r, true = opencode_case(FIXTURES / "opencode" / sample, tmp_path, *scripts)
    assert tokens(r) == true and r["orchestration"]["workersSpawned"] == len(scripts) - 1


def test_dollars(tmp_path):
    r, _ = opencode_case(FIXTURES / "opencode/1.19.5-subagents", tmp_path, "lead")
    assert r["economics"]["brain"]["usd"] == 0.029922 and known(r["economics"]["allInUsd"]) == 0.069657
    free, _ = opencode_case(FIXTURES / "opencode/1.19.5-edges", tmp_path, "free")
    assert free["economics"]["allInUsd"] == Unknown(saying="demo-free")
