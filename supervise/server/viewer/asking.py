"""How a screen gets what a background job has so far. `pending.js` asks again until it has it all."""

from collections.abc import Hashable
from typing import Any

from msgspec.structs import replace
from starlette.requests import Request

from supervise.commands.kit.settings import ExecutionOptions
from supervise.server.viewer.background import BackgroundJob, BackgroundJobs, Work
from supervise.server.viewer.site import Site, StillReadingError

_SECONDS_TO_WAIT = 0.6


def ask(
    request: Request, site: Site, jobs: BackgroundJobs, key: Hashable, work: Work, *, goes_on: bool = False
) -> tuple[BackgroundJob, list[Any], bool]:
    """The job, its results, and whether more are to come. They can lead only to runs that have been listed."""
    version = site.catalogue.once_listed(2 * _SECONDS_TO_WAIT).version
    if not version:
        raise StillReadingError
    settings = replace(site.settings, execution=ExecutionOptions(jobs=site.jobs))
    job = jobs.get(key, work, settings, version, goes_on=goes_on or "x-pending" in request.headers)
    results, is_whole = job.wait(_SECONDS_TO_WAIT)
    return job, results, not is_whole
