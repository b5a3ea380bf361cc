"""The filters that `usage` and `profile` share."""

from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime
from functools import cache

from msgspec import Struct

from supervise.base.times import zone_named
from supervise.commands.kit.jobs import Job, RunTask
from supervise.commands.kit.local_sessions import is_inside
from supervise.commands.kit.looking import Look, Session
from supervise.commands.kit.settings import Settings
from supervise.readers.source import BUILT_IN
from supervise.readers.sources.logbook.source import entry_in
from supervise.record.profile import Period
from supervise.record.usage import EVERY_FIGURE, Part, RunUsage, decode_usage


class UsageFilter(Struct, frozen=True):
    """Both ends are included."""

    since: int | None = None
    until: int | None = None
    harness: str | None = None
    cwd: str | None = None

    @property
    def period(self) -> Period:
        return Period(self.since, self.until)


def session_of_source(job: Job, task: RunTask) -> Session:
    assert task.result
    run = decode_usage(task.result.summary)
    if entry := entry_in(task.run):
        run.project = run.project if job.settings.reading.no_text else entry.project or run.project
    return Session(job, task, run, task.run, entry)


def of_harness_and_folder(sessions: Iterable[Session], wanted: UsageFilter, settings: Settings) -> Iterator[Session]:
    is_wanted = cache(lambda project: is_inside(project, wanted.cwd or "", settings))
    for session in sessions:
        run = session.usage
        if wanted.harness not in (None, session.task.run.source, run.harness):
            continue
        # An unreadable session may have been in any folder.
        if not wanted.cwd or (is_wanted(run.cwd) or is_wanted(run.project) if run.project else _is_unreadable(run)):
            yield session


def has_part_across(run: RunUsage, period: Period) -> bool:
    return any((part.at or 0) < cut <= (part.last_at or 0) for cut in period.cuts for part in run.parts)


def keep_within(run: RunUsage, period: Period) -> None:
    """For a run with no part across either end."""
    if period.cuts:
        kept = [part for part in run.parts if not part.at or period.covers(part.at)]
        run.lacks_parts = len(kept) < len(run.parts)
        run.parts = [part if part.at else _unplaced(part) for part in kept]


def _is_unreadable(run: RunUsage) -> bool:
    return all(part.reasons and not (part.at or part.tokens_in or part.all_in_usd) for part in run.parts)


def _unplaced(part: Part) -> Part:
    """Spend with no time may or may not be within the times asked for."""
    reasons = (
        {**part.reasons, "some spend has no time": EVERY_FIGURE} if part.tokens_in or part.all_in_usd else part.reasons
    )
    return Part(None, None, part.model, part.agent_type, reasons=reasons)


def warn_of_unseen_past(seen: Look, wanted: UsageFilter, timezone: str | None, settings: Settings) -> None:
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
