"""What a search is asked for, and what it knows of each run."""

from msgspec import Struct

from supervise.base.errors import ArgumentError
from supervise.readers.source import Run
from supervise.record.hits import RunHits
from supervise.storage.cache.results import SavedResult

KINDS = ("prompt", "reply", "tool")


class Query(Struct, frozen=True):
    text: str
    # With none, every kind of entry is searched.
    kinds: tuple[str, ...] = ()
    since: int | None = None
    until: int | None = None
    harness: str | None = None
    cwd: str | None = None

    def __post_init__(self) -> None:
        if not self.text.strip():
            raise ArgumentError("The query is empty. Give the text to look for.")
        if unknown := [kind for kind in self.kinds if kind not in KINDS]:
            raise ArgumentError(f"A search cannot be kept to {unknown[0]}. Choose from: {', '.join(KINDS)}.")

    def overlaps(self, start: int | None, end: int | None) -> bool:
        """What has no time may lie within the times asked for."""
        is_early = self.since is not None and end is not None and end < self.since
        is_late = self.until is not None and start is not None and start > self.until
        return not (is_early or is_late)


class SearchTask(Struct):
    index: int
    run: Run
    # It passes the filters, and may hold the text.
    is_wanted: bool = False
    lacks_text: bool = False
    last_at: int | None = None
    steps: int = 0
    # What `usage` or `sessions` saved of it, which may be out of date.
    saved: SavedResult | None = None
    found: RunHits | None = None
