"""A transcript as readers hand it to rollout export: the same for every harness."""

from typing import Literal

from msgspec import Struct


class ChatToolCall(Struct):
    id: str
    name: str
    arguments: str


class ChatMessage(Struct):
    role: Literal["system", "user", "assistant", "tool"]
    content: str | None
    reasoning: str | None = None
    calls: list[ChatToolCall] = []
    call_id: str | None = None
    model: str | None = None
    started_at: int | None = None
    ended_at: int | None = None
    failed: bool = False
