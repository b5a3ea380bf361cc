"""The Runs screen: a sentence, the filters, and one piece of the list."""

from math import ceil
from typing import Any, NamedTuple

from supervise.base.measured import known_part
from supervise.base.text import counted
from supervise.record.listed import ListedRun
from supervise.record.usage import Overview
from supervise.render.kit.addresses import address
from supervise.render.listing.facets import menus
from supervise.render.listing.rows import COLUMNS, rows
from supervise.render.usage.names import path_ends
from supervise.render.usage.sessions_list import cost_of
from supervise.stats.sessions import leftover_words

_RUNS_ON_A_PAGE = 100


class Query(NamedTuple):
    wanted: dict[str, str]
    sort: str | None
    # "ascending" or "descending".
    order: str | None
    page: int
    with_leftovers: bool

    @property
    def kept(self) -> dict[str, str | None]:
        """What a change of the filters leaves as it is."""
        return {"sort": self.sort, "order": self.order, "warmups": "yes" if self.with_leftovers else None}

    def link(self, **changes: object) -> str:
        """To its first page, unless `changes` name another."""
        return address("/", **{**self.wanted, **self.kept, **changes})


def runs_page(every: list[ListedRun], matching: dict[str, ListedRun], query: Query) -> dict[str, Any]:
    """`matching` are by their keys."""
    is_round = any(run.outcome not in (None, "recording_error") for run in every)
    noun = "run" if is_round else "session"
    sort = query.sort or ("name" if is_round else "when")
    is_descending = query.order == "descending" if query.order else COLUMNS[sort].is_largest_first
    listed = {key: run for key, run in matching.items() if query.with_leftovers or not run.is_leftover}
    keys, last = _in_order(listed, sort, is_descending), max(1, ceil(len(listed) / _RUNS_ON_A_PAGE))
    page = min(query.page, last)
    start = (page - 1) * _RUNS_ON_A_PAGE
    piece = {key: listed[key] for key in keys[start : start + _RUNS_ON_A_PAGE]}
    leftovers = [run for run in matching.values() if run.is_leftover]
    applies = {
        "project": not is_round,
        "arm": is_round,
        "when": any(run.last_active_at for run in every),
        "workers": any(known_part(run.workers) for run in every),
    }

    def heading(name: str) -> dict[str, str | None]:
        now, other = ("descending", "ascending") if is_descending else ("ascending", "descending")
        link = query.link(sort=name, order=other if name == sort else None)
        return {"label": COLUMNS[name].label, "link": link, "order": now if name == sort else None}

    return {
        "title": "Runs",
        "noun": noun,
        "has_runs": bool(every),
        "sentence": _sentence(list(matching.values()), len(every), noun),
        "is_partial": "finding" in query.wanted and any(run.findings is None for run in every),
        "query": query,
        "menus": menus(every, query.wanted, ["project", "status"] if is_round else ["arm", "outcome", "cause"]),
        "clear": query.link(**dict.fromkeys(query.wanted)) if query.wanted else None,
        "headings": {name: heading(name) for name in COLUMNS if applies.get(name, True)},
        "rows": rows(
            piece, path_ends(run.project for run in every), has_reps=len({run.rep for run in every} - {None}) > 1
        ),
        "range": f"{start + 1:,}–{start + len(piece):,} of {len(keys):,}" if last > 1 else None,
        "earlier": query.link(page=page - 1) if page > 1 else None,
        "later": query.link(page=page + 1) if page < last else None,
        "leftovers": f"{leftover_words(len(leftovers))}, costing {_cost(leftovers)}" if leftovers else None,
        "leftovers_link": query.link(warmups=None if query.with_leftovers else "yes"),
    }


def _in_order(runs: dict[str, ListedRun], sort: str, is_descending: bool) -> list[str]:
    ranks = {key: COLUMNS[sort].rank(run) for key, run in runs.items()}
    known = sorted((key for key in runs if ranks[key] is not None), key=ranks.__getitem__, reverse=is_descending)
    return known + [key for key in runs if ranks[key] is None]


def _sentence(runs: list[ListedRun], total: int, noun: str) -> str:
    if not runs:
        return f"No {noun} matches these filters."
    count = counted(total, noun) if len(runs) == total else f"{len(runs):,} of {counted(total, noun)}"
    return f"{count}, costing {_cost(runs)}."


def _cost(runs: list[ListedRun]) -> str:
    return cost_of([Overview(None, None, None, None, run.workers, run.all_in_usd, run.estimated_usd) for run in runs])
