"""Gives each of an agent's steps its text. Both come from one scanner, so they have the same ids."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator

from supervise.record.journal import Event, JournalStep
from supervise.record.steps import ToolUse
from supervise.record.text import Message, MessageKind


def with_text(rows: list[JournalStep], messages: Iterable[Message]) -> Iterator[tuple[int | None, Message | None]]:
    """Every step's index once and in order, with its message if it has one, and the other messages in their places."""
    waiting: dict[tuple[MessageKind, str | None], deque[int]] = defaultdict(deque)
    for index, row in enumerate(rows):
        if not row.internal:
            waiting[_key(row)].append(index)
    own: dict[int, Message] = {}
    before: dict[int, list[Message]] = {}
    loose: list[Message] = []
    for message in messages:
        # Steps with the same id, or with none, are in the same order on both sides.
        if message.is_step and (alike := waiting.get((message.kind, message.id))):
            index = alike.popleft()
            own[index], before[index], loose = message, loose, []
        else:
            loose.append(message)
    for index in range(len(rows)):
        yield from ((None, message) for message in before.get(index, ()))
        yield index, own.get(index)
    yield from ((None, message) for message in loose)


def _key(row: JournalStep) -> tuple[MessageKind, str | None]:
    if isinstance(row, Event):
        return "reply", row.call_id
    return ("tool", row.id) if isinstance(row, ToolUse) else ("compaction", None)
