"""What was said: an agent's transcript, its task and its answer."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal

import msgspec
from msgspec import Raw, Struct

from supervise.base.lines import decode_or
from supervise.base.times import instant
from supervise.readers.sources.inspect_ai.records import Event, Failure, Sample
from supervise.readers.sources.inspect_ai.steps import split_model
from supervise.record.chat import ChatMessage, ChatToolCall


class _Call(Struct):
    id: str = ""
    function: str = ""
    arguments: Any = None


class _Message(Struct):
    role: Literal["system", "user", "assistant", "tool"] = "user"
    content: Any = None
    tool_calls: list[_Call] | None = None
    tool_call_id: Any = None
    error: Failure | None = None


class _Pool(Struct):
    messages: list[_Message] = []


def transcript(sample: Sample, events: list[Event]) -> Iterator[ChatMessage]:
    """An agent's own replies and results, and each prompt when it was first sent."""
    if not sample.events:
        yield from (_chat(sample, message) for message in decode_or(sample.messages, list[_Message], []))
    pool, said = decode_or(sample.events_data, _Pool, _Pool()).messages, Counter[tuple[str, str | None]]()
    for event in events:
        if event.event == "tool":
            text = event.error_text or text_of(sample, event.result)
            message = ChatMessage("tool", text, call_id=event.id, failed=bool(event.error or event.failed))
        elif event.event == "model" and event.origin != "compaction":
            yield from _new_prompts(sample, event, pool, said)
            if event.error or not event.reply.choices:
                continue
            message = _chat(sample, decode_or(event.reply.choices[0].message, _Message, _Message()))
            message.role, message.model = "assistant", split_model(event.model)[1]
        else:
            continue
        message.started_at, message.ended_at = instant(event.timestamp), instant(event.completed)
        yield message


def _new_prompts(
    sample: Sample, call: Event, pool: list[_Message], said: Counter[tuple[str, str | None]]
) -> Iterator[ChatMessage]:
    ranges = decode_or(call.input_refs, list[tuple[int, int]], [])
    sent = decode_or(call.input, list[_Message], []) or [one for start, end in ranges for one in pool[start:end]]
    seen = Counter[tuple[str, str | None]]()
    for prompt in (_chat(sample, one) for one in sent if one.role in ("system", "user")):
        key = prompt.role, prompt.content
        seen[key] += 1
        if seen[key] > said[key]:
            said[key] += 1
            yield prompt


def _chat(sample: Sample, message: _Message) -> ChatMessage:
    content = sample.resolved(message.content)
    calls = [
        ChatToolCall(call.id, call.function, msgspec.json.encode(sample.resolved(call.arguments)).decode())
        for call in message.tool_calls or ()
    ]
    chat = ChatMessage(message.role, _joined(content, "text"), calls=calls, failed=bool(message.error))
    chat.reasoning = _joined(content, "reasoning") if isinstance(content, list) else None
    chat.call_id = message.tool_call_id if isinstance(message.tool_call_id, str) else None
    return chat


def _joined(content: Any, kind: str) -> str | None:
    """Content is a text, or a list of parts. Redacted reasoning is ciphertext."""
    if not isinstance(content, list | dict):
        return None if content is None else str(content)
    parts = content if isinstance(content, list) else [content]
    texts = [part.get(kind) for part in parts if isinstance(part, dict) and not part.get("redacted")]
    return "\n".join(text for text in texts if isinstance(text, str)) or None


def text_of(sample: Sample, content: Raw) -> str | None:
    return _joined(sample.resolved(decode_or(content, object, None)), "text")


def question(sample: Sample) -> str | None:
    """A sample's input is a text, or messages."""
    given = sample.resolved(decode_or(sample.input, object, None))
    if isinstance(given, list):
        given = next((one.get("content") for one in given if isinstance(one, dict) and one.get("role") == "user"), None)
    return _joined(given, "text")


def answer(sample: Sample, events: list[Event]) -> str | None:
    """What an agent submitted, or else last said."""
    for event in reversed(events):
        if event.event == "tool" and event.function == "submit":
            return text_of(sample, event.result)
        if event.event == "model" and event.reply.choices:
            message = decode_or(event.reply.choices[0].message, _Message, _Message())
            return _joined(sample.resolved(message.content), "text")
    return None
