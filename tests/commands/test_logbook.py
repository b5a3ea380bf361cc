"""Figures outlive their files. A call with 1,000 tokens in and 100 out costs $0.0045."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import supervise as library
from supervise.readers.sources.logbook.entries import unpack

from kit import Unknown, as_json, codes, known, supervise

CALL = 0.0045
ID = "5e551011-0000-4000-8000-000000000001"


def line(second, kind, message, **fields):
    at = f"2026-07-01T10:{second // 60:02}:{second % 60:02}.000Z"
    return {"type": kind, "timestamp": at, "sessionId": ID, "cwd": "/home/dev/shop", "message": message, **fields}


def prompt(second, text="Mend the till."):
    return line(second, "user", {"role": "user", "content": text})


def reply(second, *blocks, tokens=1000):
    message = {"id": f"m{second}", "role": "assistant", "model": "claude-sonnet-4-6"}
    message["content"] = list(blocks) or [{"type": "text", "text": "The quince is ripe."}]
    message["stop_reason"] = "tool_use" if blocks else "end_turn"
    return line(second, "assistant", message | {"usage": {"input_tokens": tokens, "output_tokens": 100}})


def use(second, name, arguments, answer, *, fails=False, **fields):
    result = {"type": "tool_result", "tool_use_id": f"t{second}", "content": answer, "is_error": fails}
    return [
        reply(second, {"type": "tool_use", "id": f"t{second}", "name": name, "input": arguments}),
        line(second + 9, "user", {"role": "user", "content": [result]}, **fields),
    ]


def write(path, rows, mode="w"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open(mode) as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


@pytest.fixture
def path(home):
    """A supervisor's two calls, and its worker's one."""
    path = home / f".claude/projects/-work-shop/{ID}.jsonl"
    told = {"toolUseResult": {"agentId": "a1", "status": "completed"}}
    hire = use(1, "Agent", {"description": "Survey", "prompt": "Find the quince."}, "A quince.", **told)
    worker = [row | {"agentId": "a1", "isSidechain": True} for row in (prompt(2, "Find the quince."), reply(3))]
    write(path.with_suffix("") / "subagents/agent-a1.jsonl", worker)
    return write(path, [prompt(0), *hire, reply(11)])


@pytest.fixture
def database(home):
    return home / ".local/share/supervise/logbook/logbook.db"


def cost(*args):
    return as_json("usage", *args)["total"]["allInUsd"]


def purge(home):
    for name in (".claude", ".cache"):
        shutil.rmtree(home / name, ignore_errors=True)


def test_a_gone_session_has_the_figures_that_it_had(home, path):
    before, listed = as_json("report", ID, "--no-write"), as_json("sessions")
    purge(home)
    assert as_json("sessions") == [listed[0] | {"files": "gone"}]
    assert "supervise keep" in supervise("sessions").stdout
    for name in (ID[:8], "--last"):
        after = as_json("report", name, "--no-write")
        assert after["economics"]["allInUsd"] == before["economics"]["allInUsd"]
        assert after["orchestration"] == before["orchestration"]
    assert library.usage().total.all_in_usd == pytest.approx(3 * CALL)


def test_findings_hold_without_the_text(home, path, database):
    loop = [row for n in range(5) for row in use(20 + 10 * n, "Bash", {"command": "pick quince"}, "No.", fails=True)]
    write(path, loop, "a")
    before = codes(as_json("report", ID, "--no-write"))
    cost()
    purge(home)
    after = as_json("report", ID, "--no-write")
    assert any("stuck" in code for code in before)
    assert codes(after) == before
    assert "quince" not in json.dumps(after)
    assert cost() == Unknown(8 * CALL)


def test_with_no_text_not_even_names_are_kept(home, path, database):
    cost("--no-text")
    purge(home)
    assert b"shop" not in database.read_bytes()
    printed = supervise("report", ID, "--no-write", "--format", "json").stdout
    assert [word for word in ("shop", "Survey", "till") if word in printed] == []


def test_no_text_takes_no_name_away(home, path):
    cost()
    write(path, [prompt(20), reply(21)], "a")
    cost("--no-text")
    purge(home)
    assert [row["title"] for row in as_json("sessions")] == ["Mend the till."]


def test_no_write_adds_nothing_and_still_counts_what_was_lost(home, path, database):
    payload = {"transcript_path": str(path)}
    cost("--no-write")
    supervise("sessions", "--no-write")
    supervise("hook", "--no-write", stdin=json.dumps(payload))
    library.statusline(payload)
    assert not database.exists()
    cost()
    held = database.read_bytes()
    shutil.rmtree(path.with_suffix(""))
    write(path, [prompt(20), reply(21)], "a")
    assert cost("--no-write") == pytest.approx(4 * CALL)
    assert as_json("report", path, "--no-write")["economics"]["allInUsd"] == pytest.approx(4 * CALL)
    assert database.read_bytes() == held


def test_a_file_that_was_cut_and_grew_past_its_old_size_loses_nothing(path):
    cost()
    write(path, [prompt(0), *(row for n in range(20, 70, 10) for row in (prompt(n), reply(n + 1)))])
    assert known(cost()) == pytest.approx(8 * CALL)
    write(path, [prompt(80), reply(81)], "a")
    assert known(cost()) == pytest.approx(9 * CALL)


def test_workers_that_outlive_their_session_count_once(path):
    cost()
    path.unlink()
    assert cost() == pytest.approx(3 * CALL)
    assert [row["title"] for row in as_json("sessions")] == ["Mend the till."]


def test_a_file_that_is_read_again_may_correct_a_figure_downward(home, path):
    cost()
    path.write_text(path.read_text().replace('"input_tokens": 1000', '"input_tokens":  500'))
    assert cost() == pytest.approx(3 * CALL - 0.003)
    purge(home)
    assert cost() == pytest.approx(3 * CALL - 0.003)


def test_a_saved_result_does_not_keep_a_session_out_of_a_new_logbook(home, path, database):
    cost()
    shutil.rmtree(database.parent)
    cost()
    purge(home)
    assert cost() == pytest.approx(3 * CALL)


def test_after_the_hook_usage_reads_no_session(path, monkeypatch):
    supervise("hook", stdin=json.dumps({"transcript_path": str(path)}))
    monkeypatch.delattr("supervise.readers.sources.claude_code.reader.ClaudeCodeReader")
    monkeypatch.delattr("supervise.readers.sources.logbook.source.LogbookSource.read")
    assert cost() == pytest.approx(3 * CALL)


def test_a_newer_logbook_is_left_alone(path, database):
    cost()
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("pragma user_version = 999")
    held = database.read_bytes()
    write(path, [prompt(20), reply(21)], "a")
    done = supervise("usage", "--format", "json")
    assert done.stderr.count("newer version") == 1
    assert json.loads(done.stdout)["total"]["allInUsd"] == pytest.approx(4 * CALL)
    assert database.read_bytes() == held


def test_a_logbook_that_cannot_be_made_only_warns(path):
    done = supervise("usage", "--format", "json", SUPERVISE_LOGBOOK=path / "logbook")
    assert done.stderr.count("cannot be written") == 1
    assert json.loads(done.stdout)["total"]["allInUsd"] == pytest.approx(3 * CALL)


def test_usage_says_when_a_period_reaches_back_further_than_its_sessions(path):
    assert "before the logbook began" in supervise("usage", "--since", "2026-06-01").stderr
    assert supervise("usage", "--since", "2026-07-02T12:00").stderr.count("logbook") == 0
    assert supervise("usage").stderr == ""


def test_nothing_stored_confirms_a_guess_at_a_text(home, path, database):
    def stored(word):
        edit = use(20, "Write", {"file_path": f"/etc/{word}", "content": word}, word, fails=True)
        write(path, [prompt(0), *edit, prompt(30, word), reply(31)])
        database.unlink(missing_ok=True)
        cost()
        with closing(sqlite3.connect(database)) as connection:
            return [unpack(facts) for (facts,) in connection.execute("select facts from facts")]

    assert stored("apple") == stored("lemon")


def test_texts_of_two_looks_are_equal_only_if_they_were(home, path):
    def attempts(command, *seconds):
        return [row for at in seconds for row in use(at, "Bash", {"command": command}, "No.", fails=True)]

    def is_stuck_after(*looks):
        shutil.rmtree(home / ".local", ignore_errors=True)
        for rows in looks:
            write(path, [prompt(0), *rows])
            cost()
        purge(home)
        return any("stuck" in code for code in codes(as_json("report", ID, "--no-write")))

    assert not is_stuck_after(attempts("a", 20, 30), attempts("b", 40, 50))
    assert is_stuck_after(attempts("b", 10) + attempts("a", 20, 30, 40), attempts("a", 40, 50, 60))


def test_show_says_that_the_files_are_gone(home, path):
    cost()
    purge(home)
    for args in ((), ("--worker", "a1")):
        printed = " ".join(supervise("show", ID, *args).stdout.split())
        assert "its files are gone" in printed
        assert "`supervise keep` would have saved them" in printed
        assert "text-0" not in printed


@pytest.mark.parametrize("platform", ["darwin", "win32"])
def test_our_folders_are_the_same_on_every_platform(home, platform):
    program = f"""
import sys
import supervise.readers.stores.base, supervise.readers.stores.zstandard
sys.platform = {platform!r}
from supervise.storage import folders
from supervise.readers.stores.kept import logbook_folder
print(folders.prices_file(), folders.cache_folder(), folders.hook_log(), logbook_folder(), sep="\\n")
"""
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    ours = ".config/supervise/prices.toml", ".cache/supervise", ".local/state/supervise/hook.log"
    assert printed.splitlines() == [str(home / name) for name in (*ours, ".local/share/supervise/logbook")]
