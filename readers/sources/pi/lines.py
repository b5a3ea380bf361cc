"""The parts of a session's line that are used."""

from typing import Any

from msgspec import UNSET, Raw, Struct, UnsetType

from supervise.base.text import paragraphs
from supervise.base.times import instant
from supervise.readers.kit.scribe import binary_part
from supervise.record.journal import Amount, TokenCount

FORMAT_VERSION = 3
SUMMARIES = {"compaction": "a compaction", "branch_summary": "a branch's summary"}
SKIPPED = {"session", "model_change", "thinking_level_change", "label", "custom", "context_edit"}


class _Record(Struct, rename="camel", gc=False):
    """A JSON object with camelCase keys."""


class Cost(_Record):
    total: Amount | None = None


class Usage(_Record):
    """`input` excludes the cache, and `output` includes the reasoning."""

    input: TokenCount | None = None
    output: TokenCount | None = None
    # Unset where there is no such count, and None where it cannot be read.
    cache_read: TokenCount | UnsetType | None = UNSET
    cache_write: TokenCount | UnsetType | None = UNSET
    reasoning: TokenCount | None = None
    total_tokens: TokenCount | None = None
    # A worker's sum has a bare number.
    cost: Cost | Amount | None = None

    @property
    def is_zero(self) -> bool:
        return self.input == self.output == 0 and not (self.cache_read or self.cache_write)


class Block(_Record):
    type: str | None = None
    text: str | None = None
    thinking: str | None = None
    id: str | None = None
    name: str | None = None
    arguments: Any = None
    # A picture, in base64.
    data: str | None = None
    mime_type: str | None = None

    @property
    def shown(self) -> str | None:
        if self.type != "image":
            return self.text
        return binary_part(self.mime_type, self.data)


class Message(_Record):
    role: str | None = None
    content: str | list[Block] | None = None
    # Of a reply, when its request began.
    timestamp: float | str | None = None
    response_id: str | None = None
    duration_ms: float | None = None
    model: str | None = None
    provider: str | None = None
    usage: Usage | None = None
    stop_reason: str | None = None
    error_message: str | None = None
    tool_call_id: str | None = None
    tool_name: str | None = None
    is_error: bool | None = None
    # Each tool has a shape of its own for this.
    details: Raw = Raw(b"{}")
    # The parts of a system prompt.
    sections: dict[str, Any] | None = None
    # Of a command that the user ran.
    command: str | None = None
    output: str | None = None
    exclude_from_context: bool | None = None

    @property
    def blocks(self) -> list[Block]:
        return self.content if isinstance(self.content, list) else []

    @property
    def text(self) -> str | None:
        return self.content if isinstance(self.content, str) else paragraphs(*(block.text for block in self.blocks))

    @property
    def whole(self) -> str:
        """All that the model is shown of it, with pictures named."""
        parts = [self.content] if isinstance(self.content, str) else [block.shown for block in self.blocks]
        sections = (part for part in (self.sections or {}).values() if isinstance(part, str))
        return paragraphs(*parts, *sections, self.command, self.output) or ""

    @property
    def has_picture(self) -> bool:
        return any(block.type == "image" for block in self.blocks)

    def span(self, written_at: int | None) -> tuple[int | None, int | None]:
        """When it began and ended. A worker's messages have no line, and so no `written_at`."""
        start = instant(self.timestamp) or written_at
        if self.role != "assistant" or start is None:
            return start, start
        return start, written_at or start if self.duration_ms is None else instant(start + max(self.duration_ms, 0))


class PiLine(_Record):
    type: str | None = None
    id: str | None = None
    parent_id: str | None = None
    timestamp: str | None = None
    message: Message | None = None
    usage: Usage | None = None
    model: str | None = None
    provider: str | None = None
    name: str | None = None
    summary: str | None = None
    # Of an extension's message.
    content: str | list[Block] | None = None
