"""An agent's entries as a rollout row's messages and steps."""

from collections.abc import Iterator

from supervise.documents.rollout import Function, Message, Step, ToolCall
from supervise.export.turns import turns_of
from supervise.record.conversation import Entry
from supervise.record.journal import Event


def messages_and_steps(entries: list[Entry]) -> Iterator[tuple[Message, Step | None]]:
    """Every tool message answers a call before it."""
    last_at: int | None = None
    is_opening = True
    for turn in turns_of(entries):
        entry = turn.entry
        if entry.kind == "reply":
            is_opening = False
            calls = list(map(_tool_call, turn.calls)) or None
            reply = Message(role="assistant", content=entry.text, reasoning_content=entry.reasoning, tool_calls=calls)
            # Where the journal has no end for it, its time is when it was written. It began after the message before.
            is_timed = entry.until and not (isinstance(entry.row, Event) and entry.row.until is None)
            start, end = entry.at if is_timed else last_at, entry.until or entry.at
            yield reply, _step(entry, start, end)
        else:
            # What a harness says once the model has spoken, such as a notice or a screen, reaches it as user input.
            yield Message(role="system" if entry.kind == "system" and is_opening else "user", content=entry.text), None
        last_at = entry.until or entry.at or last_at
        for call in turn.results:
            result = Message(role="tool", content=call.text or "", tool_call_id=call.id, name=call.name or "")
            yield result, _step(call, call.at, call.until)
            last_at = call.until or last_at


def _tool_call(call: Entry) -> ToolCall:
    return ToolCall(id=call.id or "", function=Function(name=call.name or "", arguments=call.input or "{}"))


def _step(entry: Entry, start: int | None, end: int | None) -> Step:
    return Step(
        kind="tool" if entry.kind == "tool" else "llm",
        name=entry.name or ("" if entry.kind == "tool" else "model"),
        status="error" if entry.status == "error" else "ok",
        duration_ms=end - start if start and end and end >= start else None,
    )
