"""The parts of a status line."""

from supervise.base.measured import Unavailable, known_part
from supervise.base.text import counted, one_line, shorten
from supervise.record.glance import Glance, PlanLimit
from supervise.render.kit.values import figure

_LIMIT_NAMES = {"five_hour": "5h", "seven_day": "7d"}
_REASON_CHARACTERS = 120


def session_parts(glance: Glance) -> list[str]:
    cost = glance.all_in_usd
    is_unknown = isinstance(cost, Unavailable) and not cost.at_least
    parts = ["cost unknown" if is_unknown else figure(cost, "usd", estimated=glance.is_estimate)]
    if workers := known_part(glance.workers):
        total = "≥ " * isinstance(glance.workers, Unavailable) + counted(int(workers), "worker")
        failed = "≥ " * glance.may_lack_workers + f"{glance.failed_workers:,} failed"
        # A missing worker would raise the count, and a missing end lower it.
        live = "~" * glance.may_lack_workers + f"{glance.live_workers:,} live"
        parts.append(f"{total}: {live}, {failed}")
    if glance.finding:
        parts.append(f"{glance.finding}: {glance.finding_agent}" if glance.finding_agent else glance.finding)
    return parts


def failure_part(why: str) -> str:
    return f"supervise: {shorten(one_line(why), _REASON_CHARACTERS)}"


def limit_part(limit: PlanLimit) -> str:
    name = _LIMIT_NAMES.get(limit.name) or shorten(limit.name, 30).replace("_", " ")
    # Rounded down, since 99.6% is not yet the limit.
    used = f"{name} {int(limit.used_percent)}%"
    return used if limit.resets_in_ms is None else f"{used} (resets in {_wait(limit.resets_in_ms)})"


def _wait(ms: int) -> str:
    hours, minutes = divmod(-(-ms // 60_000), 60)
    if hours >= 24:
        return f"{hours // 24}d {hours % 24}h"
    return f"{hours}h {minutes}min" if hours else f"{minutes}min"


def joined(parts: list[str]) -> str:
    return one_line(" · ".join(parts))
