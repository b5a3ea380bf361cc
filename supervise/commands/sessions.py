"""The sessions on this machine, each with its summary."""

import os
from functools import cache
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from supervise.base.errors import SuperviseError
from supervise.base.secrets import mask_path
from supervise.base.times import iso_or_none
from supervise.commands.kit.local_sessions import as_recorded, is_inside, local_job, real_folder
from supervise.commands.kit.projects import project_of
from supervise.commands.kit.results import results
from supervise.commands.kit.settings import Settings
from supervise.readers.source import Run, harnesses
from supervise.readers.stores.disk import DISK
from supervise.record.usage import RunUsage, decode_usage

if TYPE_CHECKING:
    from supervise.documents.listings import SessionRow


class SessionFilter(Struct, frozen=True):
    since: int | None = None
    until: int | None = None
    harness: str | None = None
    cwd: str | None = None

    def admits(self, run: Run, usage: RunUsage, settings: Settings) -> bool:
        start, end = usage.overview.started_at, usage.overview.last_active_at
        return (
            self.harness in (None, run.source)
            and (self.since is None or (end is not None and end >= self.since))
            and (self.until is None or (start is not None and start <= self.until))
            and (self.cwd is None or any(is_inside(one, self.cwd, settings) for one in (usage.cwd, usage.project)))
        )


def _newest_first(settings: Settings) -> list[tuple[Run, RunUsage]]:
    job, runs = local_job(settings)
    pairs = [(task.run, decode_usage(result.summary)) for task, result in results(job, runs)] if runs else []
    project = cache(project_of)
    for _, usage in pairs:
        usage.project = project(usage.cwd)
    return sorted(pairs, key=lambda pair: iso_or_none(pair[1].overview.last_active_at) or "", reverse=True)


def find_sessions(settings: Settings, wanted: SessionFilter) -> list[tuple[Run, RunUsage]]:
    """Newest first, each under the name of its source."""
    found = _newest_first(settings)
    return [(run, replace(usage, harness=run.source)) for run, usage in found if wanted.admits(run, usage, settings)]


def session_rows(sessions: list[tuple[Run, RunUsage]]) -> "list[SessionRow]":
    from supervise.documents.listings import SessionRow

    return [
        SessionRow(
            harness=usage.harness,
            session_id=usage.overview.supervisor_id,
            path=mask_path(DISK.ref(run.path)),
            cwd=usage.cwd,
            project=usage.project,
            title=usage.title,
            started_at=iso_or_none(usage.overview.started_at),
            ended_at=iso_or_none(usage.overview.ended_at),
            workers=usage.overview.workers,
            all_in_usd=usage.overview.all_in_usd,
            estimated_usd=usage.overview.estimated_usd,
            status=usage.overview.status,
            unrecorded_calls=usage.unrecorded_calls,
        )
        for run, usage in sessions
    ]


def no_session_words(*, is_filtered: bool) -> str:
    if is_filtered:
        return "No session was found. Try without --since, --until, --harness or --cwd."
    homes = ", ".join(home for source in harnesses() for home in source.homes())
    return f"No session was found in {homes}. If yours are elsewhere, give their folder to `supervise round`."


def last_session(settings: Settings) -> tuple[str, str]:
    """The newest session of the current folder, or else of any, and a sentence that says which."""
    sessions = _newest_first(settings)
    if not sessions:
        raise SuperviseError(no_session_words(is_filtered=False))
    folder = as_recorded(os.curdir, settings)
    here = next((pair for pair in sessions if real_folder(pair[1].cwd) == folder), None)
    run, usage = here or sessions[0]
    which = (
        "The newest session of this folder" if here else f"This folder has no session. The newest, from {usage.cwd},"
    )
    path = f"{run.path}#{run.session}" if run.session else run.path
    return path, f"{which} is {run.source} {usage.overview.supervisor_id or run.path}."
