"""The work on a batch of runs: the same code in this process, in a pool and on a cluster."""

import os
from functools import partial
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from supervise.bundle import Bundle
from supervise.errors import StoreDownError, SuperviseError, cause
from supervise.files import remove_stale_drafts
from supervise.findings import Note
from supervise.measured import Unavailable
from supervise.output import RUN_STEM, Destination, write_documents
from supervise.readers.artifacts import join
from supervise.readers.base import Store
from supervise.readers.directory.layout import place_of
from supervise.readers.discovery import Run
from supervise.readers.registry import try_reader
from supervise.readers.stores.watched import Inputs, Stamps, WatchedStore
from supervise.rounds.saved import Saved
from supervise.settings import Settings

if TYPE_CHECKING:
    from supervise.models.report import Report

_REMOTE_RUNS_AT_ONCE = 8


class Job(Struct, frozen=True):
    """What all runs of a round share."""

    store: Store
    root: str
    settings: Settings
    writes: bool = False
    # None means each run's own folder.
    report_dir: Destination | None = None
    html: bool = False

    def place_for(self, run: Run, stem: str) -> tuple[Destination, str] | None:
        if self.writes and self.report_dir:
            return self.report_dir, stem
        return (Destination(run.path), RUN_STEM) if self.writes and run.is_folder and self.store.on_disk else None

    @property
    def target(self) -> str:
        return f"{self.report_dir.ref('') if self.report_dir else ''}:{self.html}" if self.writes else ""


class Basis(Struct, array_like=True):
    """What a saved result rests on, and what was written from it."""

    target: str
    run: Run
    inputs: Inputs
    outputs: Stamps


class Task(Struct, array_like=True):
    index: int
    run: Run
    stem: str
    saved: Saved | None


class Done(Struct, array_like=True):
    index: int
    # None when the saved result still stands.
    result: Saved | None = None
    lasting: bool = True
    write_failure: str | None = None


decode_basis = msgspec.msgpack.Decoder(Basis).decode


def run_batch(job: Job, tasks: list[Task]) -> list[Done]:
    if job.store.on_disk and not os.path.exists(job.root):
        raise StoreDownError(f"Cannot read {job.store.ref(job.root)}: it is gone, or not shared with the workers")
    if not (job.store.remote or (job.report_dir and job.report_dir.bucket)):
        return [_run_task(job, task) for task in tasks]
    from concurrent.futures import ThreadPoolExecutor

    threads = ThreadPoolExecutor(_REMOTE_RUNS_AT_ONCE)
    try:
        return list(threads.map(partial(_run_task, job), tasks))
    finally:
        threads.shutdown(cancel_futures=True)


def _run_task(job: Job, task: Task) -> Done:
    place = job.place_for(task.run, task.stem)
    if task.saved:
        basis = decode_basis(task.saved.basis)
        if basis.run == task.run and basis.inputs.unchanged(job.store):
            if place is None or (basis.target == job.target and _still_written(basis.outputs, *place)):
                return Done(task.index)
            if task.saved.report:
                from supervise.models.report import Report

                return finish(job, task, Report.model_validate_json(task.saved.report), basis.inputs)
    from supervise.loading import report_on

    store = WatchedStore(job.store)
    try:
        report = report_on(read_run(store, task.run, job.settings), job.settings)
    except StoreDownError:
        raise
    except Exception as error:
        return fail(job, task, cause(error))
    return finish(job, task, report, None if store.faulted else store.inputs)


def _still_written(outputs: Stamps, to: Destination, stem: str) -> bool:
    try:
        intact = all(to.store.stamp(join(to.folder, name)) == stamp for name, stamp in outputs.items())
    except OSError:
        return False
    return intact and f"{stem}.json" in outputs


def read_run(store: Store, run: Run, settings: Settings) -> Bundle:
    options = settings.reading
    if run.is_folder:
        from supervise.readers.directory.reader import DirectoryReader

        return DirectoryReader(store, run.path, store.list(run.path) or {}, options).read()
    reader = try_reader(run.reader, store, run.path, replace(options, session=run.session, members=run.members, jobs=1))
    if reader is None:
        raise SuperviseError(f"it is no longer what the {run.reader} reader takes")
    return reader.read()


def unreadable_run(store: Store, run: Run, why: str) -> Bundle:
    """Stands in for a run, so that it stays in its round with nothing measured."""
    reason, place = Unavailable(f"the run is unreadable ({why})"), place_of(run.path)
    return Bundle(
        run_ref=run.ref(store),
        instance_id=place.instance_id,
        arm=place.arm,
        rep=place.rep,
        tag=place.tag,
        journal=reason,
        state=reason,
        result=reason,
        judge=reason,
        notes=(Note("unreadable-run", f"The run could not be read: {why}"),),
    )


def fail(job: Job, task: Task, why: str) -> Done:
    from supervise.loading import report_on

    return finish(job, task, report_on(unreadable_run(job.store, task.run, why), job.settings), None)


def finish(job: Job, task: Task, report: "Report", inputs: Inputs | None) -> Done:
    """Writes a run's files. Without `inputs`, its result is for this round only."""
    from supervise.experiments.cells import cell_of

    done, document = Done(task.index, lasting=inputs is not None), report.to_json()
    outputs: Stamps = {}
    if place := job.place_for(task.run, task.stem):
        try:
            if job.report_dir is None:
                remove_stale_drafts(task.run.path)
            outputs = write_documents(report, document, *place, html=job.html)
        except StoreDownError:
            raise
        except SuperviseError as error:
            done.write_failure = str(error)
    try:
        basis = msgspec.msgpack.encode(Basis(job.target, task.run, inputs or Inputs(), outputs))
    except UnicodeEncodeError:
        # A file name that is not UTF-8.
        basis, done.lasting = b"", False
    done.result = Saved(basis, cell_of(report).model_dump_json().encode(), document)
    return done
