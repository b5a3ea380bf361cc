"""One agent's lines as chat turns."""

from collections.abc import Iterator
from itertools import islice

from supervise.base.times import instant
from supervise.readers.kit.chat import chat_call, every_row
from supervise.readers.sources.copilot_cli.lines import Line, Repeats, ToolRequest, argument
from supervise.readers.sources.copilot_cli.ownership import Copies
from supervise.readers.stores.base import Store
from supervise.record.chat import ChatMessage, ChatToolCall


def turns(store: Store, path: str, agent: str) -> Iterator[ChatMessage]:
    """`agent` is empty for the root."""
    for line in _own_lines(store, path):
        data, is_own = line.data, (line.agent_id or "") == agent
        # In early versions a worker has the id of the call that spawned it, and its task is only in that call.
        is_task = bool(agent) and line.type == "tool.execution_start" and data.tool_call_id == agent
        if not (is_own or is_task) or data.is_user_requested:
            continue
        at = instant(line.timestamp)
        if is_task:
            yield ChatMessage("user", argument(data.arguments, "prompt"), ended_at=at)
        elif line.type in ("user.message", "system.message"):
            yield ChatMessage("user" if line.type == "user.message" else "system", data.content, ended_at=at)
        elif line.type == "assistant.message":
            calls = list(map(_call, data.tool_requests or ()))
            yield ChatMessage(
                "assistant", data.content or None, data.reasoning_text, calls, model=data.model, ended_at=at
            )
        elif line.type == "tool.execution_complete":
            yield ChatMessage("tool", data.text, call_id=data.tool_call_id, ended_at=at, failed=data.has_failed)


def _own_lines(store: Store, path: str) -> Iterator[Line]:
    def lines() -> Iterator[Line]:
        return filter(Repeats().is_new, every_row(store, path, Line))

    copies = Copies()
    copied = max((index for index, line in enumerate(lines()) if copies.ends_before(line)), default=0)
    return islice(lines(), copied, None)


def _call(request: ToolRequest) -> ChatToolCall:
    given = {"input": request.arguments} if isinstance(request.arguments, str) else request.arguments
    return chat_call(request.tool_call_id, request.name, given)
