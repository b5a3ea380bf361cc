"""One look at this machine's sessions: those whose files are there, and those that only the logbook has."""

import os
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from supervise.commands.kit.jobs import Job, RunTask
from supervise.commands.kit.local_sessions import local_job
from supervise.commands.kit.logbook import Logbook
from supervise.commands.kit.projects import project_of
from supervise.commands.kit.results import results
from supervise.commands.kit.settings import Settings
from supervise.readers.find.discovery import local_sessions
from supervise.readers.source import Run, built_in
from supervise.readers.sources.logbook.entries import Entry
from supervise.readers.stores.disk import DISK
from supervise.readers.stores.kept import logbook_folder
from supervise.record.profile import Question
from supervise.record.usage import Files, RunUsage, decode_usage
from supervise.storage.cache.results import SavedResult
from supervise.storage.logbook.sightings import Sighting

# Each write waits for the disk, and holds its sightings in memory until then.
_SIGHTINGS_AT_ONCE = 250


class Session(NamedTuple):
    # What `usage` was worked out from. The task's run is the logbook's if the files no longer tell it all.
    job: Job
    task: RunTask
    usage: RunUsage
    # Where its files are, if any are there.
    run: Run | None
    entry: Entry | None


class Look(NamedTuple):
    sessions: list[Session]
    # When the logbook first saw any of these harness folders.
    began_at: int | None
    # Workers whose files outlasted their session's. They count in that session.
    left_workers: list[Session]


def look(settings: Settings, *, with_profiles: bool = False) -> Look:
    """Adds what is new to the logbook, unless the settings save nothing."""
    runs = local_sessions(settings.searching)
    logbook = Logbook(settings, runs)
    logbook.load()
    # A profile adds little to reading a session, and saves `profile` from reading it again.
    question = Question() if with_profiles or settings.execution.saves_results else None
    job = replace(local_job(settings, sights=logbook.is_of_use), question=question)
    tasks = list(_read(job, runs, logbook, with_profiles)) if runs else []
    unreadable = [task.run for task in tasks if task.is_unreadable]
    logged = logbook.runs(unreadable)
    local_project, has_copies = cache(project_of), job.store is not DISK

    @cache
    def on_disk(source: str) -> set[Run]:
        return set(local_sessions(settings.searching, [built_in(source)], DISK))

    def is_present(run: Run) -> bool:
        """A database outlasts its sessions, and a moved session's path may be that of its kept copy."""
        if not has_copies:
            return True
        if run.session:
            return run in on_disk(run.source)
        name = os.path.basename(run.path)
        return any(os.path.lexists(path) for path in (run.path, *run.members) if path.endswith(name))

    def session(job: Job, task: RunTask, run: Run | None, entry: Entry | None) -> Session:
        assert task.result
        usage = decode_usage(task.result.summary)
        files: Files = "gone" if run is None else "present" if is_present(run) else "kept"
        usage.harness, usage.files = entry.harness if entry else task.run.source, files
        is_remembered = entry and entry.project and not settings.reading.no_text
        usage.project = entry.project if entry and is_remembered else local_project(usage.cwd)
        return Session(job, task, usage, run, entry)

    found, left, with_files = [], [], {}
    for task in tasks:
        entry = logbook.entry_of(task.run)
        if entry and entry.id in logbook.left_workers:
            left.append(session(job, task, task.run, entry))
        elif entry and (entry.is_restored or task.is_unreadable):
            with_files[entry.id] = task.run
        else:
            found.append(session(job, task, task.run, entry))
    if logged:
        job = Job(DISK, logbook_folder(), settings, usage_only=True, question=question)
        read = results(job, [run for run, _, _ in logged], with_reports=with_profiles)
        for (task, _), (_, entry, _) in zip(read, logged, strict=True):
            found.append(session(job, task, with_files.get(entry.id), entry))
    return Look(found, min((entry.first_look for entry in logbook.entries), default=None), left)


def _read(job: Job, runs: list[Run], logbook: Logbook, with_profiles: bool) -> Iterator[RunTask]:
    def is_logged(run: Run, saved: SavedResult) -> bool:
        entry = logbook.entry_of(run)
        return not job.sights or (entry is not None and entry.read_from == saved.read_from)

    waiting: list[Sighting] = []
    for task, _ in results(job, runs, with_reports=with_profiles, may_stand=is_logged):
        if task.sighting:
            waiting.append(task.sighting)
            task.sighting = None
        if len(waiting) == _SIGHTINGS_AT_ONCE:
            logbook.add(waiting)
            waiting = []
        yield task
    logbook.add(waiting)
