"""The table that `sessions` prints, and the cells that a round of sessions has in common with it."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from supervise.base.measured import Unavailable, known_part
from supervise.base.money import cost_words
from supervise.base.text import shorten
from supervise.record.usage import Overview, RunUsage
from supervise.render.kit.values import TextCell, TextTable, cell
from supervise.stats.sessions import cost

if TYPE_CHECKING:
    from supervise.documents.rollup import Cell

_FOLDERS_NAMED = 4
# A killed session cannot be told from one that still runs.
_STATUSES = {"cancelled": "interrupted", "running": "unfinished"}


def status_name(status: str | None) -> str:
    return _STATUSES.get(status or "") or status or "?"


def when(moment: datetime | None) -> TextCell:
    return TextCell(f"{moment:%Y-%m-%d %H:%M}" if moment else "?")


def tails_of(path: str) -> list[str]:
    """Its last folder, its last two, and so on."""
    parts = path.replace("\\", "/").rstrip("/").split("/")
    return ["/".join(parts[-depth:]) or path for depth in range(1, min(len(parts), _FOLDERS_NAMED) + 1)]


def cost_of(sessions: "Sequence[Cell] | Sequence[Overview]") -> str:
    total = cost(sessions)
    return cost_words(known_part(total.usd), is_estimate=total.is_estimate, is_floor=isinstance(total.usd, Unavailable))


def listing_table(sessions: list[RunUsage], shortest_ids: dict[str | None, str]) -> TextTable:
    cells = [_cells(session, shortest_ids[session.overview.supervisor_id]) for session in sessions]
    return TextTable(["When", "Session", "Folder", "Title", "Harness", "Status", "Workers", "Cost"], cells, 6)


def _cells(session: RunUsage, short_id: str) -> list[TextCell]:
    overview, at = session.overview, session.overview.last_active_at
    return [
        when(None if at is None else datetime.fromtimestamp(at / 1000, UTC).astimezone()),
        TextCell(short_id),
        TextCell(shorten(tails_of(session.project or "?")[0], 30)),
        TextCell(shorten(session.title or "", 60)),
        TextCell(session.harness or "?"),
        TextCell(status_name(overview.status)),
        cell(overview.workers, "count"),
        cell(overview.all_in_usd, "usd", estimated=overview.estimated_usd > 0),
    ]
