"""A run that the viewer has found, and what it knows of all of them at one moment."""

from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from typing import TYPE_CHECKING

from supervise.base.secrets import mask_path
from supervise.readers.source import Run
from supervise.readers.stores.base import Store
from supervise.record.listed import ListedRun

if TYPE_CHECKING:
    from supervise.documents.rollup import Cell


def key_of(name: str) -> str:
    return blake2b(name.encode(errors="backslashreplace"), digest_size=8).hexdigest()


@dataclass
class Found:
    # Stands for the run in an address, and is the same at every start.
    key: str
    store: Store
    run: Run
    # As its report and its usage name it.
    run_ref: str
    listed: ListedRun
    # Its cell as JSON, once it has been analysed.
    summary: bytes | None = None
    # Where the logbook saw its files.
    logged_path: str | None = None

    @cached_property
    def cell(self) -> "Cell | None":
        from supervise.documents.rollup import Cell

        if self.summary is None:
            return None
        cell = Cell.model_validate_json(self.summary)
        return cell if cell.own_instance else cell.model_copy(update={"place": self.listed.instance})


@dataclass(frozen=True)
class Progress:
    # Such as "Reading sessions".
    words: str
    done: int = 0
    total: int = 0


@dataclass(frozen=True)
class LooseSpend:
    """What a round spent outside its runs. It counts in the round's total only."""

    cells: "tuple[Cell, ...]" = ()


@dataclass(frozen=True)
class Snapshot:
    # By their keys.
    runs: dict[str, Found] = field(default_factory=dict)
    loose: LooseSpend = LooseSpend()
    # None once every run has been read and analysed.
    progress: Progress | None = None
    # Why the last look at the runs failed.
    failure: str | None = None
    # Grows whenever the runs change. 0 before the first are read.
    version: int = 0

    @cached_property
    def by_ref(self) -> dict[str, Found]:
        """By each of its names. Usage names a session by its id, and a hit or a profile by its path."""
        runs = self.runs.values()
        return {
            **{name: found for found in runs for name in (found.listed.supervisor_id, found.logged_path) if name},
            **{mask_path(found.run.ref(found.store)): found for found in runs},
            **{found.run_ref: found for found in runs},
        }
