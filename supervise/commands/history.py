"""The recorded sweeps, each arm against its sweep before."""

from collections.abc import Mapping

from supervise.base.measured import Unavailable, floored
from supervise.base.money import why_unrecorded
from supervise.base.times import instant
from supervise.documents.listings import HistoryRow
from supervise.stats.trends import trend
from supervise.storage.history import history_path, recorded_arms


def list_history(
    history: str | None, arm: str | None, suite: str | None, dim: Mapping[str, str], since: int | None
) -> list[HistoryRow]:
    return [
        _with_floor(row)
        for row in trend(recorded_arms(history_path(history)))
        if arm in (None, row.arm)
        and row.suite_hash.startswith(suite or "")
        and dim.items() <= row.dimensions.items()
        and (instant(row.recorded_at) or 0) >= (since or 0)
    ]


def _with_floor(row: HistoryRow) -> HistoryRow:
    """A stored sweep may give its cost as exact beside the calls that it leaves out."""
    if isinstance(row.mean_usd, Unavailable):
        return row
    return row.model_copy(update={"mean_usd": floored(row.mean_usd, why_unrecorded(row.unrecorded_calls))})
