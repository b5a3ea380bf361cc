"""How soon `supervise view` shows a long conversation and an appended line, and what that costs. Linux only."""

import json
import os
import re
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from viewer_list import kilobytes, sum_over, ticks, viewing

from make_session import make_session
from measure import use_home

_JUMPS, _APPENDS, _IDLE_SECONDS = 21, 7, 10
# As often as an open page asks.
_SECONDS_BETWEEN_CHECKS = 0.3
_WORKER = "a0000000000000000"

Get = Callable[[str], str]


def run_screen_figures(folder: Path) -> Iterator[tuple[str, str]]:
    """Rows of work and figure."""
    short, long = (_opening(folder / str(steps), steps) for steps in (1000, 16_000))
    for work, ours, theirs in zip(("the first time", "again", "a jump to a step"), long, short, strict=True):
        yield (
            f"`view`, an agent of 16,000 steps: {work}",
            f"{ours / theirs:.2f}× 1,000 steps ({ours:.2f} s, {theirs:.2f} s)",
        )
    use_home(home := folder / "large")
    make_session(home / ".claude")
    with viewing() as (process, get):
        run, file = _only_run(get), min(home.rglob("agent-*.jsonl"))
        get(f"{run}?agent={_WORKER}")
        text, figures = zip(*(_delays(get, run, file, number) for number in range(_APPENDS)), strict=True)
        for what, delays in (("shows", text), ("is in the figures", figures)):
            yield (
                f"`view`, 200 MB session: an appended line {what}",
                f"after {statistics.median(delays):.2f} s, at most {max(delays):.2f} s",
            )
        yield "`view`, 200 MB session: memory", f"{sum_over(process.pid, kilobytes) * 1024 / 1e6:.0f} MB"
        # The list of runs catches up first.
        time.sleep(_IDLE_SECONDS)
        before, began = sum_over(process.pid, ticks), time.perf_counter()
        while time.perf_counter() - began < _IDLE_SECONDS:
            get(f"{run}/version?agent={_WORKER}")
            time.sleep(_SECONDS_BETWEEN_CHECKS)
        used = (sum_over(process.pid, ticks) - before) / os.sysconf("SC_CLK_TCK")
        yield "`view`, 200 MB session: idle, with its page open", f"{used / _IDLE_SECONDS:.1%} of a core"


def _only_run(get: Get) -> str:
    while '"progress":null' not in get("/progress"):
        time.sleep(0.05)
    return re.findall(r"/run/\w+", get("/"))[0]


def _seconds(get: Get, path: str) -> float:
    began = time.perf_counter()
    get(path)
    return time.perf_counter() - began


def _opening(home: Path, steps: int) -> tuple[float, float, float]:
    use_home(home)
    make_session(home / ".claude", workers=1, calls=steps // 2)
    with viewing() as (_, get):
        run = _only_run(get)
        first, *again = (_seconds(get, f"{run}?agent={_WORKER}") for _ in range(_JUMPS))
        jumps = [_seconds(get, f"{run}/piece?agent={_WORKER}&step={steps * n // _JUMPS}") for n in range(_JUMPS)]
    return first, statistics.median(again), statistics.median(jumps)


def _delays(get: Get, run: str, file: Path, number: int) -> tuple[float, float]:
    """Appends a reply, and asks as a page does. The lines fall at all points between two checks."""
    reply = json.loads(file.read_bytes().splitlines()[-1])
    reply["uuid"] = reply["requestId"] = reply["message"]["id"] = reply["message"]["content"][0]["text"] = (
        f"new-{number}"
    )
    time.sleep(1)
    with file.open("a") as appended:
        appended.write(json.dumps(reply) + "\n")
    began = time.perf_counter()
    time.sleep(_SECONDS_BETWEEN_CHECKS * (number + 1) / _APPENDS)
    get(f"{run}/version?agent={_WORKER}")
    if f"new-{number}" not in get(f"{run}/piece?agent={_WORKER}&entry=99999"):
        raise RuntimeError("The appended line is not on the page.")
    shown = time.perf_counter() - began
    return shown, shown + _seconds(get, f"{run}?agent={_WORKER}&entry=99999")
