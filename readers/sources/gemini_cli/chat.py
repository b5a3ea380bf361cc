"""One Gemini CLI agent's transcript as chat turns."""

from collections.abc import Iterator

from supervise.base.errors import SuperviseError
from supervise.base.lines import decode_or, read_document
from supervise.base.measured import Unavailable
from supervise.base.text import paragraphs
from supervise.base.times import instant
from supervise.readers.kit.chat import chat_call, every_row
from supervise.readers.sources.gemini_cli.family import family_of, is_document
from supervise.readers.sources.gemini_cli.lines import Line, Message, Thought
from supervise.readers.stores.base import Store
from supervise.record.chat import ChatMessage


def turns(store: Store, path: str, agent: str) -> Iterator[ChatMessage]:
    family = family_of(store, path)
    if family is None:
        raise SuperviseError(f"{store.ref(path)} is not a Gemini CLI session")
    messages: dict[str | None, Message] = {}
    for file in family.workers.get(agent, family.roots):
        for line in _lines(store, file):
            for copy in (line.update and line.update.messages) or ():
                messages.setdefault(copy.id, copy)
            messages |= {message.id: message for message in line.messages or [line] if message.id}
    for message in messages.values():
        if message.type == "user" and message.text:
            at = instant(message.timestamp)
            yield ChatMessage("system" if message.is_context else "user", message.text, ended_at=at)
        elif message.type == "gemini" and not message.is_filler:
            yield from _reply(message)


def _lines(store: Store, path: str) -> Iterator[Line]:
    if is_document(store, path):
        document = read_document(store.read(path), store.ref(path), Line)
        if isinstance(document, Unavailable):
            raise SuperviseError(document.unavailable)
        yield document
    else:
        yield from every_row(store, path, Line)


def _reply(message: Message) -> Iterator[ChatMessage]:
    """Results are taken from the calls, since not every version writes them as messages too."""
    at, made = instant(message.timestamp), message.tool_calls or []
    reply = ChatMessage("assistant", message.text or None, model=message.model, ended_at=at)
    for thought in decode_or(message.thoughts, list[Thought], []):
        reply.reasoning = paragraphs(reply.reasoning, ": ".join(filter(None, (thought.subject, thought.description))))
    reply.calls = [chat_call(call.id, call.name, call.args) for call in made]
    yield reply
    for call in made:
        if call.has_ended:
            ended_at, failed = instant(call.timestamp), call.status == "error"
            yield ChatMessage("tool", call.output, call_id=call.id, started_at=at, ended_at=ended_at, failed=failed)
