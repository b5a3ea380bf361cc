"""What one run's money bought, in a form that is saved and adds up over runs. Dollars are not rounded."""

import msgspec
from msgspec import Struct

from supervise.base.causes import Cause

TOP = 10


class Period(Struct, frozen=True):
    """Both ends are included."""

    since: int | None = None
    until: int | None = None
    # When the run that it is laid over ended, for spend that has no time of its own.
    run_end: int | None = None

    @property
    def cuts(self) -> list[int]:
        """The first moments within it and after it."""
        return sorted(cut for cut in (self.since, None if self.until is None else self.until + 1) if cut is not None)

    def covers(self, at: int | None) -> bool:
        if at is None:
            return self.since is None and self.until is None
        return (self.since is None or at >= self.since) and (self.until is None or at <= self.until)


class Changes(Struct, frozen=True):
    """The what-ifs that were asked for, beyond the two cache lifetimes."""

    compact_at: tuple[int, ...] = ()
    # Each is `supervisor`, `workers` or an agent type, with a model.
    reprice: tuple[tuple[str, str], ...] = ()

    @property
    def names(self) -> list[str]:
        """Of every what-if, in the order shown."""
        compactions = [f"compact-at {tokens}" for tokens in self.compact_at]
        return ["cache-1h", "cache-5m", *compactions, *(f"reprice {who}={model}" for who, model in self.reprice)]


class Question(Struct, frozen=True):
    """What a profile is asked."""

    changes: Changes = Changes()
    period: Period = Period()


class Piece(Struct, array_like=True, gc=False):
    """Something that entered an agent's context, priced over its life there."""

    run_ref: str
    node_id: str
    agent: str
    step: int
    cause: Cause
    tool: str | None
    target: str | None
    tokens: int
    carried_calls: int = 0
    usd: float = 0.0


class Slice(Struct, array_like=True, gc=False):
    """The dollars of one agent, cause, tool and target. A run's slices add up to its causes."""

    # `supervisor` or a worker's name. Over several runs, or for the cheapest of very many workers, the agent type.
    # None for spend that is no agent's.
    agent: str | None
    agent_type: str | None
    cause: Cause
    tool: str | None
    # None also for the sum of the cheapest targets.
    target: str | None
    usd: float
    # Where its costliest piece is, and what that cost. `output` has no step, and `other` may have no agent.
    node_id: str | None = None
    step: int | None = None
    step_usd: float = 0.0
    # Filled in when runs are added up.
    run_ref: str = ""


class ToolCost(Struct, array_like=True, gc=False):
    calls: int = 0
    tokens: int = 0
    usd: float = 0.0


class TokenKinds(Struct, array_like=True, gc=False):
    """Dollars."""

    input: float = 0.0
    cache_read: float = 0.0
    cache_write: float = 0.0
    output: float = 0.0
    other: float = 0.0


class Saving(Struct, array_like=True, gc=False):
    """What a change would save on the recorded calls. A loss is negative."""

    usd: float = 0.0
    # Why it cannot be told.
    why_unknown: str | None = None


class RunProfile(Struct, array_like=True, gc=False):
    run_ref: str = ""
    # Whether any agent's calls are recorded one by one.
    has_steps: bool = False
    # Some agent spent, and none of its calls shows its context.
    lacks_agents: bool = False
    by_cause: dict[Cause, float] = {}
    by_token_kind: TokenKinds = msgspec.field(default_factory=TokenKinds)
    by_tool: dict[str, ToolCost] = {}
    top: list[Piece] = []
    slices: list[Slice] = []
    worker_startup_usd: float = 0.0
    polling_calls: int = 0
    polling_usd: float = 0.0
    peak_tokens: int = 0
    # By the names of `Changes`.
    savings: dict[str, Saving] = {}

    def scale(self, factor: float) -> None:
        """Multiplies all its dollars."""
        self.by_cause = {cause: usd * factor for cause, usd in self.by_cause.items()}
        self.by_token_kind = TokenKinds(*(usd * factor for usd in msgspec.structs.astuple(self.by_token_kind)))
        self.worker_startup_usd *= factor
        self.polling_usd *= factor
        priced: list[ToolCost | Piece | Slice | Saving] = [*self.top, *self.slices]
        priced += [*self.by_tool.values(), *self.savings.values()]
        for one in priced:
            one.usd *= factor


decode_profile = msgspec.msgpack.Decoder(RunProfile).decode
