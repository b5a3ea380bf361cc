"""What `sessions` and `usage` share: the sessions on this machine, and their projects."""

import os
from pathlib import Path

from supervise.base.secrets import mask
from supervise.commands.kit.jobs import Job
from supervise.commands.kit.settings import Settings
from supervise.readers.stores.kept import local_store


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
