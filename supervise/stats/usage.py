"""Groups the parts of many runs' spend into the rows of `usage`.

In plain Python: there are only a few parts to a run, and importing polars takes longer than adding them up.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date, datetime, timedelta, tzinfo
from functools import cache
from math import fsum
from operator import attrgetter
from typing import TYPE_CHECKING, Any, TypeAlias

from msgspec.structs import asdict, replace

from supervise.base.measured import NEVER_HAS, Unavailable, dollars, floored
from supervise.base.times import zone_named
from supervise.base.usage_keys import UsageKey
from supervise.record import usage as bits
from supervise.record.usage import Part, RunUsage, Shortfall, Sums, UsageTable
from supervise.stats.sessions import is_leftover, leftover_words

if TYPE_CHECKING:
    from supervise.documents.usage import Usage

_Key: TypeAlias = tuple[str | None, ...]

_PERIODS: dict[str, Callable[[date], str]] = {
    "day": str,
    "week": lambda day: str(day - timedelta(days=day.weekday())),
    "month": lambda day: f"{day:%Y-%m}",
}
_COUNTS = {
    "calls": bits.CALLS,
    "tokens_in": bits.TOKENS_IN,
    "tokens_out": bits.TOKENS_OUT,
    "cache_read": bits.CACHE_READ,
    "cache_write": bits.CACHE_WRITE,
}
_DOLLARS = {"all_in_usd": bits.ALL_IN, "workers_usd": bits.WORKERS, "avoidable_usd": bits.AVOIDABLE}


class _Group:
    """The parts of one row."""

    def __init__(self) -> None:
        self.sessions = 0
        self.parts: list[Part] = []
        # Those of runs whose recorded total is not all in this row.
        self.inexact: list[Part] = []
        # Each reason with the figures that it makes floors of, in the order in which they came, and the
        # sessions that have it, by number.
        self.reasons: dict[tuple[str, int], set[int]] = defaultdict(set)

    def add(self, run: RunUsage, parts: list[Part]) -> None:
        self.sessions += 1
        self.parts += parts
        # All of a run's recorded total is exact, even where its parts are estimates or floors.
        is_whole = run.recorded_usd is not None and abs(_usd(parts, "all_in_usd") - run.recorded_usd) < 1e-6
        if not is_whole:
            self.inexact += parts
        if reasons := [pair for part in parts for pair in part.reasons.items()]:
            if any(floors & bits.IF_SPLIT for _, floors in reasons) and _has_whole_models(run, parts):
                reasons = [pair for pair in reasons if not pair[1] & bits.IF_SPLIT]
            inexact = bits.EVERY_FIGURE & ~bits.ALL_IN if is_whole else bits.EVERY_FIGURE
            for reason, floors in reasons:
                if floors & inexact:
                    self.reasons[reason, floors & inexact].add(self.sessions)

    def shortfalls(self) -> list[Shortfall]:
        """The most frequent first."""
        figures: dict[str, int] = defaultdict(int)
        sessions: dict[str, set[int]] = defaultdict(set)
        for (reason, floors), numbers in self.reasons.items():
            figures[reason] |= floors
            sessions[reason] |= numbers
        return [
            Shortfall(
                reason.removeprefix(NEVER_HAS),
                [name for name, bit in (_COUNTS | _DOLLARS).items() if figures[reason] & bit],
                len(sessions[reason]),
            )
            for reason in sorted(figures, key=lambda reason: (-len(sessions[reason]), reason))
        ]

    def is_empty(self) -> bool:
        return not (self.reasons or any(getattr(part, name) for part in self.parts for name in _COUNTS | _DOLLARS))

    def sums(self) -> Sums:
        reasons = [(Unavailable(reason), floors) for reason, floors in self.reasons]
        known: dict[str, Any] = {name: _count(self.parts, name) for name in _COUNTS}
        known |= {name: dollars(_usd(self.parts, name)) for name in _DOLLARS}
        known["estimated_usd"] = dollars(_usd(self.inexact, "estimated_usd"))
        known["has_estimated_shares"] = any(part.estimated_usd for part in self.parts)
        for name, bit in (_COUNTS | _DOLLARS).items() if reasons else ():
            known[name] = floored(known[name], [reason for reason, floors in reasons if floors & bit])
        return Sums(self.sessions, **known)


def _has_whole_models(run: RunUsage, parts: list[Part]) -> bool:
    models = {part.model for part in parts}
    return not run.lacks_parts and len(parts) == sum(part.model in models for part in run.parts)


def _count(parts: list[Part], name: str) -> int:
    return sum(map(attrgetter(name), parts))


def _usd(parts: list[Part], name: str) -> float:
    return fsum(map(attrgetter(name), parts))


def usage_table(runs: Sequence[RunUsage], by: Sequence[UsageKey], timezone: str | None) -> UsageTable:
    """`timezone` is an IANA name, or None for the machine's."""
    total = _Group()
    for run in runs:
        total.add(run, run.parts)
    folded = _folded(runs) if "session" in by else None
    return UsageTable(
        by=list(by),
        timezone=timezone or f"{datetime.now().astimezone():%Z}",
        rows=_rows(runs, by, timezone),
        total=total.sums(),
        unrecorded_calls=sorted({kind for run in runs for kind in run.unrecorded_calls}),
        shortfalls=total.shortfalls(),
        folded_rows=_rows(folded, by, timezone) if folded else None,
    )


def spend_with(runs: Sequence[RunUsage], keys: dict[UsageKey, str | None], timezone: str | None) -> list[RunUsage]:
    """Copies of the runs, with only the parts that a row with these keys adds up."""
    tests = [(_key_reader(key, zone_named(timezone)), value) for key, value in keys.items()]
    kept = ((run, [part for part in run.parts if all(read(run, part) == to for read, to in tests)]) for run in runs)
    return [
        replace(run, parts=parts, lacks_parts=run.lacks_parts or len(parts) < len(run.parts))
        for run, parts in kept
        if parts
    ]


def _folded(runs: Sequence[RunUsage]) -> list[RunUsage] | None:
    """With one name for all leftovers, if there are any."""
    leftovers = [run for run in runs if is_leftover(run.overview, run.title)]
    if not leftovers:
        return None
    others = [run for run in runs if not is_leftover(run.overview, run.title)]
    return others + [replace(run, session="", title=None) for run in leftovers]


def _rows(
    runs: Sequence[RunUsage], by: Sequence[UsageKey], timezone: str | None
) -> list[tuple[dict[str, str | None], Sums]]:
    keys: list[str] = [*by, *(["title"] if "session" in by else [])]
    readers = [_key_reader(key, zone_named(timezone)) for key in keys]
    groups: dict[_Key, _Group] = defaultdict(_Group)
    for run in runs:
        shares: dict[_Key, list[Part]] = defaultdict(list)
        for part in run.parts:
            shares[tuple([read(run, part) for read in readers])].append(part)
        for values, parts in shares.items():
            groups[values].add(run, parts)
    found = [(dict(zip(keys, values, strict=True)), group) for values, group in groups.items()]
    return [
        (named | {"title": leftover_words(group.sessions)} if named.get("session") == "" else named, group.sums())
        for named, group in sorted(found, key=lambda row: _rank(*row))
        if "session" in by or not group.is_empty()
    ]


def usage_document(table: UsageTable, *, folded: bool = False) -> "Usage":
    """`folded` is for a page."""
    from supervise.documents.base import camel
    from supervise.documents.usage import Usage, UsageFigures, UsageRow, UsageShortfall

    rows = table.folded_rows if folded and table.folded_rows else table.rows
    return Usage(
        by=list(map(camel, table.by)),
        timezone=table.timezone,
        rows=[UsageRow.model_validate(keys | asdict(sums)) for keys, sums in rows],
        total=UsageFigures(**asdict(table.total)),
        unrecorded_calls=table.unrecorded_calls,
        shortfalls=[
            UsageShortfall(reason=one.reason, figures=list(map(camel, one.figures)), sessions=one.sessions)
            for one in table.shortfalls
        ],
    )


def _key_reader(key: str, zone: tzinfo | None) -> Callable[[RunUsage, Part], str | None]:
    @cache
    def period(quarter: int) -> str:
        return _PERIODS[key](datetime.fromtimestamp(quarter * bits.QUARTER_MS / 1000, zone).date())

    if key in _PERIODS:
        return lambda run, part: None if part.at is None else period(part.at // bits.QUARTER_MS)
    if key in Part.__struct_fields__:
        return lambda run, part: getattr(part, key)
    return lambda run, part: getattr(run, key)


def _rank(named: dict[str, Any], group: _Group) -> tuple[object, ...]:
    """Periods in order, then the costliest, then by name. What is not known comes last."""
    periods = [(value is None, value) for key, value in named.items() if key in _PERIODS]
    names = [(value is None, value) for key, value in named.items() if key not in _PERIODS]
    return periods, -_usd(group.parts, "all_in_usd"), -_count(group.parts, "tokens_in"), names
