"""Finds Harbor jobs, their trials, and ATIF trajectories that stand alone."""

import posixpath
from collections.abc import Iterator
from functools import partial

from supervise.base.lines import read_document
from supervise.base.measured import Unavailable
from supervise.readers.kit.artifacts import for_each, join, read_artifact
from supervise.readers.kit.copies import joined_batches, nearest_first
from supervise.readers.source import ReadOptions, Run, Source
from supervise.readers.sources.harbor.files import (
    TRAJECTORY,
    has_trial_name,
    inside,
    is_job,
    is_job_file,
    is_missing,
    is_trial,
    may_be_trajectory,
)
from supervise.readers.stores.base import Listing, Store
from supervise.record.bundle import Bundle
from supervise.record.text import Transcript


class HarborSource(Source):
    description = "a Harbor trial or an ATIF trajectory"
    file_endings = (".json",)

    def recognise(self, store: Store, path: str, options: ReadOptions) -> Run | None:
        if is_missing(store, path):
            return next((run for run in self._trials(store, [path.rpartition("/")[0]]) if run.path == path), None)
        return self._trial(store, path) if store.stamp(path) is None else self._run_of_file(store, path)

    def _run_of_file(self, store: Store, path: str) -> Run | None:
        own_file = next((name for name in (TRAJECTORY, "result.json") if f"/{path}".endswith(f"/{name}")), None)
        if own_file and (trial := self._trial(store, path[: -len(own_file)].removesuffix("/"))):
            return trial
        named = _files_named(store, path)
        return None if named is None else Run(self.name, path, members=named)

    def _trial(self, store: Store, folder: str) -> Run | None:
        listing = store.list(folder) or {}
        return (
            Run(self.name, folder) if is_trial(store, folder, listing) and not is_job(store, folder, listing) else None
        )

    def runs_in_folder(
        self, store: Store, folder: str, listing: Listing, parent: Listing | None, options: ReadOptions
    ) -> list[Run] | None:
        """A job below the search's start is left to `runs_in_files`, which sees all jobs and can tell them apart."""
        above, _, name = folder.rpartition("/")
        if is_job(store, folder, listing):
            # Where a run folder would lie, a job that was left would be taken for one.
            is_due = parent is None or folder.split("/")[-3:-2] == ["runs"]
            return (self._trials(store, [folder]) or None) if is_due else None
        if parent and has_trial_name(name) and is_job(store, above, parent):
            return []
        if is_trial(store, folder, listing):
            return [] if parent and is_job(store, above, parent) else [Run(self.name, folder)]
        # Trials that were copied without their job's files.
        names = _folders(listing)
        is_copy = names and all(map(has_trial_name, names)) and self._trial(store, join(folder, names[0]))
        return self._trials(store, [folder]) if is_copy else None

    def _trials(self, store: Store, jobs: list[str]) -> list[Run]:
        from supervise.readers.sources.harbor.copies import copied_trials
        from supervise.readers.sources.harbor.jobs import cells_of

        trials = {
            job: [
                join(job, name)
                for name in _folders(store.list(job) or {})
                if has_trial_name(name) or self._trial(store, join(job, name))
            ]
            for job in jobs
        }
        # Before the cells are given out, so that a copy of a job does not pass for a second arm.
        copies = copied_trials(store, nearest_first(folder for folders in trials.values() for folder in folders))
        trials = joined_batches(trials, copies, posixpath.basename)
        return [Run(self.name, folder, cell=cell) for folder, cell in cells_of(store, trials).items()]

    def runs_in_files(self, store: Store, paths: list[str], options: ReadOptions) -> list[Run]:
        job_files = for_each(store, paths, partial(is_job_file, store))
        jobs = sorted({path.rpartition("/")[0] for path in paths if job_files[path]})
        found = [run for run in for_each(store, paths, partial(self._run_of_file, store)).values() if run]
        return (self._trials(store, jobs) if jobs else []) + _without_parts(found)

    def copies_among(self, store: Store, runs: list[Run]) -> list[Run]:
        from supervise.readers.sources.harbor.copies import copied_trajectories, copied_trials

        alone = [run for run in runs if run.cell is None and store.stamp(run.path)]
        files = {run.path: sum(store.stamp(part) is not None for part in run.members) for run in alone}
        # Of two alike, the one in a job stays, since it has a place in the round.
        trials = [run.path for run in sorted(runs, key=lambda run: run.cell is None) if run.path not in files]
        copies = {*copied_trials(store, trials), *copied_trajectories(store, files, trials)}
        return [run for run in runs if run.path in copies]

    def copied_session(self, store: Store, run: Run) -> str | None:
        """A trajectory that stands alone may have been converted from a session. A trial has more to tell."""
        from supervise.readers.sources.harbor.copies import session_of

        return session_of(store, run.path) if run.cell is None and store.stamp(run.path) else None

    def read(self, store: Store, run: Run, options: ReadOptions) -> Bundle:
        from supervise.readers.sources.harbor.plan import read_missing
        from supervise.readers.sources.harbor.reader import read_trajectory
        from supervise.readers.sources.harbor.trial import read_trial

        if is_missing(store, run.path):
            return read_missing(store, run, options)
        return (
            read_trajectory(store, run.path) if store.list(run.path) is None else read_trial(store, run.path, options)
        )

    def transcripts(self, store: Store, path: str, agents: list[str]) -> Iterator[Transcript]:
        from supervise.readers.sources.harbor.trial import read_transcripts

        return read_transcripts(store, path, agents)


def _folders(listing: Listing) -> list[str]:
    return [name for name, is_folder in listing.items() if is_folder and name[0] != "."]


def _without_parts(runs: list[Run]) -> list[Run]:
    """A file that another names is a part of that run. Of files that name each other, one stands for all."""
    named = {run.path: run.members for run in runs}
    parts = {path for members in named.values() for path in members}
    kept, reached = [], set[str]()
    for run in sorted(runs, key=lambda run: run.path in parts):
        if run.path not in reached:
            kept.append(run)
            waiting = [run.path]
            while waiting:
                reached.add(path := waiting.pop())
                waiting += set(named.get(path, ())) - reached
    return kept


def _files_named(store: Store, path: str) -> tuple[str, ...] | None:
    """None if the file is no trajectory. One that is cut short is still a run, which names nothing."""
    if not may_be_trajectory(store, path):
        return None
    from supervise.readers.sources.harbor.trajectory import Trajectory

    trajectory = read_document(read_artifact(store, path, path), path, Trajectory)
    if isinstance(trajectory, Unavailable):
        return None if path.endswith(".jsonl") else ()
    if not trajectory.schema_version.startswith("ATIF-v"):
        return None
    paths = (inside(store, path.rpartition("/")[0], name) for name in trajectory.files_named())
    return tuple(dict.fromkeys(filter(None, paths)))
