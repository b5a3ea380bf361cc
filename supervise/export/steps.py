"""The rows of the steps table."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, TypeAlias

from supervise.base.measured import Measured, Unavailable, or_none
from supervise.base.times import iso_or_none
from supervise.documents.base import Document, Metric
from supervise.record.detail import RunDetail

Row: TypeAlias = Sequence[Any]


class StepRow(Document):
    """One model call or tool call. It only declares the columns: a model for each row would double the time."""

    run_ref: Annotated[str, Metric("Run", "text", "The path or URL that was read.")]
    node_id: Annotated[str, Metric("Agent", "text", "The id of the supervisor or worker whose step it is.")]
    index: Annotated[int, Metric("Index", "count", "The step's place among its agent's steps, from 0.")]
    kind: Annotated[str, Metric("Kind", "text", "`call` for a model call, or `tool`.")]
    name: Annotated[str | None, Metric("Name", "text", "The name of the model or the tool.")]
    started_at: Annotated[str | None, Metric("Started", "text", "When the step began, in UTC.")]
    duration_ms: Annotated[int | None, Metric("Duration", "ms", "How long the step took.")]
    status: Annotated[
        str | None,
        Metric("Status", "text", "`error` for a step that failed, `ok` for a tool call that worked, or empty."),
    ]
    target: Annotated[str | None, Metric("Target", "text", "The start of a tool's command, path or query.")]
    error: Annotated[str | None, Metric("Error", "text", "An excerpt of a failed step's error.")]
    tokens_in: Annotated[int | None, Metric("Tokens in", "tokens", "A model call's input, including cached tokens.")]
    tokens_out: Annotated[
        Measured[int] | None, Metric("Tokens out", "tokens", "A model call's output, including reasoning.")
    ]
    cache_read: Annotated[int | None, Metric("Cache reads", "tokens", "A model call's input read from the cache.")]
    cache_write: Annotated[int | None, Metric("Cache writes", "tokens", "A model call's input written to the cache.")]
    all_in_usd: Annotated[
        Measured[float] | None, Metric("Cost", "usd", "A model call's recorded dollars, else an estimate.")
    ]


def step_rows(run_ref: str, detail: RunDetail) -> Iterator[Row]:
    """In the order of `StepRow`, with its floor after each measured value."""
    for node_id, steps in detail.steps.items():
        for index, step in enumerate(or_none(steps) or ()):
            if step.kind != "compacted":
                yield (
                    run_ref,
                    node_id,
                    index,
                    step.kind,
                    step.name,
                    iso_or_none(step.started_at),
                    step.duration_ms,
                    step.status,
                    step.target,
                    step.error,
                    step.tokens_in,
                    *_value_and_floor(step.measured_tokens_out),
                    step.cache_read,
                    step.cache_write,
                    *_value_and_floor(step.measured_usd),
                )


def _value_and_floor(value: Measured[float] | None) -> tuple[float | None, float | None]:
    return (None, value.at_least) if isinstance(value, Unavailable) else (value, None)
