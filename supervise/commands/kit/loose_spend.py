"""Spend that is in no run, such as a trace of one call. It counts in a round's total, and in nothing else."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from supervise.commands.kit.jobs import Job
from supervise.commands.kit.results import cells_of
from supervise.commands.kit.settings import ExecutionOptions
from supervise.readers.source import Run

if TYPE_CHECKING:
    from supervise.documents.rollup import Cell


def without_loose_spend(job: Job, found: list[Run]) -> "tuple[list[Run], list[Cell]]":
    """The real runs among what a search found, and the cells of the rest."""
    if not (loose := [run for run in found if run.is_loose_spend]):
        return found, []
    # Saving these would push out the saved results of the runs.
    settings = replace(job.settings, execution=ExecutionOptions(jobs=1, saves_results=False))
    return [run for run in found if not run.is_loose_spend], cells_of(Job(job.store, job.root, settings), loose)[0]
