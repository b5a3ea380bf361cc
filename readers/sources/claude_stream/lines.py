"""The parts of a stream's message that are used. Most are a transcript line's, under other names."""

from msgspec import Raw, Struct, field

from supervise.readers.sources.claude_code.lines import NOTHING, ClaudeLine
from supervise.record.journal import Amount, TokenCount

# Messages that say nothing about the tree or its cost.
OTHER_TYPES = {
    *("stream_event", "rate_limit_event", "tool_progress", "tool_use_summary", "auth_status", "prompt_suggestion"),
    *("control_request", "control_response", "control_cancel_request", "keep_alive", "transcript_mirror"),
    *("active_goal", "conversation_reset"),
}


class WorkerStats(Struct, gc=False):
    spawned: TokenCount | None = None
    started_in_background: TokenCount | None = None
    completed: TokenCount | None = None
    failed: TokenCount | None = None
    # By who stopped them.
    killed: dict[str, TokenCount] | None = None
    max_depth: TokenCount | None = None


class StreamLine(ClaudeLine, rename=None):
    session_id: str | None = field(default=None, name="session_id")
    transcript_id: str | None = field(default=None, name="sessionId")
    written_at: str | float | None = None
    # assistant, user
    parent_tool_use_id: str | None = None
    agent_id: str | None = field(default=None, name="agent_id")
    tool_use_result: Raw = field(default=NOTHING, name="tool_use_result")
    is_api_error_message: bool | None = field(default=None, name="is_api_error_message")
    # init
    model: str | None = None
    version: str | None = field(default=None, name="claude_code_version")
    # task_started, task_notification
    task_id: str | None = None
    task_type: str | None = None
    tool_use_id: str | None = None
    parent_task_id: str | None = None
    description: str | None = None
    prompt: str | None = None
    subagent_type: str | None = None
    status: str | None = None
    # result
    model_usage_since_last_result: Raw = NOTHING
    total_cost: Amount | None = field(default=None, name="total_cost_usd")
    is_error: bool | None = None
    terminal_reason: str | None = None
    result: str | None = None
    errors: list[str] | None = None
    result_index: int | None = None
    subagent_stats: WorkerStats | None = None

    @property
    def has_error_subtype(self) -> bool:
        """Older versions write `is_error: false` beside one."""
        return (self.subtype or "").startswith("error")


class Owners:
    """Finds each message's agent. A worker goes by its task's id, but its lines may name only its spawning call."""

    def __init__(self) -> None:
        self._ids: dict[str | None, str] = {}

    def of(self, line: StreamLine) -> str:
        """Empty for the root. A task's own messages are its worker's."""
        call, agent = line.parent_tool_use_id, line.agent_id
        if line.type == "system":
            call, agent = line.tool_use_id, line.task_id
        elif not call:
            return ""
        key = self._ids.get(agent) or self._ids.get(call) or agent or call or ""
        self._ids.update({name: key for name in (call, agent) if name})
        return key

    def called(self, name: str) -> str:
        """The worker that a call's id or a task's id stands for."""
        return self._ids.get(name, name)
