"""Instants are whole milliseconds since the Unix epoch."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from operator import sub
from typing import Any

from supervise.base.errors import ArgumentError

DAY_MS = 86_400_000
YEAR_9999 = 253_370_764_800_000
_SECONDS_BELOW = 1e11
_MARKS = {"2"}, {"."}, {"Z"}
_EPOCH, _MILLISECOND = datetime(1970, 1, 1), timedelta(milliseconds=1)


def instant(stamp: str | float | None) -> int | None:
    """Reads ISO 8601 (no offset means UTC) or an epoch number; None for anything else."""
    if stamp is None:
        return None
    if isinstance(stamp, str):
        try:
            moment = datetime.fromisoformat(stamp)
            ms = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() * 1000
        except (ValueError, OverflowError):
            return _loosely_spelled(stamp)
    else:
        ms = stamp * 1000 if stamp < _SECONDS_BELOW else stamp
    return round(ms) if 0 <= ms < YEAR_9999 else None


def _loosely_spelled(stamp: str) -> int | None:
    tidy = stamp.strip().upper().removesuffix(" UTC")
    if tidy != stamp:
        return instant(tidy)
    try:
        return instant(float(stamp))
    except ValueError:
        return None


def total_ms(starts: list[Any], ends: list[Any]) -> tuple[int, bool]:
    """The sum of the spans between pairs of stamps, and whether one was left out as unreadable or backwards."""
    # Stamps as nearly every program writes them need no step in Python, which makes this four times as fast.
    with suppress(TypeError, ValueError, OverflowError):
        if _are_utc_milliseconds(starts) and _are_utc_milliseconds(ends):
            spans = list(map(sub, map(datetime.fromisoformat, ends), map(datetime.fromisoformat, starts)))
            if min(spans) >= timedelta():
                return sum(spans, timedelta()) // _MILLISECOND, False
    pairs = zip(map(instant, starts), map(instant, ends), strict=True)
    lengths = [end - start for start, end in pairs if start is not None and end is not None and start <= end]
    return sum(lengths), len(lengths) < len(starts)


def first_and_last(stamps: list[Any]) -> tuple[int, int] | None:
    """None unless they are all real times in the usual form, for which no step in Python is needed."""
    with suppress(TypeError, ValueError):
        if _are_utc_milliseconds(stamps):
            moments = list(map(datetime.fromisoformat, stamps))
            first, last = (instant(stamps[moments.index(pick(moments))]) for pick in (min, max))
            return (first, last) if first and last else None
    return None


def _are_utc_milliseconds(stamps: list[str]) -> bool:
    """Whether all have the form 2026-12-25T09:39:24.395Z."""
    text = "".join(stamps)
    return set(map(len, stamps)) == {24} and (set(text[::24]), set(text[19::24]), set(text[23::24])) == _MARKS


def zone_named(name: str | None) -> tzinfo | None:
    """None is the machine's zone, as it is for `datetime`."""
    if name is None:
        return None
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ArgumentError(f"There is no time zone {name!r}. Give a name such as UTC or Europe/Berlin.") from None


def iso(ms: int) -> str:
    return (_EPOCH + _MILLISECOND * ms).isoformat("T", "milliseconds") + "Z"


def iso_or_none(ms: int | None) -> str | None:
    return None if ms is None else iso(ms)
