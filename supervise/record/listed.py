"""What a list of runs knows of each, whether it is a session or an attempt of a round."""

from msgspec import Struct

from supervise.base.measured import Measured
from supervise.record.usage import Files


class ListedRun(Struct, kw_only=True):
    title: str | None
    supervisor_id: str | None
    project: str | None
    harness: str | None
    models: list[str]
    started_at: int | None
    last_active_at: int | None
    # The supervisor's.
    status: str | None
    all_in_usd: Measured[float]
    estimated_usd: float
    workers: Measured[int]
    is_leftover: bool
    files: Files = "present"
    # None until the run has been analysed.
    findings: list[str] | None = None
    arm: str | None = None
    instance: str | None = None
    rep: int | None = None
    # Its failure category.
    outcome: str | None = None
    cause: str | None = None
    outcome_words: str | None = None
    is_suspect: bool = False
