"""The text of Inspect's messages, whose content is a text or a list of parts."""

from typing import Any

from msgspec import Raw, Struct

from supervise.base.lines import decode_or
from supervise.readers.kit.prompts import named_media
from supervise.readers.kit.tools import input_text
from supervise.readers.sources.inspect_ai.records import Event, Message, Sample

_MEDIA = ("image", "audio", "video", "document")


class Content(Struct, gc=False):
    text: str | None = None
    reasoning: str | None = None
    has_media: bool = False


def content_of(sample: Sample, raw: Raw) -> Content:
    content = sample.resolved(decode_or(raw, object, None))
    if not isinstance(content, list | dict):
        return Content(None if content is None else str(content))
    parts = [part for part in (content if isinstance(content, list) else [content]) if isinstance(part, dict)]
    # Redacted reasoning is ciphertext.
    thoughts = [part.get("summary" if part.get("redacted") else "reasoning") for part in parts]
    return Content(_joined(list(map(_text, parts))), _joined(thoughts), any(one.get("type") in _MEDIA for one in parts))


def _text(part: dict[str, Any]) -> object:
    if (kind := part.get("type")) in _MEDIA:
        return named_media(kind, part.get(kind))
    # A tool that the provider ran is a part of the reply.
    return input_text(part) if kind == "tool_use" else part.get("text")


def _joined(texts: list[object]) -> str | None:
    return "\n".join(text for text in texts if isinstance(text, str)) or None


def reply_of(sample: Sample, call: Event) -> Content:
    return content_of(sample, decode_or(call.reply.choices[0].message, Message, Message()).content)


def question(sample: Sample) -> str | None:
    """A sample's input is a text, or messages."""
    asked = (one.content for one in decode_or(sample.input, list[Message], []) if one.role == "user")
    return content_of(sample, next(asked, sample.input)).text


def answer(sample: Sample, events: list[Event]) -> str | None:
    """What an agent submitted, or else last said."""
    for event in reversed(events):
        if event.event == "tool" and event.function == "submit":
            return content_of(sample, event.result).text
        if event.event == "model" and event.reply.choices:
            return reply_of(sample, event).text
    return None
