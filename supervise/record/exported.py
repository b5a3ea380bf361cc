"""The attributes of the spans that `export --to otlp` writes and the trace reader takes back.

A field is `supervise.<name>` unless a convention has a name for it. One that has its default is left out.
"""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct, field

from supervise.base.times import YEAR_9999
from supervise.record.journal import Amount, Score, TokenCount

# On the resource. Its value changes only if a reader of this version would misread the spans.
FORMAT_KEY, FORMAT = "supervise.format", 1
KIND_KEY = "gen_ai.operation.name"
AGENT, CALL, TOOL = "invoke_agent", "chat", "execute_tool"

Status: TypeAlias = Literal["done", "down", "cancelled", "running"]
Duration: TypeAlias = Annotated[int, Meta(ge=0, le=YEAR_9999)]
Floor: TypeAlias = Literal["tokens", "output", "cache", "dollars"]


class Timed(Struct, rename=lambda name: f"supervise.{name}", omit_defaults=True, kw_only=True):
    # A span must have both times and an event one, so those named here, `start` or `end`, are stand-ins.
    untimed: list[str] = []


class AgentAttributes(Timed):
    label: str = field(name="gen_ai.agent.name")
    status: Status
    task: str | None = field(default=None, name="input.value")
    result: str | None = field(default=None, name="output.value")
    # The run's or the journal's own word, which need not be one of the four.
    recorded_status: str | None = None
    passed: bool | None = None
    agent_type: str | None = None
    model: str | None = None
    cwd: str | None = None
    # Why its sums are floors.
    incomplete: str | None = None
    no_calls: bool = False
    has_steps: bool = False
    tool_calls: TokenCount | None = None
    tool_errors: TokenCount | None = None
    lacks_tools: bool = False
    files_changed: list[str] | None = None


class RunAttributes(Timed):
    """On the root span, beside those of its agent."""

    # How many spans the trace has, so that a missing one shows.
    spans: int
    run: str | None = None
    session: str | None = None
    harness: str | None = None
    title: str | None = None
    instance: str | None = None
    arm: str | None = None
    rep: int | None = None
    tag: str | None = None
    resolved: bool | None = None
    score: Score | None = None
    needs_score: bool = False
    # The failure category, which a run that nobody grades lacks.
    category: str | None = None
    category_reason: str | None = None
    solo: bool = False
    runner_wall_ms: Duration | None = None
    records_cut_offs: bool = False
    records_commands: bool = False
    # The run's own closing figure, as JSON.
    closing: str | None = None
    # The runner's total for workers whose own records are gone.
    workers_input_tokens: TokenCount | None = None
    workers_output_tokens: TokenCount | None = None
    # Why there is no tree.
    unreadable: str | None = None


class CallAttributes(Timed):
    model: str | None = field(default=None, name="gen_ai.request.model")
    provider: str | None = field(default=None, name="gen_ai.provider.name")
    input: TokenCount | None = field(default=None, name="gen_ai.usage.input_tokens")
    output: TokenCount | None = field(default=None, name="gen_ai.usage.output_tokens")
    cache_read: TokenCount | None = field(default=None, name="gen_ai.usage.cache_read.input_tokens")
    cache_write: TokenCount | None = field(default=None, name="gen_ai.usage.cache_creation.input_tokens")
    reasoning: TokenCount | None = field(default=None, name="gen_ai.usage.reasoning.output_tokens")
    finish_reasons: list[str] = field(default=[], name="gen_ai.response.finish_reasons")
    call_id: str | None = None
    chars: TokenCount | None = None
    claim: str | None = None
    cache_write_1h: TokenCount | None = None
    usd: Amount | None = None
    usd_estimated: Amount | None = None
    tier: str | None = None
    region: str | None = None
    searches: TokenCount | None = None
    # Why its counts are floors, and which are.
    incomplete: str | None = None
    floors: list[Floor] = []
    # It is what a whole turn or agent spent, and no step.
    is_sum: bool = False
    # As in a journal's row, with `incomplete` as the reason.
    completes: str | None = None
    # Its record has no `model`, so the one above is its agent's, or the only one of `models`.
    model_assumed: bool = False
    # Its record has no `provider`, so any above is the one that its model's name suggests.
    provider_assumed: bool = False
    models: list[str] = []
    internal: bool = False
    # It stands for an agent's spend that nobody measured.
    unmeasured: bool = False


class ToolAttributes(Timed):
    # None for a result whose call is missing.
    name: str | None = field(default=None, name="gen_ai.tool.name")
    target: str | None = field(default=None, name="input.value")
    call_id: str | None = field(default=None, name="gen_ai.tool.call.id")
    # Of its result.
    chars: TokenCount | None = None
    wait: str | None = None
    digest: str | None = None
    edited: list[str] = []
    does: list[str] = []
    refused: bool = False
    error_digest: str | None = None
    failures: str | None = None
    claim: str | None = None
    no_result: bool = False
    internal: bool = False


class EventAttributes(Timed):
    """An event is named for the kind of journal row that it stands for, and has that row's fields."""

    status: str | None = None
    message: str | None = None
    delivered: bool | None = None
    duration_ms: Duration | None = None
    reason: str | None = None
    hides: list[str] = []


_ALL = (AgentAttributes, RunAttributes, CallAttributes, ToolAttributes, EventAttributes)
EXPORTED_KEYS = (FORMAT_KEY, *(key for kind in _ALL for key in kind.__struct_encode_fields__))
