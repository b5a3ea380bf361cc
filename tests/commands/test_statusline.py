"""`supervise statusline`"""

import json
import shutil
from pathlib import Path

import pytest
from live_session import hanging
from stuck_session import line, reply, stuck_session

import supervise as library
from supervise.base.money import usd
from supervise.storage.logbook.transactions import logbook_path

from kit import as_json, known, report, supervise

NOW = 1_800_000_000


def shown(payload, *args):
    text = payload if isinstance(payload, str) else json.dumps(payload)
    (printed,) = supervise("statusline", *args, stdin=text, SOURCE_DATE_EPOCH=str(NOW)).stdout.splitlines()
    return printed


def test_it_has_the_reports_cost_and_names_a_stuck_worker(tmp_path):
    path = stuck_session(tmp_path)
    cost = usd(report(path)["economics"]["allInUsd"])
    expected = f'~{cost} · 2 workers: 0 live, 0 failed · stuck-loop: "Make the tests pass"'
    assert shown({"transcript_path": str(path)}) == expected
    assert library.statusline({"transcript_path": path}) == expected


def test_a_live_session_is_a_floor_and_no_finding(tmp_path):
    printed = shown({"transcript_path": str(hanging(tmp_path))})
    assert printed.startswith("≥ ~$0.")
    assert printed.endswith(" · 1 worker: 1 live, 0 failed")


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


@pytest.mark.parametrize(
    ("is_large", "block", "seconds", "calls"),
    [(False, "tool_use", 5, 3), (True, "tool_use", 5, 2), (True, "tool_use", 60, 3), (True, "text", 5, 3)],
)
def test_only_a_large_live_session_waits_for_the_logbook(is_large, block, seconds, calls, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    if is_large:
        monkeypatch.setattr("supervise.commands.kit.recording._ROWS_RECORDED_QUICKLY", 0)
    path = hanging(tmp_path / "projects/-srv-shop")
    shown({"transcript_path": str(path)})
    rows = [reply(20, {"type": block, "id": "call-9", "name": "Read", "input": {}, "text": "Done."})]
    if block == "text":
        result = {"content": [{"type": "tool_result", "tool_use_id": "call-1", "content": "Served."}]}
        rows.insert(0, line("user", 15, result, toolUseResult={"status": "completed", "agentId": "a1"}))
    path.write_text(path.read_text() + "".join(json.dumps(row) + "\n" for row in rows))
    supervise("statusline", stdin=json.dumps({"transcript_path": str(path)}), SOURCE_DATE_EPOCH=str(NOW + seconds))
    shutil.rmtree(path.parent)
    assert known(as_json("usage")["total"]["calls"]) == calls


def test_a_large_session_is_recorded_again_only_for_something_new(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    monkeypatch.setattr("supervise.commands.kit.recording._ROWS_RECORDED_QUICKLY", 0)
    payload, logbook = {"transcript_path": str(stuck_session(tmp_path / "projects/-srv-shop"))}, Path(logbook_path())
    shown(payload, "--no-text")
    nameless = logbook.read_bytes()
    shown(payload)
    named = logbook.read_bytes()
    supervise("statusline", stdin=json.dumps(payload), SOURCE_DATE_EPOCH=str(NOW + 3600))
    assert named != nameless
    assert logbook.read_bytes() == named
