"""Tells a terminal that a command is still at work. It goes by a timer, as a thread would rule out forking."""

import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_AFTER_SECONDS, _EVERY_SECONDS = 1.0, 0.25


class _Notice:
    def __init__(self) -> None:
        self._began_at: float | None = None
        self._width = 0
        # While something else has the line.
        self._pauses = 0

    def start(self) -> None:
        if self._began_at is None and sys.platform != "win32" and sys.stderr is not None and sys.stderr.isatty():
            self._began_at = time.monotonic()
            signal.signal(signal.SIGALRM, lambda number, frame: self._draw())
            signal.setitimer(signal.ITIMER_REAL, _AFTER_SECONDS, _EVERY_SECONDS)

    def stop(self) -> None:
        if self._began_at is not None and sys.platform != "win32":
            signal.setitimer(signal.ITIMER_REAL, 0)
            self._began_at = None
            self._erase()

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._pauses += 1
        try:
            self._erase()
            yield
        finally:
            self._pauses -= 1

    def _erase(self) -> None:
        width, self._width = self._width, 0
        if width:
            self._put(f"\r{' ' * width}\r")

    def _draw(self) -> None:
        if self._began_at is not None and not self._pauses:
            line = f"Working, {time.monotonic() - self._began_at:.0f} s"
            self._width = len(line)
            self._put(f"\r{line}")

    def _put(self, text: str) -> None:
        # Past the stream's buffer, which the timer may have caught in use.
        with suppress(OSError):
            os.write(sys.stderr.fileno(), text.encode())


NOTICE = _Notice()
