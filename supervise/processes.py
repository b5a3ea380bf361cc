"""A pool of worker processes that never outlives the command."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import ProcessPoolExecutor


def process_pool(jobs: int) -> ProcessPoolExecutor:
    # A fork saves every import, but is safe only with one thread, and polars and obstore start threads of their own.
    can_fork = sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1
    return ProcessPoolExecutor(jobs, multiprocessing.get_context("fork" if can_fork else "spawn"), _settle_in)


def _settle_in() -> None:
    # Ctrl-C reaches the whole process group, and is the parent's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()
    gc.set_threshold(100_000)
    threading.Thread(target=_leave_with_parent, daemon=True).start()


def _leave_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
