"""`watch` in a real terminal."""

import os
import shlex
import subprocess
import sys
import time

import pytest
from live_session import hanging

import supervise as library
from supervise.render.kit.sentences import has_estimate
from supervise.render.kit.values import figure

from kit import COMMAND, FIXTURES, PROJECT, tool
from runs import JOURNAL, two_arms, write


class Terminal:
    """A tmux server of the test's own."""

    def __init__(self, socket):
        self._tmux = [tool("tmux", "run .ci/install-tools"), "-u", "-f", os.devnull, "-S", socket]

    def __call__(self, *args):
        return subprocess.run([*self._tmux, *map(str, args)], capture_output=True, encoding="utf-8", check=True).stdout

    def watch(self, *args):
        script = f"trap : INT; echo before; {shlex.join([*COMMAND, 'watch', *map(str, args)])}; echo exit $?; read x"
        self("new-session", "-d", "-x", 100, "-y", 24, "sh", "-c", script)

    def wait_for(self, condition):
        deadline = time.monotonic() + 60
        while not condition(screen := self("capture-pane", "-p")):
            assert time.monotonic() < deadline, screen
            time.sleep(0.05)
        return screen

    def shows(self, *texts):
        return self.wait_for(lambda screen: all(text in screen for text in texts))


@pytest.fixture
def terminal():
    # A relative path, as a socket's must be short.
    tmux = Terminal("tmux.socket")
    yield tmux
    tmux("kill-server")


def test_it_follows_a_resize_and_leaves_the_screen_clean(terminal, tmp_path):
    terminal.watch(hanging(tmp_path, "echo [red]x[/] \x1b[2J done"))
    terminal.shows("context", "└ Serve", "Bash echo [red]x[/]", "1 worker live")
    terminal("resize-window", "-x", 50, "-y", 8)
    terminal.wait_for(lambda screen: "context" not in screen and screen.count("└ Serve") == 1 and "cost" in screen)
    terminal("resize-window", "-x", 4, "-y", 2)
    terminal.wait_for(lambda screen: "…" in screen.partition("\n")[0])
    terminal("resize-window", "-x", 120, "-y", 30)
    terminal.shows("context", "└ Serve")
    terminal("send-keys", "C-c")
    terminal.shows("exit 130")
    assert terminal("capture-pane", "-p", "-J", "-S", "-").replace("^C", "").split() == [
        "before",
        "Interrupted.",
        "exit",
        "130",
    ]
    assert terminal("display", "-p", "#{alternate_on} #{cursor_flag}").split() == ["0", "1"]


@pytest.mark.parametrize("sample", ["claude-code/full-2.1.358", "codex/v2-0.177.3", "opencode/1.19.5-subagents"])
def test_the_screen_comes_to_the_figures_of_the_report(terminal, tmp_path, sample):
    command = [sys.executable, PROJECT / "tests/replay.py", FIXTURES / sample, tmp_path, "0.02"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as writer:
        terminal.watch(path := writer.stdout.readline().strip())
    report = library.report(path)
    cost = figure(report.economics.all_in_usd, "usd", estimated=has_estimate(report))
    terminal.shows(f"{report.outcome.sup_status} · {cost} ·", f"live, {report.orchestration.workers_settled} finished")


def test_a_round_stays_on_the_screen_after_an_alarm(terminal, tmp_path):
    terminal.watch(tmp_path, "--max-usd", 0.2)
    terminal.shows("No run has begun yet.")
    write(two_arms(tmp_path, 2) / "runs/shop-9/B", {"journal.jsonl": JOURNAL[:4]})
    terminal.shows("4 runs finished, 1 pending", "Provisional verdict", "has been silent for")
    two_arms(tmp_path, 3)
    terminal.shows("before", "Provisional verdict", "is over the limit of $0.2", "exit 3")
