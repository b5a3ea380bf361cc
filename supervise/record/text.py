"""What was said, whole and unmasked. It is read only when it is asked for, and is no part of a bundle."""

from typing import Literal, TypeAlias

from msgspec import Struct

MessageKind: TypeAlias = Literal["system", "prompt", "reply", "tool", "compaction"]


class Said(Struct, frozen=True, gc=False, array_like=True):
    """One step's text: a reply, a tool's result or a summary."""

    text: str | None = None
    reasoning: str | None = None
    # A tool's input: JSON, unless the tool takes plain text.
    input: str | None = None


class Message(Struct, gc=False):
    kind: MessageKind
    said: Said
    at: str | float | None = None
    # Whether the journal has a step for it. That step has the same kind and id.
    is_step: bool = False
    id: str | None = None
    # The model or the tool.
    name: str | None = None
    until: str | float | None = None
    status: str | None = None


class Transcript(Struct):
    """As much as could be read of one agent's conversation, in order."""

    messages: list[Message] = []
    # Why some or all of it is missing.
    gap: str | None = None
