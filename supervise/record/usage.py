"""A run's spend in parts small enough to be grouped by any time zone's days, and the sums of such parts."""

from math import fsum
from typing import Literal, TypeAlias

import msgspec
from msgspec import Struct

from supervise.base.measured import Measured
from supervise.base.usage_keys import UsageKey

# Where a session's files are: with its harness, only as copies in the logbook, or nowhere.
Files: TypeAlias = Literal["present", "kept", "gone"]

# Every time zone's day begins on a quarter hour.
QUARTER_MS = 900_000

# Bits for the figures that a reason makes floors of.
CALLS, TOKENS_IN, TOKENS_OUT, CACHE_READ, CACHE_WRITE, ALL_IN, WORKERS, AVOIDABLE = (1 << bit for bit in range(8))
EVERY_FIGURE = (1 << 8) - 1
# With these: a known total makes up for it, in a sum that has all of the run's parts for that model.
IF_SPLIT = 1 << 8


class Part(Struct, array_like=True, gc=False):
    """What one type of agent spent on one model within a quarter of an hour."""

    # The times of its first and last call. None in a run that has no time at all.
    at: int | None
    last_at: int | None
    model: str | None = None
    agent_type: str | None = None
    calls: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    cache_read: int = 0
    cache_write: int = 0
    all_in_usd: float = 0.0
    estimated_usd: float = 0.0
    workers_usd: float = 0.0
    avoidable_usd: float = 0.0
    # For each reason, the figures that it makes floors of.
    reasons: dict[str, int] = {}


class Overview(Struct, array_like=True, gc=False):
    """For a list of sessions. The figures are those of the run's report."""

    supervisor_id: str | None
    started_at: int | None
    ended_at: int | None
    status: str | None
    workers: Measured[int]
    all_in_usd: Measured[float]
    estimated_usd: float

    @property
    def last_active_at(self) -> int | None:
        return self.started_at if self.ended_at is None else self.ended_at


class Outline(Struct, array_like=True, gc=False):
    """What a search filters and orders runs by, before it reads their text."""

    harness: str | None
    cwd: str | None
    started_at: int | None
    last_at: int | None
    steps: int
    has_root: bool
    lacks_text: bool
    is_leftover: bool


class RunUsage(Struct, array_like=True, gc=False):
    session: str
    title: str | None
    harness: str | None
    # Its folder, or the repository if that is a git worktree.
    project: str | None
    # The harness's own total, where that covers every call. It is exact even if the parts are not.
    recorded_usd: float | None
    parts: list[Part]
    unrecorded_calls: list[str]
    overview: Overview
    outline: Outline
    # Some lie outside the times asked for.
    lacks_parts: bool = False
    cwd: str | None = None
    files: Files = "present"
    machine: str | None = None
    # Where a run of a source was found. An id finds only this machine's sessions.
    path: str | None = None

    def known_usd(self) -> float:
        return fsum(part.all_in_usd for part in self.parts)


decode_usage = msgspec.msgpack.Decoder(RunUsage).decode


class Sums(Struct):
    """The figures of `UsageFigures`, which defines them."""

    sessions: int
    calls: Measured[int]
    tokens_in: Measured[int]
    tokens_out: Measured[int]
    cache_read: Measured[int]
    cache_write: Measured[int]
    all_in_usd: Measured[float]
    estimated_usd: float
    workers_usd: Measured[float]
    avoidable_usd: Measured[float]
    has_estimated_shares: bool


class Shortfall(Struct):
    """A reason why totals are floors."""

    reason: str
    # As `Sums` names them.
    figures: list[str]
    sessions: int


class UsageTable(Struct):
    """What a `Usage` document is made from. A terminal is shown this itself, and so does not wait for pydantic."""

    by: list[UsageKey]
    timezone: str
    # Each with its keys. A session's title comes with it.
    rows: list[tuple[dict[str, str | None], Sums]]
    total: Sums
    unrecorded_calls: list[str]
    shortfalls: list[Shortfall] = []
    # For people: `rows` with all leftovers as one session. None if that changes nothing.
    folded_rows: list[tuple[dict[str, str | None], Sums]] | None = None
