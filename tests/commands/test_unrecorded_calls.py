"""Calls that a harness never records make floors of a run's totals, and of no agent's figures."""

import json

import pytest

from kit import Unknown, as_json, check, report, supervise

WORDS = "routing calls"


@pytest.fixture
def round_of_two(tmp_path):
    spend = {"tokens": {"input": 900, "output": 90}, "usd": 0.5}
    rows = [
        {"kind": "spawned", "id": "boss", "at": 1_790_000_000},
        {"kind": "metered", "id": "boss", "at": 1_790_000_001, "spend": spend},
        {"kind": "lost", "id": "boss", "reason": WORDS, "hides": ["side-calls"]},
        {"kind": "settled", "id": "boss", "at": 1_790_000_002, "status": "done"},
    ]
    for arm in "AB":
        (folder := tmp_path / "round/runs/task" / arm).mkdir(parents=True)
        (folder / "journal.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        (folder / "judge.json").write_text('{"resolved": true}')
    return tmp_path / "round"


def test_the_runs_totals_are_floors_and_each_agents_are_exact(round_of_two):
    economics = report(round_of_two / "runs/task/A")["economics"]
    check(economics, allInUsd=Unknown(0.5, WORDS), totalUsd=Unknown(0.5, WORDS), unrecordedCalls=[WORDS])
    check(economics["brain"], tokensIn=900, allInUsd=0.5)
    assert economics["byModel"][0]["tokensIn"] == Unknown(900, WORDS)


def test_usage_has_floors(round_of_two):
    usage = as_json("usage", round_of_two)
    for figures in (usage["total"], *usage["rows"]):
        check(figures, tokensIn=Unknown(1800, WORDS), allInUsd=Unknown(1.0, WORDS), workersUsd=0)


def test_a_round_and_its_history_have_floors(round_of_two):
    for cell in as_json("round", round_of_two, "--record")["perCell"]:
        check(cell, tokens=Unknown(990, WORDS), allInUsd=Unknown(0.5, WORDS))
    assert [row["meanUsd"] for row in as_json("history")] == [Unknown(0.5)] * 2


def test_a_spending_gate_does_not_pass(round_of_two):
    supervise("report", round_of_two / "runs/task/A", "--no-write", "--require", "economics.allInUsd < 5", code=3)


@pytest.mark.parametrize("to", ["csv", "rollout", "perfetto"])
def test_each_export_names_them(round_of_two, to, tmp_path):
    supervise("export", round_of_two, "--to", to, "-o", tmp_path / "out")
    assert WORDS in (tmp_path / "out").read_text()


def test_watch_names_them(round_of_two):
    for source in (round_of_two, round_of_two / "runs/task/A"):
        assert json.loads(supervise("watch", source, "--until-done").stdout)["unrecordedCalls"] == [WORDS]
