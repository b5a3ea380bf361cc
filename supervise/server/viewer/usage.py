"""The Usage screen, with the profile."""

import shlex
from calendar import monthrange
from collections import Counter
from datetime import date, datetime, time, timedelta
from functools import partial
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from supervise.base.errors import UsageError
from supervise.base.secrets import mask, mask_path
from supervise.base.usage_keys import UsageKey
from supervise.commands.kit.usage_filter import UsageFilter
from supervise.commands.usage import GROUPINGS, usage_keys
from supervise.documents.profile import Piece, Profile, Slice
from supervise.record.usage import RunUsage
from supervise.render.kit.addresses import address
from supervise.render.profile.cells import ProfileCells, profile_cells
from supervise.render.profile.ways import Way, by_command
from supervise.render.usage.page import usage_page
from supervise.server.viewer import questions
from supervise.server.viewer.asking import ask
from supervise.server.viewer.background import BackgroundJobs
from supervise.server.viewer.site import Site
from supervise.stats.usage import spend_with, usage_document, usage_table
from supervise.stats.usage_outline import usage_outline

_DEFAULT_GROUPING = ["day", "model"]
_PRESETS = {"Today": 1, "7 days": 7, "30 days": 30}
_PIECES_SHOWN = 10
# Those that the list of runs can be filtered by. Not a model: that has only a part of each run.
_OF_THE_LIST = ("project", "harness")
_periods = BackgroundJobs()


def screen(request: Request, site: Site) -> Response:
    given = request.query_params
    by = list(dict.fromkeys(filter(None, given.getlist("by")))) or _DEFAULT_GROUPING
    keys, since, until = usage_keys(by), _day(given.get("since")), _day(given.get("until"))
    only = {
        usage_keys([name])[0]: value or None for name, _, value in (one.partition(":") for one in given.getlist("only"))
    }
    wanted = UsageFilter(
        _start_of(since) if since else None, _start_of(until + timedelta(days=1)) - 1 if until else None
    )
    job, results, is_pending = ask(request, site, _periods, wanted, partial(questions.spend, site.source, wanted))
    content: dict[str, Any] = {
        "title": "Usage",
        "form": _form(by, since, until, given.getlist("only")),
        "only": [f"{key.replace('_', ' ')} {value or 'unknown'}" for key, value in only.items()],
        "is_pending": is_pending,
        "progress": job.progress,
        "failure": job.failure and mask(job.failure),
        "warnings": list(dict.fromkeys(job.warnings)),
    }
    if not results:
        return site.page(request, "usage_waiting", content)
    runs: list[RunUsage] = spend_with(results[0], only, None)
    usage = usage_document(usage_table(runs, keys, None), folded=True)
    link_to = partial(_to_runs, site, Counter(run.session for run in runs), since, until, only)
    page = usage_page(usage, usage_outline(runs, wanted.period, None), link_to)
    profile = _profile(site, results[1], since, until) if len(results) > 1 else None
    return site.page(request, "usage_screen", content | page | {"profile": profile})


def _day(given: str | None) -> date | None:
    if not given:
        return None
    try:
        day = date.fromisoformat(given)
    except ValueError:
        day = date.min
    if not 1970 < day.year < 9000:
        raise UsageError(f"A period's ends are dates, such as 2026-07-01, not {given}.")
    return day


def _start_of(day: date) -> int:
    return round(datetime.combine(day, time.min).timestamp() * 1000)


def _form(by: list[str], since: date | None, until: date | None, only: list[str]) -> dict[str, Any]:
    starts = {name: date.today() - timedelta(days=days - 1) for name, days in _PRESETS.items()} | {"All time": None}
    return {
        "groupings": GROUPINGS,
        "by": [*by, ""] if len(by) == 1 else by,
        "since": since or "",
        "until": until or "",
        "only": only,
        "presets": [
            (name, address("/usage", by=by, only=only, since=start), (start, None) == (since, until))
            for name, start in starts.items()
        ],
    }


def _to_runs(
    site: Site,
    runs_named: Counter[str],
    since: date | None,
    until: date | None,
    only: dict[UsageKey, str | None],
    keys: dict[UsageKey, str | None],
) -> str | None:
    """To the list of runs. What that cannot be filtered by leads to the usage of its sessions, and so to each."""
    if "session" in keys:
        name = keys["session"] or ""
        return address("/", text=name) if runs_named[name] > 1 else site.link(name)
    filters: dict[UsageKey, str | None] = {}
    for key, value in (only | keys).items():
        if value and key in ("day", "week", "month"):
            first, last = _days_of(key, value)
            since, until = max(since or first, first), min(until or last, last)
        else:
            filters[key] = value
    if all(value and key in _OF_THE_LIST for key, value in filters.items()):
        return address("/", **filters, since=since, until=until, sort="cost")
    kept = [f"{key.replace('_', '-')}:{value or ''}" for key, value in filters.items()]
    return address("/usage", by="session", only=kept, since=since, until=until)


def _days_of(period: str, name: str) -> tuple[date, date]:
    first = date.fromisoformat(f"{name}-01" if period == "month" else name)
    length = {"day": 1, "week": 7, "month": monthrange(first.year, first.month)[1]}[period]
    return first, first + timedelta(days=length - 1)


def _profile(site: Site, profile: Profile, since: date | None, until: date | None) -> ProfileCells:
    def way_to(place: Piece | Slice) -> Way | None:
        way = by_command(place)
        return way and way._replace(link=site.link(place.run_ref, place.node_id, place.step))

    words = ["supervise", "profile", *([mask_path(site.source)] if site.source else [])]
    words += [word for flag, day in (("--since", since), ("--until", until)) if day for word in (flag, str(day))]
    return profile_cells(profile, shlex.join(words), _PIECES_SHOWN, way_to)
