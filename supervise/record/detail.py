"""What each agent did, step by step. A report holds only the sums, so views that show steps get this beside it."""

from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from supervise.base.measured import Measured, floored

if TYPE_CHECKING:
    from supervise.documents.profile import Profile
    from supervise.documents.rows import WorkerRow


class PricedStep(Struct, gc=False):
    """A model call, a tool call, or the place where the context was summarised. None is "not recorded"."""

    kind: Literal["call", "tool", "compacted"]
    # The model or the tool. None for a tool's result whose call is missing.
    name: str | None = None
    started_at: int | None = None
    duration_ms: int | None = None
    # None for a tool call with no result, and for a model call that is not known to have failed.
    status: str | None = None
    target: str | None = None
    error: str | None = None
    # Equal for tool calls with the same whole input.
    digest: str | None = None
    edited: bool = False
    tokens_in: int | None = None
    tokens_out: int | None = None
    cache_read: int | None = None
    cache_write: int | None = None
    all_in_usd: float | None = None
    is_estimate: bool = False
    # Whether its output or dollars are only floors.
    is_partial: bool = False
    is_output_partial: bool = False
    # A call that the agent pays for but that is outside its own context, such as the one that summarises it.
    is_side: bool = False
    # A key of `avoidableByCause`, and the part of this call's dollars that counts for it.
    avoidable_cause: str | None = None
    avoidable_usd: float | None = 0.0

    @property
    def measured_tokens_out(self) -> Measured[int] | None:
        cut_short = ["the reply is unfinished"] if self.is_output_partial else []
        return None if self.tokens_out is None else floored(self.tokens_out, cut_short)

    @property
    def measured_usd(self) -> Measured[float] | None:
        partial = ["the call is partly priced"] if self.is_partial else []
        return None if self.all_in_usd is None else floored(self.all_in_usd, partial)

    @property
    def tool_name(self) -> str:
        return self.name or "result with no call"


class Turn(Struct, gc=False):
    """Excerpts of what a worker was asked, and of how that ended."""

    task: str | None
    result: str | None
    error: str | None


class RunDetail(Struct):
    root_id: str | None
    # By node id, in time order. A step's index is its place in its list.
    steps: dict[str, Measured[list[PricedStep]]]
    # The workers' patches that the run keeps, by node id.
    patches: dict[str, bytes]
    # The root, described as a worker is.
    supervisor: "WorkerRow | None" = None
    # By node id: the turns of each worker that had follow-ups, and why an agent's tokens or dollars are not all known.
    turns: dict[str, list[Turn]] = {}
    spend_gaps: dict[str, str] = {}
    # Only for a page.
    profile: "Profile | None" = None
