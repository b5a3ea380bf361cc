"""Wall time and memory of whole commands, as a user would run them."""

import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_USERS_OWN = ("XDG_", "CLAUDE", "CODEX", "OPENCODE", "AWS_", "SUPERVISE_")


class Command(NamedTuple):
    words: list[object]
    # Called before each run, and not timed.
    reset: Callable[[], object] = lambda: None


def supervise(*args: object, reset: Callable[[], object] = lambda: None) -> Command:
    return Command([Path(sys.executable).with_name("supervise"), *args], reset)


def baseline(source: Path, scratch: Path) -> Command:
    words = [sys.executable, Path(__file__).with_name("baseline.py"), source, scratch]
    return Command(words, lambda: set_aside(scratch))


def side_by_side(one: Command, other: Command) -> Command:
    first, second = (shlex.join(map(str, command.words)) for command in (one, other))
    return Command(["sh", "-c", f"{first} & {second} && wait $!"], lambda: (one.reset(), other.reset()))


def set_aside(*paths: Path) -> None:
    """Not deleted: ext4 is slow to create files just after many were deleted, which would drown both sides' work."""
    aside = tempfile.mkdtemp(dir=Path.home())
    for number, path in enumerate(filter(Path.exists, paths)):
        path.rename(f"{aside}/{number}")


def use_home(folder: Path) -> None:
    """So that no command sees the real user's sessions, keys or saved results."""
    for name in [name for name in os.environ if name.startswith(_USERS_OWN)]:
        del os.environ[name]
    folder.mkdir(exist_ok=True)
    os.environ["HOME"] = str(folder)
    os.chdir(folder)


def run_once(command: Command) -> float:
    command.reset()
    os.sync()
    began = time.perf_counter()
    subprocess.run(list(map(str, command.words)), stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began


def seconds(*commands: Command, times: int = 7) -> list[float]:
    """The median of each. They take turns, so that the machine's moods fall on all alike."""
    rounds = [[run_once(command) for command in commands] for _ in range(times)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def megabytes(command: Command) -> float:
    """The peak of all its processes together, with shared pages counted once. Sampled from /proc."""
    command.reset()
    process, peak = subprocess.Popen(list(map(str, command.words)), stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        with suppress(OSError, IndexError):
            peak = max(peak, _kilobytes(str(process.pid)))
        time.sleep(0.01)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return peak * 1024 / 1e6


def _kilobytes(process: str) -> int:
    own = int(Path(f"/proc/{process}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
    return own + sum(map(_kilobytes, Path(f"/proc/{process}/task/{process}/children").read_text().split()))
