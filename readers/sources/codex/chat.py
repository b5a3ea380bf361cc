"""One Codex thread's transcript as chat turns."""

import json
from collections.abc import Iterator

from supervise.base.errors import SuperviseError
from supervise.base.lines import Damage
from supervise.base.text import paragraphs
from supervise.base.times import instant
from supervise.readers.kit.streaming import stream_rows
from supervise.readers.sources.codex.family import files_of_thread
from supervise.readers.sources.codex.header import read_meta
from supervise.readers.sources.codex.lines import TOOL_CALLS, TOOL_OUTPUTS, CodexLine, Payload, has_failed, text_of
from supervise.readers.sources.codex.ownership import History, OwnLines
from supervise.readers.sources.codex.sequence import Sequence
from supervise.readers.stores.base import Store
from supervise.record.chat import ChatMessage, ChatToolCall


def turns(store: Store, path: str, agent: str) -> Iterator[ChatMessage]:
    """The items of one response, up to its usage or the next input, make one assistant turn."""
    meta, damage = read_meta(store, path), Damage(store.ref(path))
    if meta is None:
        raise SuperviseError(f"{damage.name} is not a Codex rollout")
    reply: ChatMessage | None = None
    model, own, sequence, history = None, OwnLines(meta, None), Sequence(meta.id), History()
    for line in (
        line for file in files_of_thread(store, path, meta) for line in stream_rows(store, file, CodexLine, damage)
    ):
        if not sequence.is_new(line, history.turns):
            continue
        history.note(line)
        payload, at = line.payload, instant(line.timestamp)
        model = payload.model or model
        if not own.includes(line) or line.type not in ("response_item", "token_usage_record"):
            continue
        if payload.type in TOOL_CALLS or payload.type == "reasoning" or payload.role == "assistant":
            reply = reply or ChatMessage("assistant", None, model=model)
            _extend(reply, payload, at)
            continue
        if reply and payload.type != "web_search_call":
            yield reply
            reply = None
        if payload.type in TOOL_OUTPUTS:
            text = text_of(payload.output)
            yield ChatMessage("tool", text, call_id=payload.call_id, ended_at=at, failed=has_failed(payload.output))
        elif payload.type in ("message", "agent_message"):
            is_system = payload.role in ("developer", "system")
            yield ChatMessage("system" if is_system else "user", text_of(payload.content), ended_at=at)
    if reply:
        yield reply
    if damage.reason:
        raise SuperviseError(damage.reason)


def _extend(reply: ChatMessage, payload: Payload, at: int | None) -> None:
    reply.ended_at = at
    if payload.type in TOOL_CALLS:
        reply.calls.append(ChatToolCall(payload.call_id or "", payload.name or payload.type or "", _arguments(payload)))
    elif payload.type == "reasoning":
        reply.reasoning = paragraphs(reply.reasoning, text_of(payload.content) or text_of(payload.summary))
    else:
        reply.content = paragraphs(reply.content, text_of(payload.content))


def _arguments(payload: Payload) -> str:
    """Always JSON text, though a custom tool's input is not."""
    if isinstance(payload.arguments, str):
        return payload.arguments
    if payload.input is not None:
        return json.dumps({"input": payload.input}, ensure_ascii=False)
    return text_of(payload.action) or json.dumps(payload.arguments or {}, ensure_ascii=False)
