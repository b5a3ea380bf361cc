"""Slow work for a screen, in a process of its own, so that it holds up no other and leaves no memory behind.

The process is spawned: the server has threads, and so must not fork.
"""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any, TypeAlias

from msgspec.structs import replace

from supervise.base.errors import SuperviseError, cause
from supervise.commands.kit.settings import ExecutionOptions, Settings

# Yields its results. It must be possible to pickle it.
Work: TypeAlias = Callable[[Settings], Iterator[Any]]

_JOBS_KEPT = 3
# While a session runs, the runs change all the time. An answer stands for this long even so.
_FRESH_SECONDS = 10
_NICENESS = 5


class BackgroundJob:
    def __init__(self, work: Work, settings: Settings, version: int) -> None:
        self.results: list[Any] = []
        self.warnings: list[str] = []
        # Runs done, and runs in all.
        self.progress: tuple[int, int] | None = None
        self.failure: str | None = None
        self.ended_at: float | None = None
        self.version = version
        self._changed = threading.Condition()
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe(duplex=False)
        self._process = context.Process(target=_run, args=(work, settings, theirs), daemon=True)
        self._process.start()
        theirs.close()
        threading.Thread(target=self._follow, args=(ours,), daemon=True).start()

    def wait(self, seconds: float) -> tuple[list[Any], bool]:
        """The results so far, and whether they are all."""
        with self._changed:
            self._changed.wait_for(lambda: self.ended_at, seconds)
            return list(self.results), self.ended_at is not None

    def stop(self) -> None:
        self._process.kill()

    def _follow(self, pipe: Connection) -> None:
        kind, news = "", None
        with pipe, suppress(EOFError, OSError):
            while kind != "end":
                kind, news = pipe.recv()
                if kind == "result":
                    self.results.append(news)
                elif kind == "warning":
                    self.warnings.append(news)
                elif kind == "progress":
                    self.progress = news
        with self._changed:
            self.failure = news if kind == "end" else "The process that read the runs was ended. Load the page again."
            self.ended_at = time.monotonic()
            self._changed.notify_all()
        self._process.join()


class BackgroundJobs:
    """A screen's last few, so that another page of an answer, or another view of it, costs nothing."""

    def __init__(self) -> None:
        self._jobs: dict[Hashable, BackgroundJob] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable, work: Work, settings: Settings, version: int, *, goes_on: bool) -> BackgroundJob:
        """`version` is that of the runs. A reader who `goes_on` with an answer gets the same one, however old."""
        with self._lock:
            job = self._jobs.pop(key, None)
            if job is None or (not goes_on and _is_stale(job, version)):
                job = BackgroundJob(work, settings, version)
            self._jobs[key] = job
            if len(self._jobs) > _JOBS_KEPT:
                self._jobs.pop(next(iter(self._jobs))).stop()
            return job


def _is_stale(job: BackgroundJob, version: int) -> bool:
    if job.ended_at is None:
        return False
    return bool(job.failure) or (job.version != version and time.monotonic() - job.ended_at > _FRESH_SECONDS)


def _run(work: Work, settings: Settings, server: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform != "win32":
        os.nice(_NICENESS)
    # To the server it stays a daemon, which is ended with it. But one that knows that may not start a pool.
    multiprocessing.current_process().daemon = False

    @contextmanager
    def progress(total: int) -> Iterator[Callable[[int], None]]:
        done = 0

        def advance(count: int) -> None:
            nonlocal done
            done += count
            server.send(("progress", (done, total)))

        yield advance
        server.send(("progress", None))

    execution = ExecutionOptions(
        jobs=settings.execution.jobs, progress=progress, warn=lambda words: server.send(("warning", words))
    )
    failure = None
    with suppress(ConnectionError):
        try:
            for result in work(replace(settings, execution=execution)):
                server.send(("result", result))
        except Exception as error:
            failure = str(error) if isinstance(error, SuperviseError) else cause(error)
        server.send(("end", failure))
