"""What is kept of a span. It holds excerpts, unless its text was asked for."""

from typing import Literal, TypeAlias

from msgspec import Struct

from supervise.readers.kit.prompts import Prompt
from supervise.readers.sources.otel.messages import AskedTool
from supervise.readers.sources.otel.records import SentSpan
from supervise.record.journal import Tokens
from supervise.record.steps import ToolUse
from supervise.record.text import Said

Kind: TypeAlias = Literal["agent", "call", "tool"]


class Cell(Struct, gc=False):
    """A run's place in its round, and its verdict."""

    instance: str | None = None
    arm: str | None = None
    rep: int | None = None
    resolved: bool | None = None


class Talk(Struct, gc=False):
    """What a model call or an agent was sent, and what it said. For a report it has only the reply's size."""

    chars: int | None = None
    said: Said | None = None
    asked: list[AskedTool] = []
    prompts: list[Prompt] = []
    # By the id of their tool call.
    results: dict[str, str] = {}
    # smolagents sends all the results of one reply as one message.
    observation: str | None = None


class Span(Struct, gc=False):
    """Times are epoch nanoseconds."""

    trace_id: str
    span_id: str
    parent_id: str | None
    started_at: int | None
    ended_at: int | None
    # As declared. None is plumbing, unless the spans around it say otherwise.
    kind: Kind | None
    # What it is called if it is an agent.
    label: str
    # None unless it ended in an error.
    error: str | None = None
    has_remote_parent: bool = False
    lost_attributes: bool = False
    # Which node of a LangGraph graph it ran in.
    namespace: str | None = None
    # The agent that a call or tool says it belongs to.
    agent_name: str | None = None
    model: str | None = None
    tokens: Tokens | None = None
    # Why `tokens` is marked as a floor.
    incomplete: str | None = None
    usd: float | None = None
    provider: str | None = None
    tier: str | None = None
    reply_id: str | None = None
    # None if it has no finish reason.
    cut_off: bool | None = None
    is_embedding: bool = False
    talk: Talk | None = None
    tool: ToolUse | None = None
    # The worker that a tool call names, where the worker has no span.
    coworker: str | None = None
    # An agent that is known to work for another.
    is_worker: bool = False
    # It is the running of its parent, a tool call.
    is_tool_run: bool = False
    task: str | None = None
    result: str | None = None
    cell: Cell | None = None
    resource_cell: Cell | None = None
    # It is no piece of work, but a remark on its trace: a loss, or a log record with the verdict on `parent_id`.
    is_remark: bool = False
    # Why the trace may lack spans, unless it has the one named.
    loss: str | None = None
    unless_has: str | None = None
    # Our own exports hold only excerpts, so their spans are kept whole.
    exported: SentSpan | None = None
