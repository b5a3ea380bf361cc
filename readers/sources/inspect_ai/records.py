"""The fields of an Inspect log that are read. All others are skipped unparsed."""

import re
from typing import Annotated, Any

from msgspec import Meta, Raw, Struct, field

from supervise.record.journal import Amount, TokenCount

Epoch = Annotated[int, Meta(ge=1)]
# Inspect puts up to 200 lines of the request before a provider's error, and may log the `repr` of the whole.
_REQUEST = re.compile(r"\nRequest:\n.*?\n\n(.+)", re.DOTALL)
_QUOTED_REQUEST = re.compile(r"""\w+\(['"]\\nRequest:\\n.*?\\n\\n(.+)['"]\)""", re.DOTALL)


def _cause(error: str | None) -> str | None:
    if quoted := _QUOTED_REQUEST.fullmatch(error or ""):
        return re.sub(r"\\(['\\])", r"\1", quoted[1])
    return plain[1] if (plain := _REQUEST.match(error or "")) else error


class Dataset(Struct):
    sample_ids: list[str | int] | None = None
    # Its size before `limit`.
    samples: int | None = None


class Config(Struct):
    epochs: Epoch | None = None
    # How many samples, or from which to which.
    limit: int | tuple[int, int] | None = None
    message_limit: Any = None
    token_limit: Any = None
    token_limit_type: Any = None
    turn_limit: Any = None
    time_limit: Any = None
    working_limit: Any = None
    cost_limit: Any = None


class Role(Struct):
    model: str | None = None
    config: dict[str, Any] | None = None
    args: dict[str, Any] | None = None


class Spec(Struct):
    """What was asked for: one task on one model."""

    task: str = ""
    task_id: str = ""
    eval_id: str | None = None
    task_version: int | str | None = None
    task_file: str | None = None
    created: str | None = None
    model: str | None = None
    solver: str | None = None
    solver_args: dict[str, Any] | None = None
    task_args: dict[str, Any] | None = None
    task_args_passed: dict[str, Any] | None = None
    model_args: dict[str, Any] | None = None
    model_generate_config: dict[str, Any] | None = None
    model_roles: dict[str, Role | list[Role]] | None = None
    dataset: Dataset = field(default_factory=Dataset)
    config: Config = field(default_factory=Config)
    packages: dict[str, str] = {}
    scorers: "list[Named] | None" = None


class Named(Struct):
    name: str | None = None


class PlanStep(Struct):
    solver: str | None = None
    params: dict[str, Any] | None = None
    params_passed: dict[str, Any] | None = None


class Plan(Struct):
    steps: list[PlanStep] = []
    config: dict[str, Any] | None = None


class Headline(Struct):
    scorer: str | None = None
    # The key, where the scorer's value is a map.
    score: str | None = None


class ScoreRow(Named):
    scorer: str | None = None


class Results(Struct):
    headline: Headline | None = None
    scores: list[ScoreRow] = []


class Header(Struct):
    version: int | None = None
    status: str = "started"
    eval: Spec | None = None
    plan: Plan | None = None
    results: Results | None = None


class Failure(Struct, gc=False):
    type: str | None = None
    message: str | None = None


class Identity(Struct, gc=False):
    id: str | int | None = None
    epoch: Epoch = 1
    uuid: str | None = None
    error: Failure | str | None = None
    invalidation: Any = None


class Usage(Struct, gc=False):
    input_tokens: TokenCount | None = None
    output_tokens: TokenCount | None = None
    total_tokens: TokenCount | None = None
    input_tokens_cache_read: TokenCount | None = None
    input_tokens_cache_write: TokenCount | None = None
    reasoning_tokens: TokenCount | None = None
    total_cost: Amount | None = None

    def mark_garbled(self, names: set[str]) -> None:
        # Without its cached part, the input would all be priced as fresh.
        if names & {"input_tokens_cache_read", "input_tokens_cache_write"}:
            self.total_tokens = None
        # Without either of these, reasoning that lies outside the output would be taken for input.
        if "reasoning_tokens" in names or ("input_tokens" in names and self.reasoning_tokens):
            self.total_tokens = None


class Message(Struct, gc=False):
    role: str = "user"
    content: Raw = Raw()
    tool_calls: Raw = Raw()
    tool_call_id: Any = None
    error: Failure | None = None


class Choice(Struct, gc=False):
    stop_reason: str | None = None
    message: Raw = Raw()


class Served(Struct, gc=False):
    model: str | None = None
    usage: Usage | None = None


class Iteration(Struct, gc=False):
    """One model's try at a request, in Anthropic's terms."""

    type: str | None = None
    model: str | None = None
    input_tokens: TokenCount | None = None
    output_tokens: TokenCount | None = None
    cache_read_input_tokens: TokenCount | None = None
    cache_creation_input_tokens: TokenCount | None = None

    @property
    def usage(self) -> Usage:
        given, output = self.input_tokens, self.output_tokens
        read, written = self.cache_read_input_tokens, self.cache_creation_input_tokens
        total = None if given is None or output is None else given + output + (read or 0) + (written or 0)
        return Usage(given, output, total, read, written)


class FallbackDetails(Struct, gc=False):
    served_usage: list[Served] | None = None
    iterations: list[Iteration] | None = None


class Fallback(Struct, gc=False):
    fallback_model: str | None = None
    metadata: FallbackDetails | None = None


class Output(Struct, gc=False):
    choices: list[Choice] = []
    usage: Usage | None = None
    # The one that answered.
    model: str | None = None
    fallback: Fallback | None = None


class CallConfig(Struct, gc=False):
    # True, a size, or the settings of the batches.
    batch: Any = None


class Event(Struct, gc=False):
    """Every kind in one shape, so that a kind from a newer version is still read."""

    event: str = ""
    uuid: str | None = None
    timestamp: str | None = None
    completed: str | None = None
    pending: bool | None = None
    span_id: str | None = None
    error: str | Failure | None = None
    # Spans and steps.
    id: str | None = None
    parent_id: str | None = None
    type: str | None = None
    name: str | None = None
    action: str | None = None
    # Model calls.
    model: str | None = None
    config: CallConfig | None = None
    origin: str | None = None
    cache: str | None = None
    input: Raw = Raw()
    input_refs: Raw = Raw()
    output: Output | str | None = None
    # Tool calls.
    function: str | None = None
    arguments: Any = None
    result: Raw = Raw()
    failed: bool | None = None
    agent: str | None = None
    agent_span_id: str | None = None
    # Before there were spans, a tool call or a subtask held its own events.
    events: "list[Event]" = []

    @property
    def reply(self) -> Output:
        return self.output if isinstance(self.output, Output) else Output()

    @property
    def error_text(self) -> str | None:
        return _cause(self.error.message or self.error.type if isinstance(self.error, Failure) else self.error)

    @property
    def was_cancelled(self) -> bool:
        if isinstance(self.error, Failure):
            return self.error.type == "cancelled"
        # A model call's cancellation has no other mark.
        return bool(self.pending) or "model call cancelled" in (self.error or "")


class Score(Struct, gc=False):
    value: Any = None


class Limit(Struct, gc=False):
    type: str | None = None


class OldTranscript(Struct):
    events: list[Event] = []
    content: dict[str, str] = {}


class Sample(Identity):
    events: list[Event] = []
    attachments: dict[str, str] = {}
    transcript: OldTranscript | None = None
    scores: dict[str, Score] | None = None
    model_usage: dict[str, Usage] = {}
    error_retries: list[Raw] | None = None
    limit: Limit | None = None
    input: Raw = Raw()
    messages: Raw = Raw()
    events_data: Raw = Raw()

    def __post_init__(self) -> None:
        if self.transcript:
            self.events, self.attachments = self.transcript.events, self.transcript.content

    @property
    def error_text(self) -> str | None:
        error = self.error
        return _cause(error.message or "the sample raised an error" if isinstance(error, Failure) else error)

    def resolved(self, value: Any, levels: int = 100) -> Any:
        """With the long texts in place of their references. It stops `levels` deep, well short of the stack's end."""
        if isinstance(value, str):
            is_reference = value.startswith(("attachment://", "tc://"))
            return self.attachments.get(value.partition("://")[2], value) if is_reference else value
        if levels and isinstance(value, dict):
            return {key: self.resolved(item, levels - 1) for key, item in value.items()}
        return [self.resolved(item, levels - 1) for item in value] if levels and isinstance(value, list) else value
