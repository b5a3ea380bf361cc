"""Where a search found its text."""

from msgspec import Struct

from supervise.record.text import MessageKind


class Snippet(Struct, array_like=True, gc=False):
    """The first match in an entry, with the words around it."""

    before: str
    match: str
    after: str


class Hit(Struct, array_like=True, gc=False):
    """One entry of a conversation."""

    node_id: str
    label: str
    is_root: bool
    step: int | None
    kind: MessageKind
    at: int | None
    # The tool, for a tool call.
    tool: str | None
    snippet: Snippet
    # The same for a copy of the entry in another run. None if nothing would show that it is a copy.
    identity: bytes | None
    # Its index among the agent's entries. A prompt has no step.
    place: int


class RunHits(Struct):
    run_ref: str
    title: str | None
    project: str | None
    last_at: int | None
    hits: list[Hit]


class SearchEnd(Struct):
    """What is known only once the last hit has been given."""

    more: bool = False
    not_searched: int = 0
