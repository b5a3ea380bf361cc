"""The parts of a rollout line that are used."""

import re
from typing import Any

from msgspec import UNSET, Raw, Struct, UnsetType, field

from supervise.base.lines import decode_or
from supervise.readers.kit.prompts import named_media
from supervise.record.journal import TokenCount
from supervise.record.run_files import Failure

NOTHING = Raw(b"null")
KNOWN_TYPES = {
    *("session_meta", "turn_context", "response_item", "event_msg", "token_usage_record", "compacted"),
    *("world_state", "inter_agent_communication_metadata", "inter_agent_communication"),
    *("dynamic_tools_updated", "security_risk_score", "realtime_item"),
}
TOOL_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "tool_search_call")
TOOL_OUTPUTS = ("function_call_output", "custom_tool_call_output", "local_shell_call_output", "tool_search_output")
# `Exit code: 1`, `Process exited with code 1` or `"exit_code": 1`. A search for their common letters is much faster.
_FAILED = r'(?m)xit(?:(?<=^Exit) code: |(?<=^Process exit)ed with code |(?<="exit)_code":\s*)-?[1-9]'
# Of an output, where Codex says how the command stands.
LEADING_CHARACTERS = 300


class CodexUsage(Struct, frozen=True, gc=False):
    """`input_tokens` includes the cached ones, and `output_tokens` the reasoning."""

    input_tokens: TokenCount | None = None
    output_tokens: TokenCount | None = None
    # Unset where the version keeps no such count, and None where it cannot be read.
    cached_input_tokens: TokenCount | UnsetType | None = UNSET
    cache_write_input_tokens: TokenCount | UnsetType | None = UNSET
    reasoning_output_tokens: TokenCount | None = None
    total_tokens: TokenCount | None = None

    @property
    def is_zero(self) -> bool:
        """Codex writes zeros where the provider sent no counts."""
        return self.input_tokens == self.output_tokens == 0

    @property
    def is_whole(self) -> bool:
        counts = self.input_tokens, self.output_tokens, self.cached_input_tokens, self.cache_write_input_tokens
        return None not in counts


class Counters(Struct, gc=False):
    total_token_usage: CodexUsage | None = None
    last_token_usage: CodexUsage | None = None


class Item(Struct, gc=False):
    type: str | None = None
    id: str | None = None
    kind: str | None = None
    agent_thread_id: str | None = None


class Settings(Struct, gc=False):
    service_tier: str | None = None
    model_provider_id: str | None = None


class Payload(Struct, gc=False):
    type: str | None = None
    id: str | None = None
    turn_id: str | None = None
    model: str | None = None
    response_id: str | None = None
    usage: CodexUsage | None = None
    info: Counters | None = None
    item: Item | None = None
    thread_settings: Settings | None = None
    base_instructions: Raw = NOTHING
    role: str | None = None
    author: str | None = None
    content: Raw = NOTHING
    summary: Raw = NOTHING
    name: str | None = None
    status: str | None = None
    call_id: str | None = None
    arguments: str | dict[str, Any] | None = None
    input: str | None = None
    action: Raw = NOTHING
    output: Raw = NOTHING
    message: Raw = NOTHING
    last_agent_message: str | None = None
    error: Failure | str | None = None


class CodexLine(Struct, gc=False):
    type: str | None = None
    timestamp: str | float | None = None
    ordinal: int | None = None
    payload: Payload = field(default_factory=Payload)


class ContentPart(Struct):
    type: str | None = None
    text: str | None = None
    encrypted_content: str | None = None
    image_url: str | None = None


def content_of(content: Raw, between: str = "") -> tuple[str, bool]:
    """Its text, and whether that is all there is: no part is a picture, or encrypted."""
    start = bytes(memoryview(content)[:1])
    if start == b'"':
        return decode_or(content, str, ""), True
    if start == b"{":
        return bytes(content).decode(errors="replace"), True
    if start != b"[":
        return "", True
    texts, is_all = [], True
    for part in decode_or(content, list[ContentPart], []):
        if (text := part.text or readable(part.encrypted_content)) is None and part.text is None:
            text, is_all = named_media(part.type or "binary data", part.image_url), False
        texts.append(text or "")
    return between.join(texts), is_all


def text_of(content: Raw, between: str = "") -> str:
    return content_of(content, between)[0]


def readable(text: str | None) -> str | None:
    """None for a task or message that the server encrypted."""
    return None if text and len(text) > 80 and text.isascii() and " " not in text and "\n" not in text else text


def has_failed(output: str) -> bool:
    """The exit code leads a plain output, and ends one in JSON."""
    part = output[-120:] if output.startswith("{") else output[:LEADING_CHARACTERS]
    return part.startswith("apply_patch verification failed") or re.search(_FAILED, part) is not None
