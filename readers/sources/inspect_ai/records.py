"""The fields of an Inspect log that are read. All others are skipped unparsed."""

from typing import Annotated, Any

from msgspec import Meta, Raw, Struct, field

from supervise.schema.journal import Amount, TokenCount

Epoch = Annotated[int, Meta(ge=1)]


class Dataset(Struct):
    sample_ids: list[str | int] | None = None


class Config(Struct):
    epochs: Epoch | None = None
    message_limit: Any = None
    token_limit: Any = None
    time_limit: Any = None


class Role(Struct):
    model: str | None = None


class Spec(Struct):
    """What was asked for: one task on one model."""

    task: str = ""
    task_id: str = ""
    created: str | None = None
    model: str | None = None
    solver: str | None = None
    solver_args: dict[str, Any] | None = None
    task_args: dict[str, Any] | None = None
    model_generate_config: dict[str, Any] | None = None
    model_roles: dict[str, Role] | None = None
    dataset: Dataset = field(default_factory=Dataset)
    config: Config = field(default_factory=Config)
    packages: dict[str, str] = {}
    scorers: "list[Named] | None" = None


class Named(Struct):
    name: str | None = None


class Plan(Struct):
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


class Identity(Struct, gc=False):
    id: str | int | None = None
    epoch: Epoch = 1
    uuid: str | None = None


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


class Choice(Struct, gc=False):
    stop_reason: str | None = None
    message: Raw = Raw()


class Output(Struct, gc=False):
    choices: list[Choice] = []
    usage: Usage | None = None


class Failure(Struct, gc=False):
    type: str | None = None
    message: str | None = None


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
        return self.error.message or self.error.type if isinstance(self.error, Failure) else self.error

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
    error: Failure | str | None = None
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
        return self.error.message or "the sample raised an error" if isinstance(self.error, Failure) else self.error

    def resolved(self, value: Any, levels: int = 100) -> Any:
        """With the long texts in place of their references. It stops `levels` deep, well short of the stack's end."""
        if isinstance(value, str):
            is_reference = value.startswith(("attachment://", "tc://"))
            return self.attachments.get(value.partition("://")[2], value) if is_reference else value
        if levels and isinstance(value, dict):
            return {key: self.resolved(item, levels - 1) for key, item in value.items()}
        return [self.resolved(item, levels - 1) for item in value] if levels and isinstance(value, list) else value
