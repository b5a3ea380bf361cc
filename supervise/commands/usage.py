"""Where the money went, from the saved results of this machine's sessions or of a round."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime
from functools import cache
from typing import TYPE_CHECKING, get_args

from msgspec import Struct
from msgspec.structs import replace

from supervise.base.errors import ArgumentError
from supervise.base.times import zone_named
from supervise.base.usage_keys import UsageKey
from supervise.commands.kit.jobs import Job, RunTask
from supervise.commands.kit.local_sessions import is_inside
from supervise.commands.kit.looking import Look, Session, look
from supervise.commands.kit.results import results
from supervise.commands.kit.settings import Settings
from supervise.readers.find.discovery import require_runs
from supervise.readers.source import BUILT_IN
from supervise.readers.sources.logbook.source import entry_in
from supervise.record.usage import EVERY_FIGURE, Part, RunUsage, UsageTable, decode_usage
from supervise.stats.usage import usage_table
from supervise.storage.folders import pages_folder
from supervise.storage.reports import destination_at

if TYPE_CHECKING:
    from supervise.documents.usage import Usage

_KEYS: dict[str, UsageKey] = {key.replace("_", "-"): key for key in get_args(UsageKey)}
GROUPINGS = tuple(_KEYS)


class UsageFilter(Struct, frozen=True):
    """Both ends are included."""

    since: int | None = None
    until: int | None = None
    harness: str | None = None
    cwd: str | None = None

    @property
    def cuts(self) -> list[int]:
        return sorted(cut for cut in (self.since, None if self.until is None else self.until + 1) if cut is not None)

    def covers(self, at: int) -> bool:
        return (self.since is None or at >= self.since) and (self.until is None or at <= self.until)


def usage(
    source: str | None, settings: Settings, wanted: UsageFilter, by: Sequence[str], timezone: str | None
) -> UsageTable:
    if unknown := [name for name in by if name not in GROUPINGS]:
        raise ArgumentError(f"Usage cannot be grouped by {unknown[0]}. Choose from: {', '.join(GROUPINGS)}.")
    zone_named(timezone)
    if source is None:
        seen = look(settings)
        sessions = seen.sessions
        _warn_of_unseen_past(seen, wanted, timezone, settings)
    else:
        store, root, runs = require_runs(source, replace(settings.searching, with_loose_spend=True))
        job = Job(store, root, settings, usage_only=True)
        sessions = [_of_source(job, task, decode_usage(result.summary)) for task, result in results(job, runs)]
    found = list(_chosen(sessions, wanted, settings))
    return usage_table(found, [_KEYS[key] for key in dict.fromkeys(by or ["day"])], timezone)


def _warn_of_unseen_past(seen: Look, wanted: UsageFilter, timezone: str | None, settings: Settings) -> None:
    """With no `since`, the period begins with the first session."""
    starts = (session.usage.overview.started_at for session in seen.sessions if wanted.harness is None)
    start = wanted.since if wanted.since is not None else min(filter(None, [*starts, wanted.until]), default=None)
    zone = zone_named(timezone)

    def day(at: int) -> date:
        return datetime.fromtimestamp(max(at, 0) / 1000, UTC).astimezone(zone).date()

    for harness, horizon in _horizons(seen).items():
        if start is not None and start < horizon and day(start) < day(horizon) and wanted.harness in (None, harness):
            settings.execution.warn(
                f"The period reaches back before the logbook began, and before the oldest {harness} session, of "
                f"{day(horizon)}. Any that were deleted earlier are not counted."
            )


def _horizons(seen: Look) -> dict[str, int]:
    """For each harness that deletes sessions, the time before which some may have gone unseen."""
    firsts: dict[str, int] = {}
    for run in (session.usage for session in seen.sessions):
        if (name := run.harness) and (at := run.overview.started_at) and BUILT_IN[name].deletes:
            firsts[name] = min(at, firsts.get(name, seen.began_at or at))
    return firsts


def write_page(found: "Usage") -> str:
    """Into the cache folder, in place of the last one. Returns its path."""
    from supervise.render.usage.page import render_usage_page

    to = destination_at(pages_folder())
    to.write_all("usage", {".html": render_usage_page(found).encode()})
    return to.ref("usage.html")


def _of_source(job: Job, task: RunTask, run: RunUsage) -> Session:
    if entry := entry_in(task.run):
        run.project = run.project if job.settings.reading.no_text else entry.project or run.project
    return Session(job, task, run, task.run, entry)


def _chosen(sessions: list[Session], wanted: UsageFilter, settings: Settings) -> Iterator[RunUsage]:
    cuts = wanted.cuts
    is_wanted = cache(lambda project: is_inside(project, wanted.cwd or "", settings))
    for job, task, run, _, entry in sessions:
        if wanted.harness not in (None, task.run.source, run.harness):
            continue
        project = run.project
        # An unreadable session may have been in any folder.
        if wanted.cwd and not (is_wanted(run.cwd) or is_wanted(project) if project else _is_unreadable(run)):
            continue
        if any((part.at or 0) < cut <= (part.last_at or 0) for cut in cuts for part in run.parts):
            from supervise.commands.kit.usage_renewal import usage_cut_at

            run = usage_cut_at(job, task, cuts)
        run.project, run.machine = project, entry.machine if entry else None
        if cuts:
            kept = [part for part in run.parts if not part.at or wanted.covers(part.at)]
            run.lacks_parts = len(kept) < len(run.parts)
            run.parts = [part if part.at else _unplaced(part) for part in kept]
        if run.parts:
            yield run if run.harness else replace(run, harness=task.run.source)


def _is_unreadable(run: RunUsage) -> bool:
    return all(part.reasons and not (part.at or part.tokens_in or part.all_in_usd) for part in run.parts)


def _unplaced(part: Part) -> Part:
    """Spend with no time may or may not be within the times asked for."""
    reasons = (
        {**part.reasons, "some spend has no time": EVERY_FIGURE} if part.tokens_in or part.all_in_usd else part.reasons
    )
    return Part(None, None, part.model, part.agent_type, reasons=reasons)
