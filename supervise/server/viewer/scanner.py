"""The process that keeps the list of runs fresh.

Reading there holds up no screen, and as it has no threads it can fork a pool of its own.
"""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection

from msgspec.structs import replace

from supervise.base.errors import SuperviseError, UsageError, cause
from supervise.commands.kit.jobs import Job
from supervise.commands.kit.loose_spend import without_loose_spend
from supervise.commands.kit.settings import Settings
from supervise.commands.kit.sources import runs_named
from supervise.readers.find.discovery import require_runs
from supervise.readers.source import Run, harnesses
from supervise.readers.stores.base import STDIN, Store
from supervise.readers.stores.kept import logbook_folder
from supervise.server.viewer import listing
from supervise.server.viewer.changes import state_of
from supervise.server.viewer.found import LooseSpend, Progress

# It waits this many times as long as it worked: to see whether files changed, and to read those that did.
_REST_AFTER_CHECK, _REST_AFTER_READING = 100, 4
_LEAST_REST, _MOST_REST_AFTER_READING = 0.5, 5.0


class Scanner:
    """Sends a `Progress`, a list of runs, a `LooseSpend`, the words of a failure, or None when it has caught up."""

    def __init__(self, source: str | None, settings: Settings) -> None:
        self._source, self._settings = source, settings
        # Found now, so that a wrong source is an error of the command.
        self._round: tuple[Store, str, list[Run]] | None = self._find(source) if source else None
        self._is_first = True

    def run(self, server: Connection, other_end: Connection) -> None:
        """Until it is interrupted, or the server is gone."""
        other_end.close()
        # Ctrl-C is the server's, which then ends this.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        self._server = server
        with suppress(KeyboardInterrupt, ConnectionError):
            while self._wait_for_change(self._scan()):
                self._is_first = False

    def _scan(self) -> int:
        """Returns when it began, in nanoseconds."""
        began = time.time_ns()
        try:
            self._send_round() if self._source else self._send_sessions()
        except Exception as error:
            self._server.send(str(error) if isinstance(error, SuperviseError) else cause(error))
        self._server.send(None)
        return began

    def _send_sessions(self) -> None:
        seen = listing.sessions(self._telling("Reading sessions"))
        if self._is_first:
            self._server.send([found for _, found in seen])
        listing.add_findings(seen, self._telling("Looking for findings"))
        self._server.send([found for _, found in seen])

    def _find(self, source: str) -> tuple[Store, str, list[Run]]:
        if source == STDIN:
            raise UsageError("view cannot follow standard input. Save it with `tee`, and view that file.")
        job, runs = runs_named(source, self._settings, with_loose_spend=True)
        return job.store, job.root, runs

    def _send_round(self) -> None:
        assert self._source and self._round
        store, root, runs = self._round if self._is_first else self._find(self._source)
        runs, loose = without_loose_spend(Job(store, root, self._settings), runs)
        if not runs:
            store, root, runs = require_runs(self._source, self._settings.searching)
        self._server.send(LooseSpend(tuple(loose)))
        self._server.send(list(listing.runs_of_round(Job(store, root, self._telling("Reading runs")), runs)))

    def _telling(self, words: str) -> Settings:
        progress = partial(self._progress, words) if self._is_first else None
        return replace(self._settings, execution=replace(self._settings.execution, progress=progress))

    @contextmanager
    def _progress(self, words: str, total: int) -> Iterator[Callable[[int], None]]:
        done = 0

        def advance(count: int) -> None:
            nonlocal done
            done += count
            self._server.send(Progress(words, done, total))

        advance(0)
        yield advance

    def _wait_for_change(self, since: int) -> bool:
        """False if the server is gone: it sends nothing, so only its end makes the pipe readable."""
        rest = min(_REST_AFTER_READING * (time.time_ns() - since) / 1e9, _MOST_REST_AFTER_READING)
        places, logbook = self._places()
        # A look writes to the logbook itself, so only what happens there afterwards is news.
        before = state_of(places), state_of(logbook)
        while not self._server.poll(max(rest, _LEAST_REST)):
            start = time.process_time()
            if before[0].changed_since(since) or before != (state_of(places), state_of(logbook)):
                return True
            rest = _REST_AFTER_CHECK * (time.process_time() - start)
        return False

    def _places(self) -> tuple[list[str], list[str]]:
        """Where the runs are, and where the logbook is. A bucket or an archive is read only once."""
        if self._round is None:
            return [home for source in harnesses() for home in source.homes()], [logbook_folder()]
        store, root, _ = self._round
        return [root] * store.on_disk, []
