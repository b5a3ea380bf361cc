"""What `sessions` and `usage` share: the sessions on this machine, and their projects."""

import os
from pathlib import Path

from msgspec import Struct

from supervise.base.secrets import mask
from supervise.commands.kit.jobs import Job
from supervise.commands.kit.settings import Settings
from supervise.readers.stores.kept import local_store
from supervise.record.usage import RunUsage


class SessionFilter(Struct, frozen=True):
    since: int | None = None
    until: int | None = None
    harness: str | None = None
    cwd: str | None = None

    def admits(self, usage: RunUsage, settings: Settings) -> bool:
        start, end = usage.overview.started_at, usage.overview.last_active_at
        return (
            self.harness in (None, usage.harness)
            and (self.since is None or (end is not None and end >= self.since))
            and (self.until is None or (start is not None and start <= self.until))
            and (self.cwd is None or any(is_inside(one, self.cwd, settings) for one in (usage.cwd, usage.project)))
        )


def local_job(settings: Settings, *, sights: bool = False) -> Job:
    """`sessions`, `usage` and `hook` share their saved results."""
    return Job(local_store(), os.sep, settings, usage_only=True, sights=sights)


def real_folder(project: str | None) -> Path | None:
    return Path(os.path.realpath(project)) if project and "\0" not in project else None


def is_inside(project: str | None, folder: str, settings: Settings) -> bool:
    real = real_folder(project)
    return real is not None and real.is_relative_to(as_recorded(folder, settings))


def as_recorded(folder: str, settings: Settings) -> Path:
    real = os.path.realpath(folder)
    if not settings.reading.no_text:
        return Path(mask(real))
    from supervise.parse.placeholders import path_placeholder

    return Path(path_placeholder(real))
