"""The runs that the viewer serves. Nothing else can be reached from an address."""

import multiprocessing
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import Any

from supervise.base.processes import can_fork
from supervise.commands.kit.settings import Settings
from supervise.server.viewer.found import Found, LooseSpend, Progress, Snapshot
from supervise.server.viewer.scanner import Scanner

_SECONDS_TO_END = 0.3


class Catalogue:
    def __init__(self) -> None:
        # Replaced whole, so a screen that takes it once sees one state.
        self.now = Snapshot(progress=Progress("Looking for runs"))
        self._changed = threading.Condition()

    def once_listed(self, seconds: float) -> Snapshot:
        """Waits that long for the first runs."""
        with self._changed:
            self._changed.wait_for(lambda: self.now.version, seconds)
        return self.now

    def follow(self, scanner: Connection) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._take(scanner.recv())
        self._take("The process that reads the runs has ended. Start `supervise view` again.")
        self._take(None)

    def _take(self, news: list[Found] | LooseSpend | Progress | str | None) -> None:
        now = self.now
        if isinstance(news, list):
            runs = {found.key: found for found in news}
            now = replace(now, runs=runs, failure=None, version=now.version + 1)
        elif isinstance(news, LooseSpend):
            now = replace(now, loose=news)
        elif isinstance(news, str):
            now = replace(now, failure=news, version=now.version + 1)
        else:
            now = replace(now, progress=news)
        with self._changed:
            self.now = now
            self._changed.notify_all()


@contextmanager
def cataloguing(source: str | None, settings: Settings) -> Iterator[Catalogue]:
    """Enter it before any thread is started, so that it can fork."""
    scanner = Scanner(source, settings)
    catalogue, (ours, theirs) = Catalogue(), multiprocessing.Pipe()
    context: Any = multiprocessing.get_context("fork" if can_fork() else "spawn")
    process = context.Process(target=scanner.run, args=(theirs, ours))
    process.start()
    try:
        theirs.close()
        threading.Thread(target=catalogue.follow, args=(ours,), daemon=True).start()
        yield catalogue
    finally:
        process.terminate()
        process.join(_SECONDS_TO_END)
        process.kill()
