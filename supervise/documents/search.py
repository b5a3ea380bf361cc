"""`supervise.search@1`: what `search` prints as JSON."""

from typing import Annotated, Literal

from supervise.documents.base import Document, Metric


class SearchHit(Document):
    """One entry of a conversation that has the text."""

    run_ref: str
    node_id: str
    label: str
    step: Annotated[int | None, Metric("Step", "count", "Its `index` in the steps table; null if it is no step.")]
    kind: Literal["system", "prompt", "reply", "tool", "compaction"]
    at: Annotated[str | None, Metric("Time", "text", "When it began, in UTC.")]
    snippet: Annotated[str, Metric("Snippet", "text", "The entry's first match, with the words around it.")]


class SearchResult(Document):
    """The newest run's hits come first."""

    schema_id: Literal["supervise.search@1"] = "supervise.search@1"
    hits: list[SearchHit]
    more: Annotated[bool, Metric("More", "flag", "Whether the limit left hits out.")]
    not_searched: Annotated[int, Metric("Not searched", "count", "Runs with text that is gone or unreadable.")]
