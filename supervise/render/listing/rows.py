"""The finished cells of the list of runs, and what each column sorts by."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple

from supervise.base.findings import KINDS, is_shown, rank_of
from supervise.base.measured import Measured, Unavailable
from supervise.base.text import shorten
from supervise.record.listed import ListedRun
from supervise.render.kit.addresses import run_address
from supervise.render.kit.values import TextCell, cell
from supervise.render.listing.facets import status_of

_LONGEST_NAME = 200
_TONES = {
    "completed": "done",
    "done": "done",
    "passed": "done",
    "failed": "failed",
    "unreadable": "failed",
    "rubric_miss": "failed",
    "no_patch": "failed",
    "agent_runtime": "failed",
    "unfinished": "unfinished",
    "interrupted": "rejected",
}
_FILES = {"gone": "figures only", "kept": "kept copy"}


def name_of(run: ListedRun) -> str:
    """An attempt goes by its instance, and a session by its title."""
    names = (run.instance, run.title) if run.outcome else (run.title, run.supervisor_id, run.instance)
    return next(filter(None, names), "(no name)")


def status_words(run: ListedRun) -> str:
    return run.outcome_words or status_of(run).capitalize()


def _findings(run: ListedRun) -> list[str]:
    """The worst first."""
    return sorted(set(filter(is_shown, run.findings or ())), key=rank_of)


def _amount(value: Measured[float]) -> float | None:
    """A floor stands at what is known of it."""
    return value.at_least if isinstance(value, Unavailable) else value


class Column(NamedTuple):
    label: str
    # None is unknown, and goes last in either direction.
    rank: Callable[[ListedRun], Any]
    is_largest_first: bool = True


COLUMNS = {
    "name": Column("Run", lambda run: (name_of(run).casefold(), run.arm or "", run.rep or 0), is_largest_first=False),
    "project": Column("Project", lambda run: run.project, is_largest_first=False),
    "arm": Column("Arm", lambda run: run.arm, is_largest_first=False),
    "status": Column("Status", status_words, is_largest_first=False),
    "finding": Column("Worst finding", lambda run: next((-rank_of(code) for code in _findings(run)), None)),
    "when": Column("Last active", lambda run: run.last_active_at),
    "workers": Column("Workers", lambda run: _amount(run.workers)),
    "cost": Column("Cost", lambda run: _amount(run.all_in_usd)),
}


def rows(runs: dict[str, ListedRun], projects: dict[str, str], *, has_reps: bool) -> list[dict[str, Any]]:
    """`runs` are by their keys, and `projects` has each project's short name."""
    return [
        {
            "key": key,
            "name": TextCell(_keeping_ends(name_of(run)), link=run_address(key)),
            "note": _FILES.get(run.files) or (f"rep {run.rep}" if has_reps and run.rep is not None else None),
            "project": _keeping_ends(projects.get(run.project or "", "")),
            "arm": _keeping_ends(run.arm or ""),
            "status": status_words(run),
            "tone": "rejected" if run.is_suspect else _TONES.get(run.outcome or status_of(run), "cancelled"),
            "finding": _worst_finding(run),
            "is_unchecked": run.findings is None,
            "when": _when(run.last_active_at),
            "workers": cell(run.workers, "count"),
            "cost": cell(run.all_in_usd, "usd", estimated=run.estimated_usd > 0),
        }
        for key, run in runs.items()
    ]


def _keeping_ends(name: str) -> str:
    half = _LONGEST_NAME // 2
    return shorten(name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[-half:]}", _LONGEST_NAME + 1)


def _worst_finding(run: ListedRun) -> dict[str, Any] | None:
    if not (codes := _findings(run)):
        return None
    kind = KINDS.get(codes[0])
    severity, meaning = (kind.severity, kind.when) if kind else ("info", "")
    return {"code": codes[0], "severity": severity, "meaning": meaning, "others": codes[1:]}


def _when(at: int | None) -> TextCell:
    """On this machine's clock."""
    try:
        return TextCell("—" if at is None else f"{datetime.fromtimestamp(at / 1000):%Y-%m-%d %H:%M}")
    except (ValueError, OverflowError, OSError):
        return TextCell("?")
