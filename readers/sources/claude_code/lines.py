"""The parts of a transcript line that are used. Large values stay undecoded until something needs them."""

from typing import Any, TypeAlias

from msgspec import Raw, Struct, field

from supervise.readers.kit.scribe import binary_part
from supervise.record.journal import Amount, Row, TokenCount

NOTHING = Raw(b"null")
SYNTHETIC = "<synthetic>"

# Lines that say nothing about the tree or its cost.
OTHER_TYPES = {
    *("agent-color", "agent-name", "agent-setting", "atis-latch", "attribution-snapshot", "bridge-session"),
    *("call-started", "content-replacement", "file-history-delta", "file-history-snapshot", "last-prompt", "mode"),
    *("permission-mode", "pr-link", "progress", "tag", "task-summary", "tools-used", "worktree-state"),
    *("continued-in", "relocated"),
}


class CacheWrites(Struct, gc=False):
    ephemeral_1h_input_tokens: TokenCount | None = 0


class ServerTools(Struct, gc=False):
    web_search_requests: TokenCount | None = 0


class ClaudeUsage(Struct, gc=False):
    """`input_tokens` leaves out cache reads and writes. A count that may be absent is None only if it is garbled."""

    input_tokens: TokenCount | None = None
    cache_creation_input_tokens: TokenCount | None = 0
    cache_read_input_tokens: TokenCount | None = 0
    output_tokens: TokenCount | None = None
    cache_creation: CacheWrites | None = None
    server_tool_use: ServerTools | None = None
    service_tier: str | None = None
    speed: str | None = None
    inference_geo: str | None = None
    iterations: "list[Iteration] | None" = None


class Iteration(ClaudeUsage):
    """One of the samplings that made a reply."""

    type: str | None = None
    model: str | None = None


class ModelTotal(Row):
    """One model's part of the closing cost."""

    input_tokens: TokenCount | None = None
    output_tokens: TokenCount | None = None
    cache_read_input_tokens: TokenCount | None = 0
    cache_creation_input_tokens: TokenCount | None = 0
    cache_writes_1h: TokenCount | None = field(default=0, name="cacheCreationEphemeral1hInputTokens")
    web_search_requests: TokenCount | None = None
    usd: Amount | None = field(default=None, name="costUSD")


class Payload(Struct, gc=False):
    """Of a picture or a document, in base64."""

    media_type: str | None = None
    data: str | None = None


class Block(Struct, gc=False):
    type: str | None = None
    text: str | None = None
    thinking: str | None = None
    id: str | None = None
    name: str | None = None
    input: dict[str, Any] | None = None
    tool_use_id: str | None = None
    is_error: bool | None = None
    # The result of a tool that the provider ran may be an object.
    content: "str | list[Block] | Payload | None" = None
    source: Payload | str | None = None
    tool_name: str | None = None


Content: TypeAlias = str | list[Block] | Payload | None


class ClaudeMessage(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    stop_reason: str | None = None
    usage: ClaudeUsage | None = None
    content: list[Block] | str | None = None

    @property
    def blocks(self) -> list[Block]:
        return self.content if isinstance(self.content, list) else [Block("text", self.content)]


class Origin(Struct, gc=False):
    kind: str | None = None


class ContextPart(Row):
    agent_id: str | None = None


class Context(Struct, gc=False):
    runs: list[ContextPart] = []


class Request(Struct, gc=False):
    """A side call. Its context is made of stretches of agents' transcripts; the root's name no agent."""

    model: str | None = None
    context: Context = field(default_factory=Context, name="from")


class Attachment(Row):
    type: str | None = None
    prompt: Content = None
    system_prompt: list[str] | None = None
    origin: Origin | None = None
    sent: Request | None = None
    came: ClaudeMessage | None = None


class ClaudeLine(Row):
    """The usual fields come first, in the order in which they are written. That decodes a tenth faster."""

    parent_uuid: str | None = None
    is_sidechain: bool | None = None
    agent_id: str | None = None
    type: str | None = None
    message: ClaudeMessage | None = None
    uuid: str | None = None
    timestamp: str | float | None = None
    cwd: str | None = None
    session_id: str | None = None
    version: str | None = None
    subtype: str | None = None
    forked_from: Any = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_synthetic: bool | None = None
    is_api_error_message: bool | None = None
    origin: Origin | None = None
    attachment: Attachment | None = None
    # An attachment as the model was sent it.
    rendered: list[Block] | None = None
    tool_use_result: Raw = NOTHING
    operation: str | None = None
    content: Content = None
    summary: str | None = None
    custom_title: str | None = None
    ai_title: str | None = None
    total_cost: Amount | None = field(default=None, name="totalCostUSD")
    model_usage: Raw = NOTHING
    has_unknown_model_cost: bool | None = None
    usage: ClaudeUsage | None = None

    @property
    def has_usage(self) -> bool:
        return bool(self.usage or (self.message and self.message.usage))


class ToolInput(Struct):
    description: str | None = None
    prompt: str | None = None
    subagent_type: str | None = None
    name: str | None = None
    resume: str | None = None
    to: str | None = None
    message: Any = None
    task_id: str | None = None


class Pin(Struct):
    id: str | None = None


class PolledTask(Struct):
    task_id: str | None = None
    status: str | None = None
    result: str | None = None


class ToolResult(Row):
    """A line's `toolUseResult`, for the tools that manage workers."""

    status: str | None = None
    success: bool | None = None
    agent_id: str | None = None
    content: Content = None
    queued_for_agent: bool | None = None
    resumed_agent_id: str | None = None
    pin: Pin | None = None
    # Set if a message was left in an inbox.
    routing: Any = None
    # A teammate's name, and a workflow's ids.
    name: str | None = None
    task_id: str | None = None
    run_id: str | None = None
    task: PolledTask | None = None
    # A worker's model, and the usage of its last call alone.
    resolved_model: str | None = None
    usage: ClaudeUsage | None = None


class AgentMeta(Row):
    """`agent-<id>.meta.json`"""

    description: str | None = None
    agent_type: str | None = None
    name: str | None = None
    tool_use_id: str | None = None
    parent_agent_id: str | None = None
    finished: bool | None = None


_NOT_TEXT = ("image", "document", "tool_reference")


def text_of(content: Content) -> str:
    if type(content) is list:
        return "\n".join([block.text or _named(block) for block in content if block.text or block.type in _NOT_TEXT])
    return content if type(content) is str else ""


def is_all_text(content: Content) -> bool:
    """If not, it has a picture or loads a tool's definition, and its characters say nothing of its tokens."""
    return type(content) is not list or not any(block.type in _NOT_TEXT for block in content)


def _named(block: Block) -> str:
    if block.type == "tool_reference":
        return f"[the definition of {block.tool_name or 'a tool'}]"
    source = block.source if isinstance(block.source, Payload) else Payload()
    if source.data and source.media_type == "text/plain":
        return source.data
    return binary_part(source.media_type or block.type, source.data)
