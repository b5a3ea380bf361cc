"""Sessions, messages and parts. Each struct takes the 1.x spelling and the 2.x one."""

from collections.abc import Iterator
from typing import Annotated, Any, Protocol

from msgspec import Meta, Struct, field

from supervise.base.text import paragraphs
from supervise.base.times import YEAR_9999
from supervise.readers.kit.prompts import named_media
from supervise.record.journal import Amount, TokenCount

Instant = Annotated[int, Meta(ge=0, lt=YEAR_9999)]
_READ_AS_TEXT = ("text/plain", "application/x-directory")


class Time(Struct, gc=False):
    created: Instant | None = None
    completed: Instant | None = None
    updated: Instant | None = None
    start: Instant | None = None
    end: Instant | None = None


class Cache(Struct, gc=False):
    read: TokenCount | None = 0
    write: TokenCount | None = 0


class OpencodeUsage(Struct, gc=False):
    input: TokenCount | None = None
    output: TokenCount | None = None
    reasoning: TokenCount | None = 0
    total: TokenCount | None = None
    cache: Cache = field(default_factory=Cache)


class Fault(Struct):
    name: str | None = None
    type: str | None = None
    message: str | None = None
    data: "Fault | None" = None

    @property
    def text(self) -> str | None:
        return self.message or (self.data.message if self.data else None) or self.name or self.type

    @property
    def is_abort(self) -> bool:
        return self.name == "MessageAbortedError" or self.type == "aborted"

    @property
    def has_failed(self) -> bool:
        """A reply that was stopped, or that reached the output limit, is no failed call."""
        return not self.is_abort and self.name != "MessageOutputLengthError"


class ToolMetadata(Struct):
    session_id_1: str | None = field(default=None, name="sessionId")
    session_id_2: str | None = field(default=None, name="sessionID")
    exit: int | None = None


class ToolState(Struct):
    status: str | None = None
    input: dict[str, Any] = {}
    output: str | None = None
    content: "list[Part]" = []
    attachments: "list[Part]" = []
    error: Fault | str | None = None
    metadata: ToolMetadata = field(default_factory=ToolMetadata)
    time: Time = field(default_factory=Time)

    @property
    def failed(self) -> bool:
        """A command that exits non-zero is stored as completed."""
        return self.status == "error" or bool(self.metadata.exit)

    @property
    def text(self) -> str:
        error = self.error.text if isinstance(self.error, Fault) else self.error
        return error or self.output or "\n".join(part.text for part in self.content if part.text)

    def argument(self, *names: str) -> str | None:
        return next((value for name in names if isinstance(value := self.input.get(name), str)), None)


class Part(Struct):
    type: str | None = None
    id: str | None = None
    text: str | None = None
    synthetic: bool | None = None
    tool: str | None = None
    name: str | None = None
    call_id: str | None = field(default=None, name="callID")
    state: ToolState | None = None
    time: Time = field(default_factory=Time)
    # file
    mime: str | None = None
    url: str | None = None
    uri: str | None = None
    # step-finish
    reason: str | None = None
    tokens: OpencodeUsage | None = None
    cost: Amount | None = None
    # Set while reading
    is_damaged: bool = False

    @property
    def tool_name(self) -> str:
        return self.tool or self.name or ""

    @property
    def started_at(self) -> int | None:
        return (self.state.time.start if self.state else None) or self.time.created

    @property
    def ended_at(self) -> int | None:
        return (self.state.time.end if self.state else None) or self.time.completed


def binary_parts(parts: list[Part]) -> list[str]:
    """An attached text file or folder is left out, since opencode adds a text part with its contents."""
    files = (part for part in parts if part.type == "file" and part.mime not in _READ_AS_TEXT)
    return [named_media(part.mime or "file", part.url or part.uri) for part in files]


def text_in(parts: list[Part], kind: str) -> str | None:
    return paragraphs(*(part.text for part in parts if part.type == kind))


class Model(Struct):
    id: str | None = None
    provider: str | None = field(default=None, name="providerID")


class OpencodeMessage(Struct):
    id: str | None = None
    # 2.x has it in the `type` column.
    role: str | None = None
    time: Time = field(default_factory=Time)
    model_id: str | None = field(default=None, name="modelID")
    provider_id: str | None = field(default=None, name="providerID")
    model: Model | None = None
    tokens: OpencodeUsage | None = None
    cost: Amount | None = None
    finish: str | None = None
    error: Fault | None = None
    outcome: str | None = None
    summary: Any = None
    text: str | None = None
    parts: list[Part] = field(default_factory=list, name="content")
    # Set while reading
    is_old_layout: bool = False
    is_damaged: bool = False

    @property
    def model_name(self) -> str | None:
        return self.model_id or (self.model.id if self.model else None)

    @property
    def provider(self) -> str | None:
        return self.provider_id or (self.model.provider if self.model else None)

    @property
    def said(self) -> str:
        return self.text or text_in(self.parts, "text") or ""

    @property
    def is_prompt(self) -> bool:
        """Whether a person or a parent wrote it, and not opencode itself."""
        by_opencode = self.parts and all(part.synthetic or part.type == "compaction" for part in self.parts)
        return self.role == "user" and not by_opencode


class OpencodeSession(Struct):
    id: str = ""
    parent_id: str | None = field(default=None, name="parentID")
    directory: str | None = None
    title: str | None = None
    version: str | None = None
    time: Time = field(default_factory=Time)
    # Of all its calls, in 2.x. Not read from JSON files.
    own_total: float | None = None

    @property
    def created_at(self) -> int:
        return self.time.created or 0


class UnknownLayoutError(OSError):
    """SQLite, but with no session table that this version knows."""


class Sessions(Protocol):
    """One store. Any failure to read it is an OSError."""

    @property
    def rows(self) -> dict[str, OpencodeSession]: ...

    def messages(self, session: str) -> Iterator[OpencodeMessage]: ...

    def has_lost_messages(self, session: str) -> bool: ...


def own_messages(store: Sessions, session: OpencodeSession) -> Iterator[OpencodeMessage]:
    """A fork's copies keep their original times, which are before its own creation."""
    return (
        message
        for message in store.messages(session.id)
        if message.is_damaged or (message.time.created or session.created_at) >= session.created_at
    )
