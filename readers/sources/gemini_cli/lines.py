"""The parts of a session's lines that are used."""

import json
from typing import Any

from msgspec import Raw, Struct, field

from supervise.base.lines import decode_or
from supervise.base.text import paragraphs
from supervise.readers.kit.prompts import named_media
from supervise.readers.kit.tokens import tokens_of
from supervise.record.journal import TokenCount, Tokens

NOTHING = Raw(b"null")


class Usage(Struct, gc=False):
    """`input` includes `cached`, and `output` excludes `thoughts`. None is a count that cannot be read."""

    input: TokenCount | None = None
    output: TokenCount | None = None
    cached: TokenCount | None = 0
    thoughts: TokenCount | None = 0
    tool: TokenCount | None = 0
    total: TokenCount | None = None

    def as_tokens(self) -> Tokens:
        # Without its cached part, the input would all be priced as fresh.
        sent = None if self.input is None or self.tool is None or self.cached is None else self.input + self.tool
        written = None if self.thoughts is None else self.output
        return tokens_of(
            sent,
            written,
            total=self.total,
            cache_read=self.cached,
            cache_write=0,
            reasoning=self.thoughts,
            reasoning_is_outside=True,
        )


class Blob(Struct, rename="camel", gc=False):
    mime_type: str | None = None
    data: str | None = None


class Response(Struct, gc=False):
    id: str | None = None
    response: Raw = NOTHING
    parts: "list[Part] | None" = None


class Part(Struct, rename="camel", gc=False):
    text: str | None = None
    thought: bool | None = None
    function_response: Response | None = None
    inline_data: Blob | None = None


class Progress(Struct, rename="camel", gc=False):
    is_subagent_progress: bool | None = None
    agent_name: str | None = None
    state: str | None = None
    terminate_reason: str | None = None
    result: str | None = None


class ToolCall(Struct, rename="camel", gc=False):
    id: str | None = None
    name: str | None = None
    args: dict[str, Any] | None = None
    status: str | None = None
    timestamp: str | None = None
    agent_id: str | None = None
    result: list[Part | str] | Part | str | None = None
    result_display: Raw = NOTHING

    @property
    def has_ended(self) -> bool:
        return self.status in ("success", "error", "cancelled")

    @property
    def progress(self) -> Progress | None:
        is_object = bytes(memoryview(self.result_display)[:1]) == b"{"
        shown = decode_or(self.result_display, Progress, None) if is_object else None
        return shown if shown and shown.is_subagent_progress else None

    @property
    def output(self) -> str:
        texts = (_said(part.function_response) if part.function_response else part.text for part in parts(self.result))
        return "\n".join(filter(None, texts)) or decode_or(self.result_display, str, "")


class Thought(Struct, gc=False):
    subject: str | None = None
    description: str | None = None


class Message(Struct, rename="camel", gc=False):
    id: str | None = None
    timestamp: str | None = None
    type: str | None = None
    content: list[Part | str] | Part | str | None = None
    model: str | None = None
    tokens: Usage | None = None
    thoughts: list[Thought] | None = None
    tool_calls: list[ToolCall] | None = None

    @property
    def text(self) -> str:
        return "".join(part.text for part in parts(self.content) if part.text and not part.thought)

    @property
    def reasoning(self) -> str | None:
        thoughts = self.thoughts or ()
        return paragraphs(*(": ".join(filter(None, (thought.subject, thought.description))) for thought in thoughts))

    @property
    def is_context(self) -> bool:
        return self.type == "user" and self.text.startswith("<session_context>")

    @property
    def is_shell_command(self) -> bool:
        """The user ran it with `!`, and no model is called."""
        return self.type == "user" and self.text.startswith("I ran the following shell command:\n```")

    @property
    def is_filler(self) -> bool:
        """A reply that the program wrote itself, to keep the turns alternating."""
        return isinstance(self.content, list) and not (self.model or self.tokens or self.tool_calls)


class Update(Struct, gc=False):
    summary: str | None = None
    messages: list[Message] | None = None


class Line(Message, rename="camel", gc=False):
    """A header, a message or an update. A `.json` file is one header that has all the messages."""

    session_id: str | None = None
    start_time: str | None = None
    directories: list[str] | None = None
    summary: str | None = None
    messages: list[Message] | None = None
    update: Update | None = field(default=None, name="$set")
    patch: Raw = field(default=NOTHING, name="$patch")
    rewind: Raw = field(default=NOTHING, name="$rewindTo")


def parts(content: list[Part | str] | Part | str | None) -> list[Part]:
    listed = content if isinstance(content, list) else [content] if content else []
    return [Part(part) if isinstance(part, str) else part for part in listed]


def binary_parts(content: list[Part | str] | Part | str | None) -> list[str]:
    outer = parts(content)
    inner = [one for part in outer if part.function_response for one in part.function_response.parts or ()]
    return [named_media(blob.mime_type or "file", blob.data) for part in outer + inner if (blob := part.inline_data)]


def _said(answer: Response) -> str:
    response = decode_or(answer.response, dict[str, Any], {})
    said = response.get("error") or response.get("output", response or "")
    return said if isinstance(said, str) else json.dumps(said, ensure_ascii=False)
