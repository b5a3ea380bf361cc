"""A reader's chat turns as a rollout row's messages and steps."""

from collections.abc import Iterable, Iterator

from supervise.documents.rollout import Function, Message, Step, ToolCall
from supervise.record.chat import ChatMessage


def messages_and_steps(turns: Iterable[ChatMessage]) -> Iterator[tuple[Message, Step | None]]:
    """Every tool message answers a call before it. A result whose call is elsewhere, as in a fork, is plain input."""
    waiting: dict[str | None, tuple[str, int | None]] = {}
    last_at: int | None = None
    for turn in turns:
        if turn.role == "assistant":
            calls = [
                ToolCall(id=call.id, function=Function(name=call.name, arguments=call.arguments)) for call in turn.calls
            ]
            waiting |= {call.id: (call.name, turn.ended_at) for call in turn.calls}
            message = Message(
                role="assistant", content=turn.content, reasoning_content=turn.reasoning, tool_calls=calls or None
            )
            yield message, _step(turn, turn.model or "model", last_at)
        elif turn.role == "tool" and turn.call_id in waiting:
            name, called_at = waiting.pop(turn.call_id)
            message = Message(role="tool", content=turn.content, tool_call_id=turn.call_id, name=name)
            yield message, _step(turn, name, called_at)
        else:
            yield Message(role="system" if turn.role == "system" else "user", content=turn.content), None
        last_at = turn.ended_at or last_at


def _step(turn: ChatMessage, name: str, started_at: int | None) -> Step:
    start, end = turn.started_at or started_at, turn.ended_at
    return Step(
        kind="tool" if turn.role == "tool" else "llm",
        name=name,
        status="error" if turn.failed else "ok",
        duration_ms=end - start if start and end and end >= start else None,
    )
