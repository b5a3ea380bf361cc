"""Instants are whole milliseconds since the Unix epoch."""

from datetime import UTC, datetime, timedelta, tzinfo

from supervise.base.errors import ArgumentError

DAY_MS = 86_400_000
YEAR_9999 = 253_370_764_800_000
# Comparing two floats takes a third of the time.
_LATEST = float(YEAR_9999)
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
            ms = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() * 1000.0
        except (ValueError, OverflowError):
            return _loosely_spelled(stamp)
    else:
        ms = stamp * 1000 if stamp < _SECONDS_BELOW else stamp
    return round(ms) if 0.0 <= ms < _LATEST else None


def _loosely_spelled(stamp: str) -> int | None:
    tidy = stamp.strip().upper().removesuffix(" UTC")
    if tidy != stamp:
        return instant(tidy)
    try:
        return instant(float(stamp))
    except ValueError:
        return None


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
