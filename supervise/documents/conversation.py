"""`supervise.conversation@1`: what `show` prints as JSON."""

from typing import Annotated, Literal

from pydantic import Field

from supervise.base.measured import Measured
from supervise.documents.base import Document, Metric


class _Entry(Document):
    at: Annotated[str | None, Metric("Time", "text", "When it began, in UTC.")]
    step: Annotated[int | None, Metric("Step", "count", "Its `index` in the steps table; null if it is no step.")]
    text: Annotated[str | None, Metric("Text", "text", "What was said, or a tool's result; null if there is none.")]


class MessageEntry(_Entry):
    """The harness's instructions, a message from a person or the parent, or a summary that replaced the context."""

    kind: Literal["system", "prompt", "compaction"]


class ReplyEntry(_Entry):
    """A model call."""

    kind: Literal["reply"]
    reasoning: str | None
    model: str | None
    tokens_in: Annotated[int | None, Metric("Tokens in", "tokens", "Its input, including cached tokens.")]
    tokens_out: Annotated[Measured[int] | None, Metric("Tokens out", "tokens", "Its output, including reasoning.")]
    all_in_usd: Annotated[Measured[float] | None, Metric("Cost", "usd", "Its recorded dollars, else an estimate.")]
    error: Annotated[str | None, Metric("Error", "text", "What went wrong, if the call failed.")]


class ToolEntry(_Entry):
    """A tool call."""

    kind: Literal["tool"]
    name: Annotated[str | None, Metric("Tool", "text", "Null for a result whose call is not in the transcript.")]
    input: Annotated[str | None, Metric("Input", "text", "JSON, unless the tool takes plain text.")]
    status: Annotated[str | None, Metric("Status", "text", "`ok` or `error`; null while there is no result.")]
    worker: Annotated[str | None, Metric("Worker", "text", "The id of the worker that it started, or of the first.")]
    workers: Annotated[list[str], Metric("Workers", "detail", "The ids of all the workers that it started.")]


class Conversation(Document):
    """One agent's conversation, in order."""

    schema_id: Literal["supervise.conversation@1"] = "supervise.conversation@1"
    run_ref: str
    node_id: str
    label: str
    entries: list[Annotated[MessageEntry | ReplyEntry | ToolEntry, Field(discriminator="kind")]]
    gap: Annotated[str | None, Metric("Gap", "text", "Why text is missing; null if none is.")]
