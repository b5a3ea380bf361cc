"""Waits for a command to end, or for a signal. The server must outlast both, for the spans that are sent last."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

# A signal to our whole process group has reached the command too, and a second would cut short its last export.
_SECONDS_BEFORE_PASSING_ON = 1


@contextmanager
def _handling_stop_signals(handle: Callable[[int], None]) -> Iterator[None]:
    numbers = [signal.SIGINT, signal.SIGTERM]
    # `nohup` has it ignored, and the command inherits that only if it stays so.
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, lambda number, frame: handle(number)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def wait_for_signal(on_ready: Callable[[], None]) -> None:
    received: list[int] = []
    with _handling_stop_signals(received.append):
        on_ready()
        while not received:
            time.sleep(0.1)


def run_command(command: Sequence[str], environment: Mapping[str, str]) -> int:
    """Its exit code, or minus the signal that killed it. It shares our streams, terminal and process group."""
    started: list[subprocess.Popen[bytes]] = []

    def pass_on(number: int) -> None:
        for process in started:
            process.send_signal(number)

    def handle(number: int) -> None:
        if not (number == signal.SIGINT and _is_in_foreground()):
            timer = threading.Timer(_SECONDS_BEFORE_PASSING_ON, pass_on, [number])
            timer.daemon = True
            timer.start()

    with _handling_stop_signals(handle):
        # Only what we inherited stays open, such as the pipe of a shell's `<(...)`.
        started.append(subprocess.Popen(command, env=environment, close_fds=False))
        return started[0].wait()


def _is_in_foreground() -> bool:
    """If so, the terminal gives Ctrl-C to the command itself."""
    if sys.platform == "win32":
        return True
    with suppress(OSError), open(os.ctermid(), "rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
