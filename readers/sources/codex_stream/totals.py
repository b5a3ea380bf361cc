"""A stream's usage is a running total of its thread, over resumes too. So totals are never added, but threads are."""

from collections.abc import Iterable

from supervise.readers.sources.codex_stream.scanner import Process, Stream
from supervise.record.journal import Tokens

_COUNTS = ("input", "output", "cache_read", "cache_write", "reasoning")


def by_thread(stream: Stream) -> dict[str, list[Process]]:
    """A process that lost its first line is taken for the next one's thread, so that nothing can count twice."""
    first = next((process.thread for process in stream.processes if process.thread), "")
    threads: dict[str, list[Process]] = {}
    for process in stream.processes:
        threads.setdefault(process.thread or first, []).append(process)
    return threads


def latest_total(processes: Iterable[Process]) -> Tokens | None:
    """The largest, since files may have been joined in any order."""
    totals = [total for process in processes for total in process.totals]
    return max(totals, key=lambda total: (total.input or 0, total.output or 0), default=None)


def is_whole(processes: list[Process]) -> bool:
    """Whether the latest total covers every turn."""
    totals = [total for process in processes for total in process.totals]
    end = processes[-1].turn.end
    is_readable = all(total.input is not None for total in totals) or totals[-1] is latest_total(processes)
    return end is not None and end.how == "done" and is_readable


def has_a_free_turn(processes: list[Process], before: Tokens | None) -> bool:
    """Whether a turn completed and left the total where it was. Codex counts zeros if the provider sends no usage."""
    inputs = [total.input for process in processes for total in process.totals if total.input is not None]
    return 0 in inputs or len(set(inputs)) < len(inputs) or bool(before and inputs and max(inputs) == before.input)


def since(total: Tokens, earlier: Tokens) -> Tokens:
    """A count that the earlier version did not print was zero."""
    rest = Tokens()
    for name in _COUNTS:
        if (count := getattr(total, name)) is not None:
            setattr(rest, name, max(0, count - (getattr(earlier, name) or 0)))
    return rest
