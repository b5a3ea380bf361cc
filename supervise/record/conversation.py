"""One agent's steps together with their text. `show` and the transcript exports are made from these."""

from msgspec import Struct

from supervise.record.detail import PricedStep
from supervise.record.journal import JournalStep
from supervise.record.text import MessageKind
from supervise.record.tree import Node


class Entry(Struct, gc=False):
    """A step, or a message between steps. Times are epoch milliseconds."""

    kind: MessageKind
    at: int | None = None
    text: str | None = None
    reasoning: str | None = None
    input: str | None = None
    # Its index in the steps table, and its row of the journal.
    step: int | None = None
    row: JournalStep | None = None
    # Of the model call or the tool call.
    id: str | None = None
    name: str | None = None
    until: int | None = None
    status: str | None = None
    error: str | None = None
    # Those that this tool call started.
    workers: tuple[Node, ...] = ()
    # If not, its text is what the journal has, which may be an excerpt.
    is_in_transcript: bool = False
    # How many characters were cut from the end of its text.
    folded: int = 0


class AgentEntries(Struct):
    node: Node
    entries: list[Entry]
    # Why some or all of the transcript is missing.
    gap: str | None


class PricedEntries(AgentEntries):
    run_ref: str
    # When the run began.
    started_at: int | None
    # All of the agent's steps, with their tokens and dollars.
    steps: list[PricedStep]

    def step_of(self, entry: Entry) -> PricedStep | None:
        return None if entry.step is None else self.steps[entry.step]

    @property
    def label(self) -> str:
        return self.node.name if self.node.depth or self.node.files else "supervisor"
