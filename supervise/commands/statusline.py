"""One line on the session that Claude Code's status line JSON names."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

from supervise.base.errors import cause
from supervise.base.secrets import mask
from supervise.base.times import YEAR_9999
from supervise.commands.kit.analysis import prices_for
from supervise.commands.kit.loading import load
from supervise.commands.kit.settings import Settings
from supervise.metrics.facts import Facts
from supervise.metrics.glance import glance_at
from supervise.record.glance import PlanLimit
from supervise.render.statusline import failure_part, joined, limit_part, session_parts

_MOST_PERCENT = 10_000


def status_line(payload: Mapping[str, Any], settings: Settings) -> str:
    """A session that cannot be read gives a reason, and the plan's limits all the same."""
    try:
        parts = _session_parts(payload.get("transcript_path"), settings)
    except Exception as error:
        parts = [failure_part(mask(cause(error)))]
    return mask(joined([*parts, *map(limit_part, _limits(payload.get("rate_limits"), settings.now()))]))


def _session_parts(transcript: object, settings: Settings) -> list[str]:
    if not (transcript and isinstance(transcript, str | os.PathLike)):
        return [failure_part("expected JSON with a transcript_path")]
    # Absolute, so that it is never taken for a URL, an id or standard input.
    path = os.path.abspath(os.path.expanduser(transcript))
    if not os.path.isfile(path) or not os.path.getsize(path):
        # Claude Code writes it with the first prompt.
        return [failure_part("no transcript yet")]
    tree, _ = load(path, settings, records=settings.execution.saves_rates)
    return session_parts(glance_at(Facts(tree, prices_for(tree, settings))))


def _limits(given: object, now: int) -> Iterator[PlanLimit]:
    """Only those that are stated, and whose period is not over."""
    for name, window in given.items() if isinstance(given, Mapping) else ():
        if not isinstance(window, Mapping) or (used := _number(window.get("used_percentage"), _MOST_PERCENT)) is None:
            continue
        resets_at = _number(window.get("resets_at"), YEAR_9999 // 1000)
        left = round(resets_at * 1000) - now if resets_at else None
        if left is None or left > 0:
            yield PlanLimit(str(name), used, left)


def _number(value: object, most: int) -> float | None:
    return value if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= most else None
