"""What is kept of one agent's lines."""

from msgspec import Struct, field

from supervise.base.times import instant
from supervise.readers.kit.agents import Agent, End, ModelCall
from supervise.readers.sources.claude_code.lines import ToolInput, ToolResult
from supervise.record.journal import Spend
from supervise.record.steps import ToolUse


class TrackedCall(Struct):
    """A tool call whose input matters, with its result once there is one."""

    id: str
    tool: ToolUse
    input: ToolInput
    result: ToolResult | None = None
    result_text: str | None = None
    # What the worker said last, by the result.
    answer: ModelCall | None = None

    @property
    def at(self) -> int | None:
        return instant(self.tool.at)

    @property
    def failed(self) -> bool:
        return self.tool.status == "error"

    @property
    def ended_at(self) -> int | None:
        return instant(self.tool.until)


class Notification(Struct):
    agent: str
    call_id: str | None
    end: End
    # How many agents a workflow ran.
    agents: int | None = None


class AgentLog(Struct):
    """An agent as its own lines describe it, and what they say of other agents and of the session."""

    agent: Agent = field(default_factory=Agent)
    worker_calls: list[TrackedCall] = []
    notifications: list[Notification] = []
    # What its parent sent it while it worked.
    inbox: list[str] = []
    # When each teammate, by name, said that it was idle.
    idle: list[tuple[str, int | None]] = []
    tool_ids: set[str | None] = set()
    compactions: int = 0
    has_stray_result: bool = False
    is_torn: bool = False
    # From where its file lies: the workflow run that it is part of, or its name as a teammate.
    workflow: str | None = None
    name: str | None = None
    given_title: str | None = None
    # The first prompt or command that went to the model, and the last command typed before that.
    asked: str | None = None
    command: str | None = None
    version: str | None = None
    session_id: str | None = None
    total_usd: float | None = None
    model_totals: dict[str, Spend] | None = None
    # The first time seen after that total was written.
    resumed_at: int | None = None

    @property
    def title(self) -> str | None:
        return self.given_title or self.asked or self.command
