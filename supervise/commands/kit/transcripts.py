"""An agent's messages, read from its source when an export needs them."""

from collections.abc import Iterator
from itertools import chain

from msgspec.structs import replace

from supervise.base.secrets import mask
from supervise.commands.kit.settings import Settings
from supervise.parse.masking import mask_json
from supervise.readers.plugins import blaming, source_named
from supervise.readers.stores import locate_file
from supervise.record.chat import ChatMessage


def read_transcripts(references: list[str], settings: Settings) -> Iterator[ChatMessage]:
    turns = chain.from_iterable(map(_read_transcript, references))
    return map(_masked, turns) if settings.masks_transcripts else turns


def _read_transcript(reference: str) -> Iterator[ChatMessage]:
    """Of `<source>:<path or URL>#<agent>`. Raises SuperviseError, perhaps midway, unless it can be read whole."""
    name, _, rest = reference.partition(":")
    path, _, agent = rest.rpartition("#")
    with blaming(name, path):
        yield from source_named(name).messages(*locate_file(path), agent)


def _masked(turn: ChatMessage) -> ChatMessage:
    calls = [replace(call, arguments=mask_json(call.arguments)) for call in turn.calls]
    content, reasoning = (text and mask(text) for text in (turn.content, turn.reasoning))
    return replace(turn, content=content, reasoning=reasoning, calls=calls)
