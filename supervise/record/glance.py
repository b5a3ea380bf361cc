"""What a status line says."""

from msgspec import Struct

from supervise.base.measured import Measured


class Glance(Struct):
    all_in_usd: Measured[float]
    is_estimate: bool
    workers: Measured[int]
    live_workers: int
    failed_workers: int
    # Workers or their ends may be missing from the files.
    may_lack_workers: bool
    # The code of the worst finding, and the agent that it is about.
    finding: str | None
    finding_agent: str | None


class PlanLimit(Struct):
    name: str
    used_percent: float
    # None if the input does not say.
    resets_in_ms: int | None
