"""One agent's transcript as chat turns, in the order they were written."""

from collections.abc import Iterable, Iterator

from supervise.base.errors import SuperviseError
from supervise.base.text import paragraphs
from supervise.readers.kit.chat import chat_call, every_row
from supervise.readers.sources.pi.delegation import WorkerIds, details_of, results_in
from supervise.readers.sources.pi.lines import Message, PiLine
from supervise.readers.sources.pi.ownership import OwnLines
from supervise.readers.sources.pi.reader import required_header
from supervise.readers.stores.base import Store
from supervise.record.chat import ChatMessage


def turns(store: Store, path: str, agent: str) -> Iterator[ChatMessage]:
    """`agent` is a worker's id, or empty for the root."""
    own = OwnLines(required_header(store, path))
    lines = filter(own.includes, every_row(store, path, PiLine))
    of_root = (line.message for line in lines if line.type == "message" and line.message)
    # A worker's messages are all in one line, so damage elsewhere costs it nothing.
    messages = _of_worker(agent, of_root, "") if agent else of_root
    if messages is None:
        raise SuperviseError(f"{store.ref(path)} no longer has the worker {agent}")
    yield from filter(None, map(_turn, messages))


def _of_worker(wanted: str, messages: Iterable[Message], prefix: str) -> list[Message] | None:
    ids = WorkerIds(prefix)
    for message in messages:
        for index, result in enumerate(results_in(details_of(message)) or ()):
            key = ids.take(message.tool_call_id, index)
            if key == wanted:
                return result.messages or []
            if wanted.startswith(f"{key}/"):
                return _of_worker(wanted, result.messages or [], f"{key}/")
    return None


def _turn(message: Message) -> ChatMessage | None:
    (start, end), text = message.span(None), message.text
    match message.role:
        case "system":
            sections = (part for part in (message.sections or {}).values() if isinstance(part, str))
            return ChatMessage("system", whole, ended_at=end) if (whole := paragraphs(text, *sections)) else None
        case "user":
            return ChatMessage("user", text, ended_at=end)
        case "toolResult":
            return ChatMessage("tool", text, call_id=message.tool_call_id, ended_at=end, failed=bool(message.is_error))
        case "assistant" if message.content:
            calls = [
                chat_call(block.id, block.name, block.arguments) for block in message.blocks if block.type == "toolCall"
            ]
            reasoning = paragraphs(*(block.thinking for block in message.blocks))
            return ChatMessage("assistant", text, reasoning, calls, model=message.model, started_at=start, ended_at=end)
    return None
