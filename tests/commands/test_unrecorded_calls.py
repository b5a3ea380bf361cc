"""Every rendering of a cost says which calls it leaves out."""

import json

import pytest

from kit import report, supervise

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


def test_they_make_no_floor(round_of_two):
    economics = report(round_of_two / "runs/task/A")["economics"]
    assert (economics["allInUsd"], economics["unrecordedCalls"]) == (0.5, [WORDS])


@pytest.mark.parametrize(
    ("command", "formats"),
    [
        ("report RUN", "headline markdown json html"),
        ("diff RUN RUN", "headline markdown html"),
        ("round ROUND", "headline markdown json html"),
        ("compare ROUND", "headline markdown json html latex csv"),
        ("usage ROUND", "table csv json html"),
        ("history", "table csv json html"),
    ],
)
def test_each_format_names_them(round_of_two, command, formats):
    supervise("round", round_of_two, "--record")
    words = [{"RUN": round_of_two / "runs/task/A", "ROUND": round_of_two}.get(word, word) for word in command.split()]
    for kind in formats.split():
        done = supervise(*words, "--format", kind)
        assert WORDS in " ".join((done.stdout + done.stderr).split()), kind


@pytest.mark.parametrize("to", ["csv", "rollout", "perfetto"])
def test_each_export_names_them(round_of_two, to, tmp_path):
    supervise("export", round_of_two, "--to", to, "-o", tmp_path / "out")
    assert WORDS in (tmp_path / "out").read_text()


def test_watch_names_them(round_of_two):
    for source in (round_of_two, round_of_two / "runs/task/A"):
        assert json.loads(supervise("watch", source, "--until-done").stdout)["unrecordedCalls"] == [WORDS]
