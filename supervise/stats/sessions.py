"""What several sessions add up to."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from supervise.base.measured import Measured, known_part
from supervise.base.text import counted
from supervise.record.usage import Overview
from supervise.stats.sums import NamedSpend, total_of, total_spend

if TYPE_CHECKING:
    from supervise.documents.rollup import Cell


def is_leftover(run: "Cell | Overview", title: str | None) -> bool:
    """It cost something but has no conversation: no start, end, title or worker. Claude Code leaves such warm-ups."""
    status = run.status if isinstance(run, Overview) else run.sup_status
    has_conversation = run.started_at or status != "running" or title or known_part(run.workers)
    return not has_conversation and known_part(run.all_in_usd) > 0


def leftover_words(count: int) -> str:
    return counted(count, "leftover warm-up")


def cost(sessions: "Sequence[Cell] | Sequence[Overview]") -> NamedSpend:
    return total_spend([NamedSpend(run.all_in_usd, run.estimated_usd > 0) for run in sessions])


def avoidable(sessions: "Sequence[Cell]") -> NamedSpend:
    return total_spend(
        [NamedSpend(run.avoidable_usd, run.estimated_usd > 0 and known_part(run.avoidable_usd) > 0) for run in sessions]
    )


def workers(sessions: "Sequence[Cell]") -> Measured[float]:
    return total_of([run.workers for run in sessions])


def most_frequent(sessions: "Sequence[Cell]", field: str) -> list[tuple[str, int]]:
    """Each name in a field such as `models`, with how many sessions have it."""
    return Counter(name for run in sessions for name in getattr(run, field)).most_common()


def daily_spend(run: "Cell", project: str) -> list[NamedSpend]:
    """The day is empty where it is not known, as for a session of several days in an older report."""
    days = {stamp[:10] for stamp in (run.started_at, run.ended_at) if stamp}
    by_day = run.usd_by_day or {days.pop() if len(days) == 1 else "": run.all_in_usd}
    return [NamedSpend(usd, run.estimated_usd > 0 or len(by_day) > 1, day, project) for day, usd in by_day.items()]
