"""How soon `supervise view` shows its list of 1,000 sessions, and what it costs while nothing changes. Linux only."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.cookiejar import CookieJar
from pathlib import Path
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from make_session import make_sessions
from measure import baseline, run_once, supervise

_TIMES = 3
_IDLE_SECONDS = 20
# As often as an open page asks.
_SECONDS_BETWEEN_CHECKS = 2


def viewer_figures(folder: Path, never_seen: Callable[[], None]) -> Iterator[tuple[str, str]]:
    """Rows of work and figure."""
    make_sessions(home := Path.home() / ".claude", sessions=1000, workers=2, calls=20)
    times = []
    for _ in range(_TIMES):
        never_seen()
        first = _seconds_until("<progress")
        run_once(supervise("usage"))
        times.append((run_once(baseline(home, folder / "scratch")), first, _seconds_until("1,000 sessions")))
    plain, *ours = map(statistics.median, zip(*times, strict=True))
    for work, taken in zip(("its progress, the first time", "its list, after `usage`"), ours, strict=True):
        yield f"`view`, 1,000 sessions: {work}", f"{taken / plain:.2f}× `baseline.py` ({taken:.2f} s, {plain:.2f} s)"
    never_seen()
    with viewing() as (process, get):
        peak = 0
        while '"progress":null' not in get("/progress"):
            with suppress(OSError, IndexError):
                peak = max(peak, sum_over(process.pid, kilobytes))
            time.sleep(0.05)
        yield "`view`, 1,000 sessions: memory", f"{peak * 1024 / 1e6:.0f} MB"
        before = sum_over(process.pid, ticks)
        for _ in range(_IDLE_SECONDS // _SECONDS_BETWEEN_CHECKS):
            get("/progress")
            time.sleep(_SECONDS_BETWEEN_CHECKS)
        used = (sum_over(process.pid, ticks) - before) / os.sysconf("SC_CLK_TCK")
        yield "`view`, 1,000 sessions: idle, with a page open", f"{used / _IDLE_SECONDS:.1%} of a core"


@contextmanager
def viewing() -> Iterator[tuple[subprocess.Popen[str], Callable[[str], str]]]:
    words = list(map(str, supervise("view", "--no-open").words))
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            origin, _, token = process.stdout.readline().strip().partition("/?")
            opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
            opener.open(f"{origin}/progress?{token}").close()
            yield process, lambda path: opener.open(origin + path).read().decode()
        finally:
            process.terminate()


def _seconds_until(words: str) -> float:
    """From the command's start until its first screen holds them."""
    began = time.perf_counter()
    with viewing() as (_, get):
        while words not in get("/"):
            time.sleep(0.05)
        return time.perf_counter() - began


def sum_over(process: int, measure: Callable[[int], int]) -> int:
    """With its children, and theirs."""
    children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
    return measure(process) + sum(sum_over(int(child), measure) for child in children)


def kilobytes(process: int) -> int:
    return int(Path(f"/proc/{process}/smaps_rollup").read_text().split("Pss:")[1].split()[0])


def ticks(process: int) -> int:
    return sum(map(int, Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:13]))
