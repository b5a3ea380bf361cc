"""Entries in the shape that chat formats have: each reply with the tool calls that it made."""

from msgspec import Struct
from msgspec.structs import replace

from supervise.record.conversation import Entry


class Turn(Struct, eq=False):
    """A message. A tool call that follows no reply gets an empty one."""

    entry: Entry
    calls: list[Entry] = []

    @property
    def results(self) -> list[Entry]:
        """The calls that have one, in the order in which they ended."""
        ended = [call for call in self.calls if call.status or call.text]
        return sorted(ended, key=lambda call: call.until or 0) if all(call.until for call in ended) else ended


def turns_of(entries: list[Entry]) -> list[Turn]:
    """Of the entries that are in the transcript. A result whose call is elsewhere, as in a fork, is plain input."""
    turns: list[Turn] = []
    reply: Turn | None = None
    for place, entry in enumerate(entries):
        if not entry.is_in_transcript:
            continue
        if entry.kind != "tool":
            turns.append(Turn(entry))
            reply = turns[-1] if entry.kind == "reply" else None
        elif entry.name is None and entry.status:
            turns.append(Turn(replace(entry, kind="prompt")))
        else:
            if reply is None:
                turns.append(Turn(Entry("reply", entry.at)))
            (reply or turns[-1]).calls.append(entry if entry.id else replace(entry, id=f"call-{place}"))
    return [turn for turn in turns if not _is_empty(turn)]


def _is_empty(turn: Turn) -> bool:
    """As for a summary that was not kept, or a model call of which only the usage was."""
    entry = turn.entry
    return not (entry.text or entry.reasoning or turn.calls or entry.status == "error")
