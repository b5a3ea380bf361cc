"""One opencode session's transcript as chat turns."""

import json
from collections.abc import Iterator

from supervise.base.errors import SuperviseError
from supervise.base.text import paragraphs
from supervise.readers.sources.opencode.opening import open_sessions
from supervise.readers.sources.opencode.records import OpencodeMessage, own_messages
from supervise.readers.stores.base import Store
from supervise.record.chat import ChatMessage, ChatToolCall


def turns(store: Store, path: str, session: str) -> Iterator[ChatMessage]:
    with open_sessions(store, path) as sessions:
        if session not in sessions.rows:
            raise SuperviseError(f"{store.ref(path)} no longer holds the session {session}")
        for message in own_messages(sessions, sessions.rows[session]):
            if message.is_damaged:
                raise SuperviseError(f"{store.ref(path)} has a message that is not JSON")
            if message.role == "assistant":
                yield from reply_turns(message)
            elif said := message.said or (message.summary if isinstance(message.summary, str) else None):
                yield ChatMessage("system" if message.role == "system" else "user", said, ended_at=message.time.created)


def reply_turns(message: OpencodeMessage) -> Iterator[ChatMessage]:
    """The reply, then the result of each call that has one."""
    tools = [(part.call_id or part.id or "", part, part.state) for part in message.parts if part.state]
    reasoning = paragraphs(*(part.text for part in message.parts if part.type == "reasoning"))
    yield ChatMessage(
        "assistant",
        message.said or None,
        reasoning,
        [ChatToolCall(key, part.tool_name, json.dumps(state.input, ensure_ascii=False)) for key, part, state in tools],
        model=message.model_name,
        started_at=message.time.created,
        # A message is complete only once its tools are.
        ended_at=max((part.started_at or 0 for _, part, _ in tools), default=0) or message.time.completed,
        failed=message.error is not None,
    )
    for key, part, state in tools:
        if state.status in ("completed", "error"):
            yield ChatMessage(
                "tool", state.text, call_id=key, started_at=part.started_at, ended_at=part.ended_at, failed=state.failed
            )
