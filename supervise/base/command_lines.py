"""The command lines that an output ends in. Each is quoted for a shell, and repeats what the user typed for it."""

import shlex
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import NamedTuple

from supervise.base.secrets import mask_path
from supervise.base.text import one_line

_FINDING = ("reader", "opencode_db", "no_opencode", "prices")
_READING = (*_FINDING, "ledger", "no_text")
_FILTERS = ("since", "until", "harness", "cwd", "timezone")
# The options that each command takes over from the one that prints it.
_REPEATED = {
    "show": (*_FINDING, "supervisor", "session"),
    "report": (*_READING, "supervisor", "session", "ws", "patch"),
    "profile": (*_READING, *_FILTERS, "compact_at", "reprice", "no_write"),
    "usage": (*_READING, *_FILTERS, "no_write"),
    "sessions": _FILTERS,
    "round": (*_READING, "report_dir"),
    "runs": _READING,
    "compare": (*_READING, "history"),
}


class Origin(NamedTuple):
    """A source of runs, and an arm's name there."""

    source: str
    # None if the arm is all that the source holds.
    arm: str | None


class Typed(NamedTuple):
    """What the user typed, which no document holds."""

    command: str = ""
    source: str | None = None
    # The words of each option, by its name.
    options: Mapping[str, list[str]] = {}
    # Where each compared arm came from.
    origins: Mapping[str, list[Origin]] | None = None
    # A shorter name that opens the same run.
    short_name: Callable[[str], str] = str


# None outside the command line.
TYPED: ContextVar[Typed | None] = ContextVar("typed", default=None)


def typed() -> Typed:
    return TYPED.get() or Typed()


def command_line(command: str, run: str | None, *more: str) -> str:
    options = [word for name, words in typed().options.items() if name in _REPEATED[command] for word in words]
    return _line(command, run, *map(mask_path, options), *more)


def on_same_source(command: str, *more: str) -> str:
    source = typed().source
    return command_line(command, source and mask_path(source), *more)


def show_command(run_ref: str, worker: str | None = None, step: int | range | None = None) -> str:
    """`worker` is an id or a name, and None for the supervisor."""
    words = ["--worker", worker] if worker else []
    if step is not None:
        first, last = (step, step) if isinstance(step, int) else (step[0], step[-1])
        words += "--step", str(first) if first == last else f"{first}:{last}"
    return _on_run("show", run_ref, *words)


def report_command(run_ref: str) -> str:
    return _on_run("report", run_ref, "--open")


def run_report_command(run_ref: str, verdict_file: str | None) -> str:
    """For a run of a list, which writes nothing."""
    return _on_run("report", run_ref, *(("--ledger", verdict_file) if verdict_file else ()), "--no-write")


def profile_command(run_ref: str) -> str:
    return _on_run("profile", run_ref)


def runs_commands(arm: str, *filters: str, is_only_arm: bool) -> list[str]:
    """There is none for an arm that came from no runs, or outside the command line."""
    _, source, _, origins, _ = typed()
    if origins is None:
        origins = {arm: [Origin(source, None if is_only_arm else arm)]} if source else {}
    return [
        command_line("runs", mask_path(source), *(("--arm", mask_path(name)) if name else ()), *filters)
        for source, name in origins.get(arm, [])
    ]


def _on_run(command: str, run_ref: str, *more: str) -> str:
    # A run that was piped in has to be piped in again.
    run = "-" if run_ref.partition("#")[0] == "<stdin>" else run_ref
    # A round's reports are made in other processes and kept, so they never depend on what was typed.
    return _line(command, run, *more) if typed().command == "round" else command_line(command, run, *more)


def _line(command: str, run: str | None, *more: str) -> str:
    named = [typed().short_name(run)] if run else []
    return one_line(shlex.join(["supervise", command, *named, *more]))
