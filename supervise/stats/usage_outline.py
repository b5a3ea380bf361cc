"""What a page of usage says however its rows are grouped: the period, each model's total and the costliest runs."""

from collections.abc import Sequence
from datetime import date, datetime
from heapq import nlargest
from typing import NamedTuple

from supervise.base.times import YEAR_9999, zone_named
from supervise.base.usage_keys import UsageKey
from supervise.documents.usage import UsageRow
from supervise.record.profile import Period
from supervise.record.usage import RunUsage
from supervise.stats.usage import usage_document, usage_table

_COSTLIEST = 8


class UsageOutline(NamedTuple):
    # The ends that were asked for.
    since: datetime | None
    until: datetime | None
    # The days of the first and the last call.
    days: tuple[date, date] | None
    models: list[UsageRow]
    costliest: list[tuple[RunUsage, UsageRow]]


def usage_outline(runs: Sequence[RunUsage], period: Period, timezone: str | None) -> UsageOutline:
    zone = zone_named(timezone)

    def local(at: int) -> datetime:
        return datetime.fromtimestamp(at / 1000, zone)

    def rows(some: Sequence[RunUsage], key: UsageKey) -> list[UsageRow]:
        return usage_document(usage_table(some, [key], timezone)).rows

    times = [at for run in runs for part in run.parts for at in (part.at, part.last_at) if at]
    costliest = nlargest(_COSTLIEST, filter(RunUsage.known_usd, runs), key=RunUsage.known_usd)
    return UsageOutline(
        since=local(min(period.since, YEAR_9999)) if period.since and period.since > 0 else None,
        until=None if period.until is None else local(min(max(period.until, 0), YEAR_9999)),
        days=(local(min(times)).date(), local(max(times)).date()) if times else None,
        models=rows(runs, "model"),
        costliest=[(run, rows([run], "session")[0]) for run in costliest],
    )
