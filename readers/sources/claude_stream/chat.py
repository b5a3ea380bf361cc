"""One agent's messages in a stream, as chat turns."""

from collections.abc import Iterator

from supervise.base.lines import Damage, decode_or
from supervise.readers.kit.compression import chunks
from supervise.readers.sources.claude_code.chat import chat_of
from supervise.readers.sources.claude_code.lines import ClaudeLine, ClaudeMessage, ToolResult, text_of
from supervise.readers.sources.claude_stream.framing import MessageDecoder
from supervise.readers.sources.claude_stream.lines import Owners, StreamLine
from supervise.readers.stores.base import Store
from supervise.record.chat import ChatMessage


def turns(store: Store, path: str, agent: str) -> Iterator[ChatMessage]:
    damage = Damage(store.ref(path).rpartition("/")[2])
    return chat_of(_own_lines(_messages(store, path, damage), agent), damage)


def _messages(store: Store, path: str, damage: Damage) -> Iterator[StreamLine]:
    decoder = MessageDecoder(damage)
    for chunk in chunks(store, path):
        yield from decoder.feed(chunk)
    yield from decoder.feed(b"", is_last=True)


def _own_lines(lines: Iterator[StreamLine], agent: str) -> Iterator[ClaudeLine]:
    owners, model, awaits_reply = Owners(), None, False
    for line in lines:
        if not line.session_id:
            continue
        owner = owners.of(line)
        if line.type not in ("assistant", "user") or not line.message:
            continue
        if owner == agent:
            model, awaits_reply = line.message.model or model, line.type == "user"
            yield line
        elif agent and awaits_reply and line.type == "user":
            # A foreground worker's last reply is printed only as its parent's tool result.
            result = decode_or(line.tool_use_result, ToolResult, None)
            if result and owners.called(result.agent_id or "") == agent and result.usage and result.usage.output_tokens:
                reply = ClaudeMessage(model=model or result.resolved_model, content=text_of(result.content))
                yield ClaudeLine(type="assistant", timestamp=line.timestamp, uuid=line.uuid, message=reply)
                awaits_reply = False
