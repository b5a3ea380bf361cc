"""What goes to a worker process and comes back: a job, and a task for each of its runs."""

import posixpath
from typing import TYPE_CHECKING

from msgspec import Struct, msgpack

from supervise.commands.kit.settings import Settings
from supervise.readers.source import Run
from supervise.readers.stores.base import Store
from supervise.readers.stores.watched import Inputs, Stamps
from supervise.record.profile import Question
from supervise.storage.cache.results import CacheManifest, SavedResult
from supervise.storage.reports import ROUND_STEM, RUN_STEM, Destination

if TYPE_CHECKING:
    from supervise.storage.logbook.sightings import Sighting


class RunTask(Struct):
    index: int
    run: Run
    # What its files are called under a report folder.
    stem: str
    # At first the saved result, if any. In the end the result that stands.
    result: SavedResult | None = None
    is_renewed: bool = False
    # False when a read failed, so that the result is for this round only.
    is_lasting: bool = True
    write_failure: str | None = None
    # What the logbook is to get, in a job that `sights`. A run that could not be read has none.
    sighting: "Sighting | None" = None
    is_unreadable: bool = False


class Job(Struct, frozen=True):
    """What all runs of a round share."""

    store: Store
    root: str
    settings: Settings
    writes: bool = False
    # None means each run's own folder.
    report_dir: Destination | None = None
    html: bool = False
    # Each run's summary is its `RunUsage` and not its `Cell`, and no report is made.
    usage_only: bool = False
    # False when no report is written, saved or returned, so that only the cells are wanted.
    needs_reports: bool = True
    # Its runs are sessions of this machine, for the logbook.
    sights: bool = False
    # With `usage_only`: each run's `RunProfile` for this question takes the place of its report.
    question: Question | None = None

    def place_for(self, task: RunTask) -> tuple[Destination, str] | None:
        """The folder and stem of a run's files."""
        if self.writes and self.report_dir:
            return self.report_dir, task.stem
        if not (self.writes and task.run.owns_folder and self.store.on_disk):
            return None
        return (Destination(self.root), task.stem) if task.stem else (Destination(task.run.path), RUN_STEM)

    def keep_result(self, task: RunTask, result: SavedResult, inputs: Inputs, outputs: Stamps) -> None:
        """Gives a task its new result, with the manifest that a later round checks it by."""
        task.result, task.is_renewed = result, True
        manifest = CacheManifest(self.target, task.run.as_saved(), inputs, outputs, self.settings.named_files)
        try:
            result.manifest = msgpack.encode(manifest)
        except UnicodeEncodeError:
            # A file name that is not UTF-8.
            task.is_lasting = False

    def round_link(self, task: RunTask) -> str:
        """The way from a run's page to the round's."""
        up = "." if task.stem else posixpath.relpath(self.root, task.run.path)
        return f"{up}/{ROUND_STEM}.html"

    @property
    def target(self) -> str:
        """Saved results were written for one target. A page in its run's folder links to the root."""
        place = self.report_dir.ref("") if self.report_dir else self.root * self.html
        return f"{place}:{self.html}" if self.writes else ""
