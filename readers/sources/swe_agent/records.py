"""The parts of a trajectory that are read. Both programs' files have one shape here."""

import json
from typing import Any

from msgspec import Raw, Struct, field

from supervise.base.errors import SuperviseError
from supervise.base.lines import decode_or, read_document
from supervise.base.measured import Unavailable
from supervise.base.text import paragraphs
from supervise.base.times import instant
from supervise.readers.kit.artifacts import read_utf8
from supervise.readers.kit.scribe import binary_part
from supervise.readers.stores.base import Store
from supervise.record.journal import Amount, TokenCount


class TokenDetails(Struct):
    cached_tokens: TokenCount | None = None
    cache_write_tokens: TokenCount | None = None
    cache_creation_tokens: TokenCount | None = None
    reasoning_tokens: TokenCount | None = None


class Usage(Struct):
    """In the words of the chat API, or of the Responses API."""

    prompt_tokens: TokenCount | None = None
    completion_tokens: TokenCount | None = None
    prompt_tokens_details: TokenDetails | None = None
    completion_tokens_details: TokenDetails | None = None
    input_tokens: TokenCount | None = None
    output_tokens: TokenCount | None = None
    input_tokens_details: TokenDetails | None = None
    output_tokens_details: TokenDetails | None = None
    total_tokens: TokenCount | None = None
    cache_creation_input_tokens: TokenCount | None = None
    cache_read_input_tokens: TokenCount | None = None
    prompt_cache_hit_tokens: TokenCount | None = None
    # OpenRouter's.
    cost: Amount | None = None


class ChoiceMessage(Struct):
    content: Any = None
    reasoning_content: str | None = None


class Choice(Struct):
    finish_reason: str | None = None
    message: ChoiceMessage | None = None


class Cause(Struct):
    reason: str | None = None


class Response(Struct):
    id: str | None = None
    created: float | None = None
    created_at: float | None = None
    model: str | None = None
    usage: Usage | None = None
    choices: list[Choice] = []
    output: Any = None
    incomplete_details: Cause | None = None


class Action(Struct):
    command: str = ""
    tool_call_id: str | None = None


class Extra(Struct):
    response: Response | None = None
    cost: Amount | None = None
    timestamp: float | None = None
    # None before version 2.
    actions: list[Action] | None = None
    interrupt_type: str | None = None
    returncode: int | None = None
    exception_str: str | None = None


class Message(Response):
    """A reply of the Responses API is filed as it came, so a message may be a response itself."""

    role: str | None = None
    content: Any = None
    reasoning_content: str | None = None
    tool_call_id: str | None = None
    call_id: str | None = None
    extra: Extra = field(default_factory=Extra)
    # Where the last versions of 1.x have it.
    timestamp: float | None = None
    # SWE-agent's.
    is_demo: bool = False

    @property
    def reply(self) -> Response | None:
        """A reply that had no tool call is filed on a `user` message."""
        return self.extra.response or (self if self.usage or self.role == "assistant" else None)

    @property
    def at(self) -> int | None:
        """When it was filed, or else when the provider made the reply."""
        reply = self.reply
        made = (reply.created or reply.created_at) if reply else None
        return instant(self.extra.timestamp or self.timestamp or made)

    @property
    def text(self) -> str | None:
        return text_of(self.content or self.output)

    @property
    def has_picture(self) -> bool:
        parts = self.content or self.output
        return isinstance(parts, list) and any(isinstance(part, dict) and "image_url" in part for part in parts)


class Stats(Struct):
    instance_cost: Amount | None = None
    api_calls: TokenCount | None = None
    tokens_sent: TokenCount | None = None
    tokens_received: TokenCount | None = None


class Model(Struct):
    model_name: str | None = None
    name: str | None = None


class AgentConfig(Struct):
    model: Model | None = None


class Config(AgentConfig):
    agent: AgentConfig | None = None


class Info(Struct):
    exit_status: str | None = None
    submission: str | None = None
    mini_version: str | None = None
    swe_agent_version: str | None = None
    model_stats: Stats = field(default_factory=Stats)
    config: Config | None = None


class SweStep(Struct):
    action: str = ""
    response: str | None = None
    thought: str | None = None
    observation: str | None = None
    execution_time: float | None = None
    # All that the model was sent, in every step. It is seldom needed, so it is left undecoded.
    query: Raw = Raw()

    @property
    def last_heard(self) -> str | None:
        sent = decode_or(bytes(self.query), list[Raw], [])
        return decode_or(bytes(sent[-1]), Message, Message()).text if sent else None


class Trajectory(Struct):
    info: Info | None = None
    instance_id: str | None = None
    trajectory_format: str | None = None
    messages: list[Message] | None = None
    # SWE-agent's.
    trajectory: list[SweStep] | None = None
    history: list[Message] = []
    replay_config: str | Config | None = None
    attempts: list["Trajectory"] = []

    @property
    def is_mini(self) -> bool:
        return self.trajectory is None

    @property
    def has_commands_in_text(self) -> bool:
        """As in mini-swe-agent 1.x, which files no commands or results apart from the messages' text."""
        version = (self.info and self.info.mini_version) or "1"
        is_filed = any(message.extra.actions is not None for message in self.messages or ())
        return version.startswith(("0", "1")) and not is_filed

    @property
    def model(self) -> str | None:
        config = (self.info and self.info.config) or self.replay_config
        if isinstance(config, str):
            config = decode_or(config.encode(), Config, Config())
        model = config and (config.model or (config.agent and config.agent.model))
        return (model.model_name or model.name) if model else None


def text_of(content: object) -> str | None:
    """Of a text, or of a list of parts."""
    if isinstance(content, list):
        return paragraphs(*(_text_of_part(part) for part in content if isinstance(part, dict)))
    return content if isinstance(content, str) else None


def _text_of_part(part: dict[str, Any]) -> str | None:
    if "image_url" not in part:
        return text_of(part.get("text") or part.get("content"))
    url = part["image_url"].get("url") if isinstance(part["image_url"], dict) else part["image_url"]
    media_type, is_inline, data = str(url).removeprefix("data:").partition(";base64,")
    return binary_part(media_type, data) if is_inline else binary_part("image")


def load(store: Store, path: str) -> tuple[Trajectory, str | None]:
    """As much as can be read, and why that is not all of it."""
    data, name = read_utf8(store, path), store.ref(path)
    found, fault = read_document(data, name, Trajectory), None
    if isinstance(found, Unavailable):
        found, fault = _start_of(data, found), f"{name.rpartition('/')[2]} is cut short"
    version = found.trajectory_format
    if version and version.partition(".")[0] != "mini-swe-agent-1":
        raise SuperviseError(f"{name} has the format {version[:40]}, and only mini-swe-agent-1 can be read")
    if found.messages is None and found.trajectory is None:
        raise SuperviseError(f"{name} is {'cut short' if fault else 'not a mini-swe-agent or SWE-agent trajectory'}")
    return found, fault


def _start_of(data: bytes, fault: Unavailable) -> Trajectory:
    from pydantic_core import from_json

    if not data.lstrip().startswith(b"{"):
        raise SuperviseError(fault.unavailable)
    try:
        start = decode_or(json.dumps(from_json(data, allow_partial=True)).encode(), Trajectory, Trajectory())
    except ValueError:
        raise SuperviseError(fault.unavailable) from None
    if not start.is_mini:
        # SWE-agent's figures come last, so any of them may have lost digits.
        start.info = None
    elif start.messages:
        start.messages.pop()
    return start
