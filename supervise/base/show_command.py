"""The command line that opens an agent's conversation, for every place that points to one."""

import shlex
from contextvars import ContextVar

from supervise.base.text import one_line

# The options that the run was read with, where `show` would not find the same run without them.
READ_WITH: ContextVar[tuple[str, ...]] = ContextVar("read_with", default=())


def show_command(run_ref: str, worker: str | None = None, step: int | range | None = None) -> str:
    """Quoted for a shell. `worker` is an id or a name, and None for the supervisor."""
    words = _words("show", run_ref)
    if worker:
        words += "--worker", worker
    if step is not None:
        first, last = (step, step) if isinstance(step, int) else (step[0], step[-1])
        words += "--step", str(first) if first == last else f"{first}:{last}"
    return one_line(shlex.join(words))


def report_command(run_ref: str) -> str:
    return one_line(shlex.join([*_words("report", run_ref), "--open"]))


def profile_command(run_ref: str) -> str:
    return one_line(shlex.join(_words("profile", run_ref)))


def _words(command: str, run_ref: str) -> list[str]:
    # A run that was piped in has to be piped in again.
    return ["supervise", command, "-" if run_ref.partition("#")[0] == "<stdin>" else run_ref, *READ_WITH.get()]
