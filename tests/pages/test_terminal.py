"""The summaries, on a real pseudo-terminal."""

import fcntl
import json
import os
import pty
import re
import struct
import termios
from contextlib import suppress

import pytest

from kit import FIXTURES, PROJECT, SAMPLE_RUN, in_a_process, start, widest
from make_round import make_round
from runs import JOURNAL, cancel, plain, root, settle, spawn, two_arms


def on_terminal(*args, decoding="utf-8", **env):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
    settings = {"TERM": "xterm", "COLUMNS": "80", "LINES": "24", "PYTHONUTF8": "1", **env}
    process = start(*args, env=settings, stdout=theirs, stderr=theirs)
    os.close(theirs)
    shown = b""
    # Linux ends a terminal's output with an error.
    with suppress(OSError):
        while more := os.read(ours, 65536):
            shown += more
    os.close(ours)
    assert process.wait() == 0, shown
    # A busy machine shows a notice while it works.
    return re.sub(r"(\rWorking, \d+ s)+\r +\r", "", shown.decode(decoding).replace("\r\n", "\n"))


def test_the_summary_is_coloured_unless_no_color_is_set():
    assert "\x1b[" in on_terminal("report", SAMPLE_RUN, "--no-write")
    assert "\x1b" not in on_terminal("report", SAMPLE_RUN, "--no-write", NO_COLOR="1")


def test_the_readme_and_the_tutorial_show_real_output():
    commands = [["report"], ["profile"], ["show", "--worker", "migrate", "--step", "5:6"]]
    sample = FIXTURES / "demo/refunds.jsonl"
    shown = "".join(on_terminal(*command, sample, NO_COLOR="1", LINES="50", PAGER="cat") for command in commands)
    for page in ("README.md", "docs/guide/tutorial.md"):
        blocks = re.findall(r"(?s)```text\n(.*?)```", (PROJECT / page).read_text("utf-8"))
        assert blocks
        for excerpt in "\n".join(blocks).split("\n\n"):
            assert excerpt in shown


def test_many_workers_fit_one_screen(tmp_path):
    make_round(tmp_path, 1, workers=200)
    screen = on_terminal("report", next(tmp_path.glob("*/runs/*/SUP-STEER")), NO_COLOR="1").splitlines()
    assert len(screen) <= 24 and widest("\n".join(screen)) <= 80 and any("of 200 workers" in line for line in screen)


def test_labels_cannot_move_the_cursor_or_become_markup(tmp_path):
    journal = [root(), spawn(0, 10, "\x1b[2J\r[bold]x[/]"), spawn(1, 20, "漢字" * 200), settle(0, 50), settle(1, 60)]
    screen = on_terminal("report", plain(tmp_path, {"@journal.jsonl": journal}), NO_COLOR="1")
    assert "\x1b" not in screen and "\r" not in screen and "[bold]x[/]" in screen
    assert widest(screen) <= 80


def test_rounds_comparisons_and_history_fit_80_columns(tmp_path):
    out = two_arms(tmp_path, 12)
    screens = [
        on_terminal(*args, NO_COLOR="1") for args in (("compare", out), ("round", out, "--record"), ("history",))
    ]
    assert "Reading runs" in screens[0] and "B is worse than A" in screens[0] and "12 of 24 runs resolved" in screens[1]
    assert widest(screens[2]) <= 80


def test_columns_that_do_not_fit_go_on_below(tmp_path):
    rows = [f"task-{n},some-arm,{(n + rep) % 3 == 0}\n" for n in range(3) for rep in range(20)]
    (tmp_path / "many.csv").write_text("instance,arm,resolved\n" + "".join(rows))
    screen = on_terminal("compare", tmp_path / "many.csv", NO_COLOR="1")
    assert "…" not in screen and "pass^20" in screen and widest(screen) <= 80


@pytest.mark.parametrize("encoding", ["ascii", "latin-1", "cp1252"])
def test_only_a_terminal_that_is_not_utf_8_gets_ascii(tmp_path, encoding):
    run = plain(tmp_path, {"@journal.jsonl": [*JOURNAL[:-1], cancel(2, 90)]}, cell="runs/café 漢/SUP")
    settings = {"env": {"PYTHONIOENCODING": encoding}}
    assert "total=≥$0.03 " in in_a_process("report", run, **settings).stdout.decode()
    assert "total=>=$0.03 " in on_terminal("report", run, "--format", "headline", **settings["env"], decoding=encoding)
    assert json.loads(in_a_process("report", run, "--format", "json", **settings).stdout)["instanceId"] == "café 漢"
    assert "café 漢" in (run / "run-report.md").read_text("utf-8")


def test_csv_on_a_terminal_holds_no_escape_code(tmp_path):
    in_a_process("round", plain(tmp_path, {"result.json": {"arm": "SUP\x1b]0;title\x07"}}), "--record")
    assert "SUP ]0;title" in on_terminal("history", "--format", "csv")


def test_paths_with_accents_in_the_c_locale(tmp_path):
    run = plain(tmp_path / "mes résultats", cell="runs/café/SUP")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    in_a_process("round", tmp_path / "mes résultats", "--html", env=ascii_only)
    assert json.loads((run / "run-report.json").read_text("utf-8"))["instanceId"] == "café"
