"""Where the money went, from the saved results of this machine's sessions or of a round."""

from collections.abc import Iterator, Sequence
from typing import get_args

from msgspec.structs import replace

from supervise.base.errors import ArgumentError
from supervise.base.secrets import mask_path
from supervise.base.times import zone_named
from supervise.base.usage_keys import UsageKey
from supervise.commands.kit.looking import Session, look
from supervise.commands.kit.results import results
from supervise.commands.kit.settings import Settings
from supervise.commands.kit.sources import runs_named
from supervise.commands.kit.usage_filter import (
    UsageFilter,
    has_part_across,
    keep_within,
    of_harness_and_folder,
    session_of_source,
    warn_of_unseen_past,
)
from supervise.record.usage import RunUsage, UsageTable
from supervise.stats.usage import usage_table

_KEYS: dict[str, UsageKey] = {key.replace("_", "-"): key for key in get_args(UsageKey)}
GROUPINGS = tuple(_KEYS)


def usage(
    source: str | None, settings: Settings, wanted: UsageFilter, by: Sequence[str], timezone: str | None
) -> UsageTable:
    keys = usage_keys(by)
    return usage_table(spend_of_runs(source, settings, wanted, timezone), keys, timezone)


def usage_keys(by: Sequence[str]) -> list[UsageKey]:
    if unknown := [name for name in by if name not in GROUPINGS]:
        raise ArgumentError(f"Usage cannot be grouped by {unknown[0]}. Choose from: {', '.join(GROUPINGS)}.")
    return [_KEYS[key] for key in dict.fromkeys(by or ["day"])]


def spend_of_runs(source: str | None, settings: Settings, wanted: UsageFilter, timezone: str | None) -> list[RunUsage]:
    zone_named(timezone)
    if source is None:
        seen = look(settings)
        sessions = seen.sessions
        warn_of_unseen_past(seen, wanted, timezone, settings)
    else:
        job, runs = runs_named(source, settings, with_loose_spend=True)
        job = replace(job, usage_only=True)
        sessions = [session_of_source(job, task) for task, _ in results(job, runs)]
    return list(_chosen(sessions, wanted, settings, with_paths=source is not None))


def _chosen(
    sessions: list[Session], wanted: UsageFilter, settings: Settings, *, with_paths: bool
) -> Iterator[RunUsage]:
    period = wanted.period
    for job, task, run, _, entry in of_harness_and_folder(sessions, wanted, settings):
        project = run.project
        if has_part_across(run, period):
            from supervise.commands.kit.usage_renewal import usage_cut_at

            run = usage_cut_at(job, task, period.cuts)
        run.project, run.machine = project, entry.machine if entry else None
        run.path = mask_path(task.run.ref(job.store)) if with_paths else None
        keep_within(run, period)
        if run.parts:
            yield run if run.harness else replace(run, harness=task.run.source)
