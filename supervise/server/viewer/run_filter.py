"""Which runs an address of the Runs screen asks for."""

from collections.abc import Callable, Mapping
from datetime import date, datetime, time, timedelta

from supervise.base.errors import UsageError
from supervise.record.listed import ListedRun
from supervise.render.listing.facets import FACETS
from supervise.render.listing.page import Query
from supervise.render.listing.rows import COLUMNS


def query_of(given: Mapping[str, str]) -> Query:
    sort, order, page = (given.get(name, "") for name in ("sort", "order", "page"))
    return Query(
        {name: given[name] for name in ("text", *FACETS, "since", "until") if given.get(name)},
        sort if sort in COLUMNS else None,
        order if order in ("ascending", "descending") else None,
        max(1, int(page[:9])) if page.isdecimal() else 1,
        bool(given.get("warmups")),
    )


def matching(runs: dict[str, ListedRun], wanted: Mapping[str, str]) -> dict[str, ListedRun]:
    tests = [_test(name, value) for name, value in wanted.items()]
    return {key: run for key, run in runs.items() if all(test(run) for test in tests)}


def _test(name: str, value: str) -> Callable[[ListedRun], bool]:
    if name == "text":
        words = value.casefold().split()
        return lambda run: all(word in _names(run) for word in words)
    if name == "since":
        start = _midnight(value, 0)
        return lambda run: run.last_active_at is not None and run.last_active_at >= start
    if name == "until":
        end = _midnight(value, 1)
        return lambda run: (run.started_at or run.last_active_at or end) < end
    return lambda run: value in FACETS[name].values(run)


def _names(run: ListedRun) -> str:
    return "\n".join(filter(None, (run.title, run.supervisor_id, run.instance, run.arm, run.project))).casefold()


def _midnight(day: str, days_later: int) -> float:
    """On this machine's clock. A year is typed digit by digit, so any year will do."""
    try:
        asked = min(max(date.fromisoformat(day), date(1971, 1, 1)), date(2999, 1, 1))
    except ValueError:
        raise UsageError(f"{day} is not a date such as 2026-07-01.") from None
    return datetime.combine(asked + timedelta(days_later), time()).timestamp() * 1000
