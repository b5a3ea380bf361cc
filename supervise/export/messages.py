"""An agent's entries as a rollout row's messages and steps, in their JSON form."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from supervise.export.turns import turns_of
from supervise.record.conversation import Entry
from supervise.record.journal import Event

Json: TypeAlias = dict[str, Any]


def messages_and_steps(entries: list[Entry]) -> Iterator[tuple[Json, Json | None]]:
    """Every tool message answers a call before it."""
    last_at: int | None = None
    is_opening = True
    for turn in turns_of(entries):
        entry = turn.entry
        if entry.kind == "reply":
            is_opening = False
            reply: Json = {"role": "assistant", "content": entry.text}
            if entry.reasoning is not None:
                reply["reasoning_content"] = entry.reasoning
            if turn.calls:
                reply["tool_calls"] = list(map(_tool_call, turn.calls))
            # Where the journal has no end for it, its time is when it was written. It began after the message before.
            is_timed = entry.until and not (isinstance(entry.row, Event) and entry.row.until is None)
            start, end = entry.at if is_timed else last_at, entry.until or entry.at
            yield reply, _step(entry, start, end)
        else:
            # What a harness says once the model has spoken, such as a notice or a screen, reaches it as user input.
            yield {"role": "system" if entry.kind == "system" and is_opening else "user", "content": entry.text}, None
        last_at = entry.until or entry.at or last_at
        for call in turn.results:
            result = {"role": "tool", "content": call.text or "", "tool_call_id": call.id, "name": call.name or ""}
            yield result, _step(call, call.at, call.until)
            last_at = call.until or last_at


def _tool_call(call: Entry) -> Json:
    function = {"name": call.name or "", "arguments": call.input or "{}"}
    return {"id": call.id or "", "type": "function", "function": function}


def _step(entry: Entry, start: int | None, end: int | None) -> Json:
    return {
        "kind": "tool" if entry.kind == "tool" else "llm",
        "name": entry.name or ("" if entry.kind == "tool" else "model"),
        "status": "error" if entry.status == "error" else "ok",
        "durationMs": end - start if start and end and end >= start else None,
    }
