"""One Claude Code agent's transcript as chat turns."""

from collections.abc import Iterable, Iterator

from supervise.base.errors import SuperviseError
from supervise.base.lines import Damage, decode_or
from supervise.base.text import paragraphs
from supervise.base.times import instant
from supervise.readers.kit.streaming import stream_rows
from supervise.readers.sources.claude_code.files import agent_of
from supervise.readers.sources.claude_code.lines import SYNTHETIC, ClaudeLine, ClaudeMessage, text_of
from supervise.readers.sources.claude_code.ownership import Ownership, Stretch
from supervise.readers.stores.base import Store
from supervise.record.chat import ChatMessage, ChatToolCall


def turns(store: Store, path: str, agent: str) -> Iterator[ChatMessage]:
    damage = Damage(store.ref(path).rpartition("/")[2])
    return chat_of(
        (line for owner, lines in _stretches(store, path, damage) if owner == agent for line in lines), damage
    )


def chat_of(lines: Iterable[ClaudeLine], damage: Damage) -> Iterator[ChatMessage]:
    """A reply is spread over lines with tool results between them. It comes out whole, before those results."""
    held: list[ChatMessage] = []
    reply_id = None
    seen: set[str] = set()
    for line in lines:
        if line.uuid in seen or line.type not in ("user", "assistant", "attachment"):
            continue
        seen.update([line.uuid] if line.uuid else [])
        message = line.message or ClaudeMessage()
        if line.type != "assistant":
            held += _received(line, message)
        elif message.model != SYNTHETIC:
            if not held or message.id is None or message.id != reply_id:
                yield from held
                held, reply_id = [ChatMessage("assistant", None, model=message.model)], message.id
            _extend(held[0], message, instant(line.timestamp))
    yield from held
    if damage.reason:
        raise SuperviseError(damage.reason)


def _stretches(store: Store, path: str, damage: Damage) -> Iterator[Stretch]:
    ownership = Ownership(is_root=agent_of(path) is None)
    yield from ownership.sort(stream_rows(store, path, ClaudeLine, damage))
    yield from ownership.held_back()


def _extend(reply: ChatMessage, message: ClaudeMessage, at: int | None) -> None:
    reply.ended_at = at
    for block in message.blocks:
        if block.type == "tool_use":
            arguments = bytes(block.input).decode(errors="replace")
            reply.calls.append(ChatToolCall(block.id or "", block.name or "", arguments))
        elif block.type == "thinking" and (thought := decode_or(block.thinking, str, "")):
            reply.reasoning = paragraphs(reply.reasoning, thought)
        else:
            reply.content = paragraphs(reply.content, block.text)


def _received(line: ClaudeLine, message: ClaudeMessage) -> Iterator[ChatMessage]:
    at = instant(line.timestamp)
    if line.attachment and line.attachment.type == "queued_command":
        yield ChatMessage("user", text_of(line.attachment.prompt), ended_at=at)
    for block in message.blocks:
        if block.type == "tool_result":
            text = text_of(block.content)
            yield ChatMessage("tool", text, call_id=block.tool_use_id, ended_at=at, failed=bool(block.is_error))
    if text := text_of(message.content):
        yield ChatMessage("user", text, ended_at=at)
