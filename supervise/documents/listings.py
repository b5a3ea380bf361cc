"""What `sessions`, `history` and `status` print as JSON."""

from typing import Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from supervise.base.measured import Measured
from supervise.documents.base import Document, UnrecordedCalls
from supervise.documents.comparison import NOT_STORED, Interval
from supervise.documents.rollup import Rollup


class SessionRow(Document):
    harness: str | None
    session_id: str | None
    path: str
    cwd: str | None
    title: str | None
    started_at: str | None
    ended_at: str | None
    workers: Measured[int]
    all_in_usd: Measured[float]
    estimated_usd: float
    # As `outcome.supStatus` in its report; null if that is unknown.
    status: str | None = None
    # `cwd`, or its repository if that is a git worktree.
    project: str | None = None
    unrecorded_calls: UnrecordedCalls = []
    files: Literal["present", "kept", "gone"] = "present"


class HistoryRow(Document):
    """One arm in one sweep, against that arm's last sweep of the same suite."""

    sweep_id: int
    recorded_at: str
    arm: str
    suite_hash: str
    dimensions: dict[str, str]
    attempts: int
    graded: int
    success_rate: Measured[float]
    interval95: Measured[Interval]
    mean_usd: Measured[float]
    estimated_usd: float
    delta: Measured[float]
    changed: list[str]
    # The suite is the same and exactly one dimension changed.
    controlled: bool
    unrecorded_calls: UnrecordedCalls = []
    # The sweep that `delta` and `meanUsdDelta` are against.
    compared_with: int | None = None
    mean_usd_delta: Measured[float] = NOT_STORED
    suite_changed: SkipJsonSchema[bool] = Field(default=False, exclude=True)


class Status(Document):
    """A saved rollup, and the runs that it no longer describes."""

    new: list[str]
    changed: list[str]
    gone: list[str]
    # Runs with no saved result to check against.
    unchecked: list[str]
    rollup: Rollup
