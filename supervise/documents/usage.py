"""Where the money went, over many sessions or runs."""

from typing import Annotated, Literal, get_args

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer
from pydantic.json_schema import SkipJsonSchema

from supervise.base.measured import Measured
from supervise.base.usage_keys import UsageKey
from supervise.documents.base import Document, Metric, UnrecordedCalls, camel


class UsageFigures(Document):
    sessions: Annotated[int, Metric("Sessions", "count", "Sessions or runs that are counted, in whole or in part.")]
    calls: Annotated[Measured[int], Metric("Calls", "count", "Model calls.")]
    tokens_in: Annotated[Measured[int], Metric("Tokens in", "tokens", "Input tokens, cached ones included.")]
    tokens_out: Annotated[Measured[int], Metric("Tokens out", "tokens", "Output tokens, including reasoning.")]
    cache_read: Annotated[Measured[int], Metric("Cache read", "tokens", "Input tokens read from cache.")]
    cache_write: Annotated[Measured[int], Metric("Cache write", "tokens", "Input tokens written to cache.")]
    all_in_usd: Annotated[Measured[float], Metric("Cost", "usd", "Recorded dollars, and estimates for the rest.")]
    estimated_usd: Annotated[float, Metric("Estimated", "usd", "The part of the known cost that is an estimate.")]
    workers_usd: Annotated[Measured[float], Metric("Workers", "usd", "The part of the cost that workers spent.")]
    avoidable_usd: Annotated[
        Measured[float], Metric("Avoidable", "usd", "The cost of retrying failing tool calls, and of cache misses.")
    ]
    # The workers' and the avoidable part can be estimates even where the whole cost was recorded.
    has_estimated_shares: SkipJsonSchema[bool] = Field(default=False, exclude=True)


class UsageRow(UsageFigures):
    """Its JSON has only the keys that the rows are grouped by. A key is null where it is not known."""

    # 2026-07-01
    day: str | None = None
    # The week's Monday.
    week: str | None = None
    # 2026-07
    month: str | None = None
    # The folder that the session ran in, or its repository if that is a git worktree.
    project: str | None = None
    model: str | None = None
    agent_type: str | None = None
    harness: str | None = None
    # The one whose logbook holds the session.
    machine: str | None = None
    # The session's id, or the run's path. `supervise report` takes either.
    session: str | None = None
    # Comes with `session`.
    title: str | None = None

    # A return type would take the place of the fields in the JSON schema.
    @model_serializer(mode="wrap")
    def _keys_first(self, write: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        unset = {spelling for name in _KEYS - self.model_fields_set for spelling in (name, camel(name))}
        fields = [field for field in write(self).items() if field[0] not in unset]
        return dict(sorted(fields, key=lambda field: field[0] in _FIGURES))


_KEYS = UsageRow.model_fields.keys() - UsageFigures.model_fields.keys()
_FIGURES = {spelling for name in UsageFigures.model_fields for spelling in (name, camel(name))}


class UsageShortfall(Document):
    """A reason why totals are not fully known."""

    reason: str
    # The totals that it makes floors of, as their JSON spells them.
    figures: list[str]
    sessions: int


class Usage(Document):
    """Periods come in order, and other rows costliest first."""

    schema_id: Literal["supervise.usage@1"] = "supervise.usage@1"
    # The rows' keys, as their JSON spells them.
    by: list[str]
    # Whose days these are.
    timezone: str
    rows: list[UsageRow]
    total: UsageFigures
    unrecorded_calls: UnrecordedCalls = []
    # The most frequent first.
    shortfalls: list[UsageShortfall] = []

    @property
    def row_keys(self) -> list[UsageKey]:
        """`by`, as the rows' attributes."""
        return [key for name in self.by for key in get_args(UsageKey) if camel(key) == name]
