"""The messages on a model call's span, in the spellings of the conventions and of the providers' own APIs."""

import sys
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from supervise.base.lines import decode_or
from supervise.readers.kit.prompts import Prompt, named_media
from supervise.readers.kit.tools import input_text
from supervise.readers.sources.otel.attributes import HIDDEN, structure_of
from supervise.readers.sources.otel.records import Attributes, SentSpan

_SYSTEM = ("gen_ai.system_instructions",)
_REQUEST = (
    *("gen_ai.input.messages", "ai.prompt.messages", "ai.prompt", "gen_ai.prompt"),
    *("gcp.vertex.agent.llm_request", "langfuse.observation.input", "mlflow.spanInputs"),
)
_REPLY = (
    *("gen_ai.output.messages", "gen_ai.completion"),
    *("gcp.vertex.agent.llm_response", "langfuse.observation.output", "mlflow.spanOutputs"),
)
_AI_REPLY = {"content": "ai.response.text", "reasoning": "ai.response.reasoning", "tool_calls": "ai.response.toolCalls"}
# These take an attribute for each field of each message, as in `gen_ai.prompt.0.content`.
REQUEST_PREFIXES = ("llm.input_messages.", "gen_ai.prompt.")
REPLY_PREFIXES = ("llm.output_messages.", "gen_ai.completion.")
# The older conventions have an event for each message, and pydantic-ai put them all in `events`.
_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_CHOICE = "gen_ai.choice"
REQUEST_KEYS = frozenset((*_SYSTEM, *_REQUEST, "events", "content", "id"))
REPLY_KEYS = (*_REPLY, *_AI_REPLY.values(), "message")

_WRAPPERS = ("message", "message_content", "tool_call")
_LISTS = ("messages", "contents", "choices", "prompt")
_RESULTS = ("tool_call_response", "tool-result", "tool_result", "function_call_output")
_CALLS = ("tool_call", "tool-call", "tool_use", "function_call")
_MEDIA = ("image", "image_url", "input_image", "audio", "input_audio", "file", "document", "blob", "binary", "uri")
_SOURCES = ("data", "content", "url", "uri", "image", "image_url", "input_audio", "source", "file", "file_data")
_LEVELS = 10


class AskedTool(Struct, gc=False):
    id: str | None
    name: str
    given: Any


class Parts(Struct):
    """What one or more messages hold."""

    texts: list[str] = []
    thoughts: list[str] = []
    asked: list[AskedTool] = []
    # By the id of their call.
    results: dict[str, str] = {}
    has_media: bool = False

    @property
    def text(self) -> str:
        # Requests repeat their texts, and one copy is enough.
        return sys.intern("\n".join(self.texts))


def request_of(sent: SentSpan) -> tuple[list[Prompt], dict[str, str], str | None]:
    """Its system and user messages, its tool results by the id of their call, and the last that has no id."""
    found = _with_events(sent)
    given = _indexed(found, REQUEST_PREFIXES) or structure_of(found, _REQUEST) or _events(sent, is_reply=False)
    system = structure_of(found, _SYSTEM) or _first(given, "system") or _first(given, "config")
    system = system.get("system_instruction") if isinstance(system, dict) else system
    prompts: list[Prompt] = []
    results: dict[str, str] = {}
    observation = None
    for message in _messages(given):
        parts, role = _parts([message]), message.get("role") or "user"
        results |= parts.results
        if role == "tool" and parts.texts and (key := _word(message, "tool_call_id", "id")):
            results[key] = parts.text
        elif role == "tool-response":
            observation = parts.text
        elif role in ("system", "developer", "user", "human") and parts.text:
            prompts.append(Prompt("prompt" if role in ("user", "human") else "system", parts.text))
    if (text := parts_of(system).text) and Prompt("system", text) not in prompts:
        prompts.insert(0, Prompt("system", text))
    return prompts, results, observation


def reply_of(sent: SentSpan) -> Parts:
    found = _with_events(sent)
    given = _indexed(found, REPLY_PREFIXES) or structure_of(found, _REPLY) or _events(sent, is_reply=True)
    return _parts(_messages(given or {name: found.get(key) for name, key in _AI_REPLY.items()}))


def parts_of(content: object) -> Parts:
    return _parts([{"content": content}])


def _with_events(sent: SentSpan) -> Attributes:
    """The same attributes may be on an event, to keep them off the span."""
    return {key: value for event in sent.events for key, value in event.attributes.items()} | sent.attributes


def _events(sent: SentSpan, *, is_reply: bool) -> list[Attributes]:
    events = [(event.name, event.attributes) for event in sent.events]
    events += [(str(one.get("event.name")), one) for one in _objects(sent.attributes.get("events"))]
    if is_reply:
        return [{"content": structure_of(one, ["message", "content"])} for name, one in events if name == _CHOICE]
    return [one | {"role": _ROLES[name]} for name, one in events if name in _ROLES]


def _indexed(found: Attributes, prefixes: tuple[str, ...]) -> list[dict[str, Any]]:
    tree: dict[str, Any] = {}
    for key, value in found.items():
        if key.startswith(prefixes):
            *way, last = ["", *(word for word in key.split(".", _LEVELS)[2:] if word not in _WRAPPERS)]
            branch: Any = tree
            for word in way:
                branch = branch.setdefault(word, {}) if isinstance(branch, dict) else None
            if isinstance(branch, dict):
                branch[last] = value
    return (
        _objects({key: one for key, one in tree[""].items() if key.isdecimal()})
        if isinstance(tree.get(""), dict)
        else []
    )


def _objects(given: object) -> list[dict[str, Any]]:
    """Of a list, which may be JSON text or have its places as keys."""
    if isinstance(given, str) and given.startswith("["):
        given = decode_or(given.encode(errors="replace"), object, None)
    if isinstance(given, dict):
        is_list = all(map(str.isdecimal, given))
        given = [given[key] for key in sorted(given, key=lambda key: (len(key), key))] if is_list else [given]
    return [one for one in given if isinstance(one, dict)] if isinstance(given, list) else []


def _messages(given: object) -> list[dict[str, Any]]:
    given = _first(given, *_LISTS) or given
    if isinstance(given, str):
        return [{"content": given}]
    return [inner if isinstance(inner := one.get("message"), dict) else one for one in _objects(given)]


def _parts(messages: list[dict[str, Any]]) -> Parts:
    parts = Parts()
    for message in messages:
        for part in _pieces(message, _LEVELS):
            _add(parts, part)
    return parts


def _pieces(message: dict[str, Any], levels: int) -> Iterator[dict[str, Any]]:
    if thought := _word(message, "reasoning_content", "reasoning"):
        yield {"type": "reasoning", "text": thought}
    content = _first(message, "parts", "contents", "content")
    pieces = _objects(content)
    if isinstance(content, str) and not (pieces and all(map(_is_part, pieces))):
        pieces = [{"text": content}]
    for piece in pieces:
        is_message = "type" not in piece and ("role" in piece or "parts" in piece or "tool_calls" in piece)
        yield from _pieces(piece, levels - 1) if is_message and levels else [piece]
    yield from (call | {"type": "tool_call"} for call in _objects(message.get("tool_calls")))


def _is_part(piece: dict[str, Any]) -> bool:
    """Text that only happens to be JSON stays as it is."""
    return piece.get("type") in ("text", "input_text", "thinking", *_MEDIA, *_CALLS, *_RESULTS) or [*piece] == ["text"]


def _add(parts: Parts, part: dict[str, Any]) -> None:
    kind = part.get("type")
    inner = _first(part, "function", "function_call", "function_response", "inline_data")
    fields = part | inner if isinstance(inner, dict) else part
    key = _word(fields, "toolCallId", "tool_use_id", "call_id", "id")
    if kind in _CALLS or part.get("function_call"):
        given = _first(fields, "arguments", "input", "args")
        given = decode_or(given.encode(errors="replace"), object, given) if isinstance(given, str) else given
        parts.asked.append(AskedTool(key, _word(fields, "name", "toolName") or "unknown", given))
    elif kind in _RESULTS or part.get("function_response"):
        result = _first(fields, "response", "result", "output", "content")
        if key and result is not None:
            parts.results[key] = sys.intern(result_text(result)[0])
    elif kind in _MEDIA or part.get("inline_data"):
        source: object = fields
        while isinstance(source, dict):
            source = _first(source, *_SOURCES)
        named = _word(fields, "mime_type", "media_type", "mediaType", "mimeType", "modality", "type")
        parts.texts.append(named_media(named or "file", source))
        parts.has_media = True
    elif text := _word(part, "text", "content", "thinking"):
        (parts.thoughts if kind in ("reasoning", "thinking") or part.get("thought") else parts.texts).append(text)


def result_text(result: object) -> tuple[str, bool]:
    """A tool's result, and whether its length tells its size. Only one with a picture in it is taken apart."""
    pieces = _objects(_first(result, "content", "value") or result)
    media = (one for one in pieces if one.get("type") in _MEDIA and _first(one, "data", "source", "image_url", "image"))
    if any(media):
        parts = Parts()
        for piece in pieces:
            _add(parts, piece if piece.get("type") in _MEDIA else {"text": piece.get("text") or input_text(piece)})
        return parts.text, False
    return input_text(result) or "", True


def _first(fields: object, *names: str) -> Any:
    if isinstance(fields, dict):
        for name in names:
            if name in fields and fields[name] not in (None, "", HIDDEN):
                return fields[name]
    return None


def _word(fields: object, *names: str) -> str | None:
    return found if isinstance(found := _first(fields, *names), str) else None
