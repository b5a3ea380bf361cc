"""The table that `sessions` prints, and the cells that a round of sessions has in common with it."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from supervise.base.measured import Unavailable, known_part
from supervise.base.money import cost_words
from supervise.base.text import shorten
from supervise.record.usage import Overview, RunUsage
from supervise.render.kit.values import TextCell, TextTable, cell
from supervise.render.usage.names import cut_apart, id_starts, path_ends
from supervise.stats.sessions import cost, leftover_words

if TYPE_CHECKING:
    from supervise.documents.rollup import Cell

_NARROWEST_PROJECT = 15
_TIMES_FROM = 100
# A killed session cannot be told from one that still runs.
_STATUSES = {"cancelled": "interrupted", "running": "unfinished"}


def status_name(status: str | None) -> str:
    return _STATUSES.get(status or "") or status or "?"


def when(moment: datetime | None) -> TextCell:
    return TextCell(f"{moment:%Y-%m-%d %H:%M}" if moment else "?")


def cost_of(sessions: "Sequence[Cell] | Sequence[Overview]") -> str:
    total = cost(sessions)
    return cost_words(known_part(total.usd), is_estimate=total.is_estimate, is_floor=isinstance(total.usd, Unavailable))


def listing_table(sessions: list[RunUsage], limit: int | None, width: int) -> TextTable:
    """The first `limit`, named so that they differ from all the others too. A narrow table has no time of day."""
    ids = id_starts(session.overview.supervisor_id or "?" for session in sessions)
    ends = path_ends(session.project for session in sessions)
    projects = cut_apart(ends.values(), max(_NARROWEST_PROJECT, width // 6))
    rows = [
        [
            _last_active(session.overview, is_short=width < _TIMES_FROM),
            TextCell(ids[session.overview.supervisor_id or "?"]),
            TextCell(projects[ends[session.project]] if session.project else "?"),
            TextCell(shorten(session.title or "", 60)),
            TextCell(session.harness or "?"),
            TextCell(status_name(session.overview.status)),
            cell(session.overview.workers, "count"),
            cell(session.overview.all_in_usd, "usd", estimated=session.overview.estimated_usd > 0),
        ]
        for session in sessions[:limit]
    ]
    return TextTable(["When", "Session", "Project", "Title", "Harness", "Status", "Workers", "Cost"], rows, 6)


def _last_active(overview: Overview, *, is_short: bool) -> TextCell:
    if (at := overview.last_active_at) is None:
        return when(None)
    moment = datetime.fromtimestamp(at / 1000, UTC).astimezone()
    return TextCell(f"{moment:%Y-%m-%d}") if is_short else when(moment)


def leftovers_sentence(leftovers: "Sequence[Cell] | Sequence[Overview]") -> str:
    return f"Not listed, but counted: {leftover_words(len(leftovers))}, costing {cost_of(leftovers)}."
