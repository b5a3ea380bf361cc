"""A pool of worker processes that never outlives the command, and never hangs when one is killed.

The standard library's pool sends all results down one pipe, and waits for good if a worker dies halfway through
writing to it. Here each worker has a pipe of its own, which its death closes.
"""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from functools import partial
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any, ParamSpec, TypeVar

T = TypeVar("T")
P = ParamSpec("P")

# With its next call already waiting, a worker never idles while the parent is busy.
_CALLS_IN_HAND = 2
# The threads that talk to the workers wait this long for their turn at every read of a pipe. At Python's own 5 ms,
# the workers idle while the main thread imports or computes, and a command takes 7% longer.
_SWITCH_SECONDS = 0.0002


def can_fork() -> bool:
    """A fork saves every import, but is safe only with one thread, and polars and obstore start their own."""
    return sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1


class _Worker:
    def __init__(self, context: Any) -> None:
        self._pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self.process.start()
        theirs.close()
        self._sending, self._receiving = threading.Lock(), threading.Lock()

    def call(self, work: Callable[[], T]) -> T:
        try:
            with self._sending:
                self._pipe.send(work)
                # Taken before the next call is sent, so that answers go to callers in order.
                self._receiving.acquire()
            try:
                answer: tuple[T, Exception | None] = self._pipe.recv()
            finally:
                self._receiving.release()
        except (EOFError, OSError):
            raise BrokenExecutor("a worker process died") from None
        if answer[1]:
            raise answer[1]
        return answer[0]


class ProcessPool(ThreadPoolExecutor):
    def __init__(self, jobs: int) -> None:
        context = multiprocessing.get_context("fork" if can_fork() else "spawn")
        self._workers = [_Worker(context) for _ in range(jobs)]
        self._free: SimpleQueue[_Worker] = SimpleQueue()
        for worker in self._workers * _CALLS_IN_HAND:
            self._free.put(worker)
        super().__init__(jobs * _CALLS_IN_HAND)
        self._usual_switch_seconds = sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_SECONDS)

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return super().submit(self._call, partial(fn, *args, **kwargs))

    def _call(self, work: Callable[[], T]) -> T:
        worker = self._free.get()
        try:
            return worker.call(work)
        finally:
            self._free.put(worker)

    def __exit__(self, *error: object) -> None:
        """Calls in hand are finished, so that no file is left half-written. The rest are dropped."""
        try:
            self.shutdown(cancel_futures=True)
        finally:
            sys.setswitchinterval(self._usual_switch_seconds)
            for worker in self._workers:
                worker.process.kill()
            for worker in self._workers:
                worker.process.join()


def _serve(pipe: Connection) -> None:
    # Ctrl-C and a job's cancellation reach the whole process group, and are the parent's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    gc.freeze()
    gc.set_threshold(100_000)
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    try:
        while True:
            pipe.send(_answer(pipe.recv()))
    except (EOFError, OSError):
        os._exit(1)


def _answer(work: Callable[[], T]) -> tuple[T | None, Exception | None]:
    try:
        return work(), None
    except Exception as error:
        return None, error


def _leave_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
