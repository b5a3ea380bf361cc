"""What the money bought, and what would save it."""

from typing import Annotated, Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from supervise.base.causes import Cause
from supervise.base.measured import Measured
from supervise.documents.base import Document, Metric, UnrecordedCalls


class CauseCost(Document):
    cause: Cause
    usd: Measured[float]


class TokenKindCosts(Document):
    """Dollars. `other` is the cause of that name."""

    input: Measured[float]
    cache_read: Measured[float]
    cache_write: Measured[float]
    output: Measured[float]
    other: Measured[float]


class ToolCost(Document):
    """The results of one tool that later calls carried."""

    tool: str
    calls: int
    tokens: int
    usd: Measured[float]


class Piece(Document):
    """Something that entered an agent's context, priced over its life there."""

    run_ref: str
    node_id: str
    # `supervisor`, or the worker's name.
    agent: str
    # The index of the tool call or the reply, else of the first call that carried it.
    step: int
    cause: Cause
    tool: str | None
    target: str | None
    tokens: int
    carried_calls: int
    usd: Measured[float]


class Slice(Document):
    """The known dollars of one agent, cause, tool and target, and where its costliest piece is."""

    # Over several runs, the agent type. None for spend that is no agent's.
    agent: str | None
    cause: Cause
    tool: str | None
    # None also for the sum of the cheapest targets.
    target: str | None
    usd: float
    run_ref: str
    node_id: str | None
    step: int | None


class WhatIf(Document):
    """The same work, replayed with one change."""

    change: str
    usd: Measured[float]
    # On the recorded calls. A loss is negative.
    saves_usd: Measured[float]
    # Runs that could not be replayed, and count as they were.
    runs_left_out: int = 0


class Profile(Document):
    """Lists come costliest first. If the cost is a floor, so are all dollars but `savesUsd`."""

    schema_id: Literal["supervise.profile@1"] = "supervise.profile@1"
    runs: Annotated[int, Metric("Runs", "count", "Sessions or runs that are counted, in whole or in part.")]
    all_in_usd: Annotated[Measured[float], Metric("Cost", "usd", "Recorded dollars, and estimates for the rest.")]
    estimated_usd: Annotated[float, Metric("Estimated", "usd", "The part of the known cost that is an estimate.")]
    by_cause: Annotated[list[CauseCost], Metric("Causes", "detail", "What the dollars paid for.")]
    by_token_kind: Annotated[TokenKindCosts, Metric("Token kinds", "detail", "The dollars by kind of token.")]
    by_tool: Annotated[Measured[list[ToolCost]], Metric("Tools", "detail", "What carrying each tool's results cost.")]
    top: Annotated[Measured[list[Piece]], Metric("Pieces", "detail", "The ten costliest pieces, but for start-up.")]
    worker_startup_usd: Annotated[
        Measured[float], Metric("Workers' start-up", "usd", "What carrying each worker's first input cost.")
    ]
    polling_calls: Annotated[
        Measured[int], Metric("Polling calls", "count", "Calls that woke to find work still running, and only waited.")
    ]
    polling_usd: Annotated[Measured[float], Metric("Polling", "usd", "What the polling calls cost.")]
    peak_tokens: Annotated[Measured[int], Metric("Largest context", "tokens", "The largest input of a counted call.")]
    what_if: Annotated[list[WhatIf], Metric("What if", "detail", "The cost of the same work after each change.")]
    unrecorded_calls: UnrecordedCalls = []
    # For the flame graph. They add up to the known cost.
    slices: SkipJsonSchema[list[Slice]] = Field(default=[], exclude=True)
