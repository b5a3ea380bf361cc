"""The recorded sweeps, each arm against its last sweep of the same suite."""

from collections.abc import Mapping

from supervise.base.times import instant
from supervise.documents.listings import HistoryRow
from supervise.stats.trends import trend
from supervise.storage.history import history_path, recorded_arms


def list_history(
    history: str | None,
    arm: str | None,
    suite: str | None,
    dim: Mapping[str, str],
    since: int | None,
    until: int | None,
) -> list[HistoryRow]:
    return [
        row
        for row in trend(recorded_arms(history_path(history)))
        if arm in (None, row.arm)
        and row.suite_hash.startswith(suite or "")
        and dim.items() <= row.dimensions.items()
        and (instant(row.recorded_at) or 0) >= (since or 0)
        and (until is None or (instant(row.recorded_at) or 0) <= until)
    ]
