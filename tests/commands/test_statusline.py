"""`supervise statusline`"""

import json

import pytest
from live_session import hanging
from stuck_session import stuck_session

import supervise as library
from supervise.base.money import usd

from kit import report, supervise

NOW = 1_800_000_000


def shown(payload, *args):
    text = payload if isinstance(payload, str) else json.dumps(payload)
    (line,) = supervise("statusline", *args, stdin=text, SOURCE_DATE_EPOCH=str(NOW)).stdout.splitlines()
    return line


def test_it_has_the_reports_cost_and_names_a_stuck_worker(tmp_path):
    path = stuck_session(tmp_path)
    cost = usd(report(path)["economics"]["allInUsd"])
    expected = f'~{cost} · 2 workers: 0 live, 0 failed · stuck-loop: "Make the tests pass"'
    assert shown({"transcript_path": str(path)}) == expected
    assert library.statusline({"transcript_path": path}) == expected


def test_a_live_session_is_a_floor_and_no_finding(tmp_path):
    line = shown({"transcript_path": str(hanging(tmp_path))})
    assert line.startswith("≥ ~$0.")
    assert line.endswith(" · 1 worker: 1 live, 0 failed")


def test_a_label_stays_text(tmp_path):
    path = stuck_session(tmp_path)
    for file in (path, *tmp_path.rglob("*.meta.json")):
        file.write_text(file.read_text().replace("Make the tests pass", r"A\u001b[31m\nB\u2028C"))
    assert shown({"transcript_path": str(path)}).endswith('"A [31m B C"')


@pytest.mark.parametrize(
    ("window", "words"),
    [
        ({"used_percentage": 99.6, "resets_at": NOW + 7800}, " · 5h 99% (resets in 2h 10min)"),
        ({"used_percentage": 0, "resets_at": "soon"}, " · 5h 0%"),
        ({"used_percentage": 80, "resets_at": NOW - 1}, ""),
        ({"used_percentage": None}, ""),
        ({"used_percentage": True}, ""),
        ([23], ""),
    ],
)
def test_limits_are_never_guessed(window, words, tmp_path):
    payload = {"transcript_path": str(tmp_path / "new.jsonl"), "rate_limits": {"five_hour": window}}
    assert shown(payload) == f"supervise: no transcript yet{words}"


@pytest.mark.parametrize("text", ["", "not JSON", "[]", '{"transcript_path": 3}', '{"transcript_path": "a\\u0000"}'])
def test_any_input_gives_a_reason(text):
    assert shown(text).startswith("supervise: ")


def test_a_wrong_option_or_file_gives_a_reason(tmp_path):
    (tmp_path / "notes.jsonl").write_text("no session\n")
    assert "--nope" in shown({}, "--nope")
    assert shown({"transcript_path": str(tmp_path / "notes.jsonl")}).startswith("supervise: ")
