"""The lines of an events file."""

from typing import Any

from msgspec import Struct, field

from supervise.base.text import paragraphs
from supervise.readers.kit.scribe import binary_part
from supervise.record.journal import Amount, Row, TokenCount, Tokens

# The families of types that the program is known to write.
KNOWN_TYPES = (
    *("system.", "hook.", "model.", "permission.", "subagent.", "session.", "assistant.", "tool.", "skill."),
    *("tool_search.", "instruction.", "human_response.", "external_tool.", "mcp.", "mcp_app.", "sampling."),
    *("user_input.", "elicitation.", "exit_plan_mode.", "auto_mode_switch.", "pending_messages."),
    *("command.", "commands.", "capabilities."),
)
_NANO_AIU_PER_USD = 1e11


class Usage(Row):
    model: str | None = None
    input_tokens: TokenCount | None = None
    output_tokens: TokenCount | None = None
    cache_read_tokens: TokenCount | None = 0
    cache_write_tokens: TokenCount | None = 0
    reasoning_tokens: TokenCount | None = None
    finish_reason: str | None = None
    duration: Amount | None = None

    @property
    def tokens(self) -> Tokens:
        read, written = self.cache_read_tokens, self.cache_write_tokens
        # Without its cached part, the input would all be priced as fresh.
        given = None if read is None or written is None else self.input_tokens
        return Tokens(given, self.output_tokens, read, written, reasoning=self.reasoning_tokens)


class Requests(Row):
    count: TokenCount | None = None


class ModelMetrics(Row):
    requests: Requests = field(default_factory=Requests)
    usage: Usage = field(default_factory=Usage)


class AgentMetrics(Row):
    model_metrics: dict[str, ModelMetrics] = field(default_factory=dict)


class ToolRequest(Row):
    tool_call_id: str = ""
    name: str = ""
    arguments: Any = None


class Context(Row):
    cwd: str | None = None


class Shell(Row):
    exit_code: int | None = None


class Binary(Row):
    mime_type: str | None = None
    # In base64. A large one is kept elsewhere, and has only its length here.
    data: str | None = None
    byte_length: int | None = None

    @property
    def name(self) -> str:
        return binary_part(self.mime_type, self.data, self.byte_length)


class Outcome(Row):
    """A tool's result, or an error."""

    content: str | None = None
    message: str | None = None
    binary_results_for_llm: list[Binary] | None = None


class Data(Struct, rename="camel"):
    session_id: str | None = None
    copilot_version: str | None = None
    context: Context | None = None
    selected_model: str | None = None
    new_model: str | None = None
    model: str | None = None
    content: str | None = None
    attachments: list[Binary] | None = None
    message_id: str | None = None
    reasoning_text: str | None = None
    delivery: str | None = None
    tool_requests: list[ToolRequest] | None = None
    output_tokens: TokenCount | None = None
    tool_call_id: str = ""
    tool_name: str | None = None
    arguments: Any = None
    success: bool | None = None
    result: Outcome | str | None = None
    error: Outcome | str | None = None
    message: Any = None
    shell_execution: Shell | None = None
    agent_name: str | None = None
    agent_display_name: str | None = None
    cancelled: bool | None = None
    usage: Usage | None = None
    compaction_tokens_used: Usage | None = None
    model_metrics: dict[str, ModelMetrics] | None = None
    agent_metrics: dict[str, AgentMetrics] | None = None
    total_nano_aiu: float | None = None
    info_type: str | None = None
    summary: Any = None
    summary_content: str | None = None
    is_user_requested: bool | None = None
    is_autopilot_continuation: bool | None = None

    @property
    def usd(self) -> float:
        """GitHub's charge so far. Zero means unpriced."""
        return (self.total_nano_aiu or 0) / _NANO_AIU_PER_USD

    @property
    def has_failed(self) -> bool:
        """A command that exits with an error still has `success`."""
        return self.success is False or bool(self.shell_execution and self.shell_execution.exit_code)

    @property
    def text(self) -> str:
        told = self.error or self.result or self.message
        told = told.message or told.content if isinstance(told, Outcome) else told
        return told if isinstance(told, str) else ""

    @property
    def binaries(self) -> list[Binary]:
        parts = self.result.binary_results_for_llm if isinstance(self.result, Outcome) else self.attachments
        return [part for part in parts or () if part.mime_type]

    def with_binaries(self, text: str | None) -> str:
        return paragraphs(text, *(part.name for part in self.binaries)) or ""

    @property
    def is_made_up(self) -> bool:
        """The program itself writes a reply that fetches a background worker's answer. No model is called."""
        names = {request.name for request in self.tool_requests or ()}
        return names == {"read_agent"} and not (self.model or self.output_tokens or self.content)


class Line(Struct, rename="camel"):
    type: str = ""
    data: Data = field(default_factory=Data)
    id: str | None = None
    timestamp: str | float | None = None
    agent_id: str | None = None


def argument(arguments: object, name: str) -> str | None:
    value = arguments.get(name) if isinstance(arguments, dict) else None
    return value if isinstance(value, str) else None


class Repeats:
    """Tells a line that was written twice."""

    def __init__(self) -> None:
        self._seen: set[int] = set()

    def is_new(self, line: Line) -> bool:
        before = len(self._seen)
        self._seen.add(hash(line.id))
        return not line.id or len(self._seen) > before
