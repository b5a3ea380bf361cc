"""Where the money went, from the saved results of this machine's sessions or of a round."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, get_args

from msgspec.structs import replace

from supervise.base.errors import ArgumentError
from supervise.base.times import zone_named
from supervise.base.usage_keys import UsageKey
from supervise.commands.kit.jobs import Job
from supervise.commands.kit.looking import Session, look
from supervise.commands.kit.results import results
from supervise.commands.kit.settings import Settings
from supervise.commands.kit.usage_filter import (
    UsageFilter,
    has_part_across,
    keep_within,
    of_harness_and_folder,
    session_of_source,
    warn_of_unseen_past,
)
from supervise.readers.find.discovery import require_runs
from supervise.record.usage import RunUsage, UsageTable
from supervise.stats.usage import usage_table
from supervise.storage.folders import pages_folder
from supervise.storage.reports import destination_at

if TYPE_CHECKING:
    from supervise.documents.usage import Usage

_KEYS: dict[str, UsageKey] = {key.replace("_", "-"): key for key in get_args(UsageKey)}
GROUPINGS = tuple(_KEYS)


def usage(
    source: str | None, settings: Settings, wanted: UsageFilter, by: Sequence[str], timezone: str | None
) -> UsageTable:
    if unknown := [name for name in by if name not in GROUPINGS]:
        raise ArgumentError(f"Usage cannot be grouped by {unknown[0]}. Choose from: {', '.join(GROUPINGS)}.")
    zone_named(timezone)
    if source is None:
        seen = look(settings)
        sessions = seen.sessions
        warn_of_unseen_past(seen, wanted, timezone, settings)
    else:
        store, root, runs = require_runs(source, replace(settings.searching, with_loose_spend=True))
        job = Job(store, root, settings, usage_only=True)
        sessions = [session_of_source(job, task) for task, _ in results(job, runs)]
    found = list(_chosen(sessions, wanted, settings))
    return usage_table(found, [_KEYS[key] for key in dict.fromkeys(by or ["day"])], timezone)


def write_page(found: "Usage") -> str:
    """Into the cache folder, in place of the last one. Returns its path."""
    from supervise.render.usage.page import render_usage_page

    to = destination_at(pages_folder())
    to.write_all("usage", {".html": render_usage_page(found).encode()})
    return to.ref("usage.html")


def _chosen(sessions: list[Session], wanted: UsageFilter, settings: Settings) -> Iterator[RunUsage]:
    period = wanted.period
    for job, task, run, _, entry in of_harness_and_folder(sessions, wanted, settings):
        project = run.project
        if has_part_across(run, period):
            from supervise.commands.kit.usage_renewal import usage_cut_at

            run = usage_cut_at(job, task, period.cuts)
        run.project, run.machine = project, entry.machine if entry else None
        keep_within(run, period)
        if run.parts:
            yield run if run.harness else replace(run, harness=task.run.source)
