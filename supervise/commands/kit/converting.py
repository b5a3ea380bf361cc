"""Turns a round's runs into the pieces of an export, a batch to a process. Nothing is saved."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, nullcontext
from functools import partial
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from supervise.commands.kit.batches import in_batches
from supervise.commands.kit.jobs import Job, RunTask
from supervise.commands.kit.ledgers import refuse_shared_verdicts
from supervise.commands.kit.outputs import existing_outputs, refuse_files_read
from supervise.commands.kit.parsing import parsed_groups, unreadable
from supervise.commands.kit.settings import ExecutionOptions, Settings
from supervise.readers.source import Run
from supervise.readers.stores.watched import Inputs, WatchedStore
from supervise.record.tree import Tree

T = TypeVar("T")


class Batch(NamedTuple):
    # Read as they are asked for. A run that cannot be read is a tree that says so.
    trees: Iterable[Tree]
    settings: Settings
    # The first one's place in the round.
    start: int = 0


class _Piece(Struct):
    start: int
    size: int
    made: Any
    # Only where the output exists, and so might be one of them.
    inputs: list[Inputs]


def converted(job: Job, runs: list[Run], convert: Callable[[Batch], T]) -> Generator[T, None, None]:
    """In the order of `runs`."""
    refuse_shared_verdicts(job, runs, {})
    execution, outputs = job.settings.execution, existing_outputs(job.settings)
    in_workers = ExecutionOptions(force=execution.force, saves_rates=execution.saves_rates)
    job = replace(job, settings=replace(job.settings, execution=in_workers))
    tasks = (RunTask(index, run, "") for index, run in enumerate(runs))
    files = [run.ref(job.store) if run.contents else run.path for run in runs]
    work: Any = partial(_convert, job, convert, bool(outputs))
    give_up: Any = partial(_give_up, job, convert)
    batches: Generator[list[Any], None, None] = in_batches(work, give_up, tasks, files, len(runs), execution)
    waiting, turn = dict[int, _Piece](), 0
    progress = execution.progress(len(runs)) if execution.progress else nullcontext(lambda count: None)
    with closing(batches), progress as advance:
        for pieces in batches:
            advance(sum(piece.size for piece in pieces))
            waiting |= {piece.start: piece for piece in pieces}
            while piece := waiting.pop(turn, None):
                turn += piece.size
                for inputs in piece.inputs:
                    refuse_files_read(outputs, inputs)
                yield piece.made


def _convert(job: Job, convert: Callable[[Batch], T], notes_inputs: bool, tasks: list[RunTask]) -> list[_Piece]:
    inputs: list[Inputs] = []

    def trees() -> Iterator[Tree]:
        for group in parsed_groups(job, tasks, map):
            inputs.extend(run.store.inputs for run in group if notes_inputs)
            yield from (run.tree for run in group)

    return [_Piece(tasks[0].index, len(tasks), convert(Batch(trees(), job.settings, tasks[0].index)), inputs)]


def _give_up(job: Job, convert: Callable[[Batch], T], task: RunTask) -> _Piece:
    tree = unreadable(task, WatchedStore(job.store), "its worker process died twice").tree
    return _Piece(task.index, 1, convert(Batch([tree], job.settings, task.index)), [])
