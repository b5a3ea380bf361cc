"""What `watch` sees at one moment."""

from typing import Literal

from supervise.base.measured import Measured
from supervise.documents.base import Document, UnrecordedCalls
from supervise.documents.comparison import Arm, Comparison
from supervise.documents.rows import Finding, LiveAgent


class WatchedAgent(LiveAgent):
    """A live agent, with its times measured against the clock."""

    run_ref: str
    tool_ms: int | None = None
    # Zero while it waits for a person.
    silent_ms: int | None = None


class Snapshot(Document):
    at: str
    status: str
    # Whether the run, or every run, has ended.
    ended: bool
    # The all-in cost or its floor, as a bare number.
    known_usd: float
    all_in_usd: Measured[float]
    estimated_usd: float
    # The known cost over the time that is recorded.
    usd_per_hour: float | None
    live: list[WatchedAgent]
    # What could not be read at this moment.
    notes: list[str]
    # The limits that have been passed.
    alarms: list[str]
    unrecorded_calls: UnrecordedCalls = []
    unpriced_models: list[str] = []


class RunSnapshot(Snapshot):
    """A run or a session at one moment."""

    schema_id: Literal["supervise.watch@1"] = "supervise.watch@1"
    workers_live: int
    workers_settled: int
    # The newest first.
    findings: list[Finding]


class RoundSnapshot(Snapshot):
    """A round at one moment. Its arms and comparisons are provisional."""

    schema_id: Literal["supervise.watch-round@1"] = "supervise.watch-round@1"
    runs: int
    pending: int
    arms: dict[str, Arm]
    comparisons: list[Comparison]
