"""The root's messages. A stream has no prompt, and does not say which items came in one reply."""

from collections.abc import Iterator

import msgspec

from supervise.readers.kit.chat import every_row
from supervise.readers.sources.codex_stream.lines import Item, Line
from supervise.readers.stores.base import Store
from supervise.record.chat import ChatMessage, ChatToolCall


def turns(store: Store, path: str) -> Iterator[ChatMessage]:
    process, started = 0, set()
    for line in every_row(store, path, Line, has_stderr=True):
        process += line.type == "thread.started"
        if (item := line.item) is None or line.type not in ("item.started", "item.completed"):
            continue
        is_complete = line.type == "item.completed"
        if item.type == "agent_message" and is_complete:
            yield ChatMessage("assistant", item.text)
        elif name := item.tool_name:
            # Item ids start again in each process.
            key = f"{process}-{item.id}"
            if key not in started:
                started.add(key)
                yield ChatMessage("assistant", None, calls=[ChatToolCall(key, name, _as_json(item.arguments))])
            if is_complete:
                started.discard(key)
                yield ChatMessage("tool", _result(item), call_id=key, failed=item.has_failed)


def _result(item: Item) -> str:
    if item.type == "collab_tool_call":
        return _as_json(item.agents_states or item.receiver_thread_ids)
    return item.aggregated_output or ""


def _as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()
