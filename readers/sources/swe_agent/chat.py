"""A trajectory's messages as chat turns."""

import json
from collections.abc import Iterator

from supervise.base.errors import SuperviseError, reading
from supervise.readers.sources.swe_agent.records import Message, Response, Said, load, text_of
from supervise.readers.stores.base import Store
from supervise.record.chat import ChatMessage, ChatToolCall


def turns(store: Store, path: str) -> Iterator[ChatMessage]:
    with reading(store.ref(path)):
        trajectory, fault = load(store, path)
    if fault:
        raise SuperviseError(fault)
    histories = [message for attempt in trajectory.attempts or [trajectory] for message in attempt.history]
    for message in trajectory.messages or histories:
        if message.role == "exit" or message.is_demo:
            continue
        at = message.at
        if reply := message.reply:
            yield _assistant(message, reply, at)
            if message.role != "user":
                continue
        if call := message.tool_call_id or message.call_id or next(iter(message.tool_call_ids or ()), None):
            yield ChatMessage("tool", message.text, call_id=call, ended_at=at, failed=bool(message.extra.returncode))
        else:
            yield ChatMessage("system" if message.role == "system" else "user", message.text, ended_at=at)


def _assistant(message: Message, reply: Response, at: int | None) -> ChatMessage:
    said = Said(message.content or message.output, message.reasoning_content, message.tool_calls)
    if message.role == "user":
        said = (reply.choices[0].message if reply.choices else None) or Said(reply.output)
    calls = [
        ChatToolCall(call.id, call.function.name, _json(call.function.arguments)) for call in said.tool_calls or ()
    ] or [
        ChatToolCall(action.tool_call_id, "bash", _json({"command": action.command}))
        for action in message.extra.actions or ()
        if action.tool_call_id
    ]
    return ChatMessage(
        "assistant", text_of(said.content), said.reasoning_content, calls, model=reply.model, ended_at=at
    )


def _json(arguments: object) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
