"""The lines of a stream, and which files have them."""

from collections.abc import Iterator
from itertools import islice

from msgspec import Struct, json

from supervise.base.lines import decode_or
from supervise.readers.kit.printed import json_in
from supervise.readers.kit.sniffing import printed_starts
from supervise.readers.stores.base import Store
from supervise.record.journal import TokenCount, Tokens

_ITEMS = ("agent_message", "reasoning", "command_execution", "file_change", "collab_tool_call", "error")
# Standard error may hold some JSON too.
_ROWS_TRIED = 50
_INDENTED_OR_ARRAY = (b"{\n", b"{\r", b"[\n", b"[\r", b"[{")


class Usage(Struct, gc=False):
    input_tokens: TokenCount | None = None
    output_tokens: TokenCount | None = None
    cached_input_tokens: TokenCount | None = None
    cache_write_input_tokens: TokenCount | None = None
    reasoning_output_tokens: TokenCount | None = None

    def tokens(self) -> Tokens:
        cache = self.cached_input_tokens, self.cache_write_input_tokens
        return Tokens(self.input_tokens, self.output_tokens, *cache, reasoning=self.reasoning_output_tokens)


class WorkerState(Struct, gc=False):
    status: str | None = None
    message: str | None = None

    @property
    def is_live(self) -> bool:
        return self.status in ("pending_init", "running")


class Change(Struct, gc=False):
    path: str | None = None
    kind: str | None = None


class Item(Struct):
    id: str | None = None
    type: str | None = None
    status: str | None = None
    text: str | None = None
    command: str | None = None
    aggregated_output: str | None = None
    exit_code: int | None = None
    changes: list[Change] = []
    tool: str | None = None
    receiver_thread_ids: list[str] = []
    prompt: str | None = None
    agents_states: dict[str, WorkerState] = {}

    @property
    def tool_name(self) -> str | None:
        """None if it is no tool call."""
        if self.type == "collab_tool_call":
            return self.tool or self.type
        return self.type if self.type in ("command_execution", "file_change") else None

    @property
    def paths(self) -> list[str]:
        return [change.path for change in self.changes if change.path]

    @property
    def arguments(self) -> dict[str, object]:
        given = {
            "command": self.command,
            "changes": self.changes,
            "prompt": self.prompt,
            # A spawn's receiver is its result.
            "to": None if self.tool == "spawn_agent" else sorted(self.receiver_thread_ids),
        }
        return {name: value for name, value in given.items() if value}

    @property
    def output(self) -> str:
        if self.has_failed and not self.aggregated_output:
            return f"exit code {self.exit_code}" if self.exit_code else self.status or ""
        if self.type == "collab_tool_call":
            return json.encode(self.agents_states or self.receiver_thread_ids).decode()
        return self.aggregated_output or ""

    @property
    def has_failed(self) -> bool:
        """A call that tells of a failed worker is printed as failed, although it did its job."""
        return self.status in ("failed", "declined") and not self.agents_states


class Failure(Struct, gc=False):
    message: str | None = None


class Line(Struct):
    type: str | None = None
    thread_id: str | None = None
    item: Item | None = None
    usage: Usage | None = None
    error: Failure | None = None


def thread_of(store: Store, path: str) -> str | None:
    """The id of a stream's thread, or "" if the line with it is lost. None if the file is no stream."""
    for line in islice(_first_lines(store, path), _ROWS_TRIED):
        if line.type == "thread.started" and line.thread_id:
            return line.thread_id
        is_item = line.type in ("item.started", "item.completed") and line.item and line.item.type in _ITEMS
        if is_item or (line.type == "turn.completed" and line.usage):
            return ""
    return None


def _first_lines(store: Store, path: str) -> Iterator[Line]:
    """Those with JSON in them. One that cannot be read is empty."""
    done = 0
    for data, is_whole in printed_starts(store, path):
        end = len(data) if is_whole else data.rfind(b"\n") + 1
        if b"{" in (added := data[done:end]):
            objects = (json_in(line) for line in added.split(b"\n") if b"{" in line)
            yield from (decode_or(found, Line, Line()) for found in objects if found)
        if data.startswith(_INDENTED_OR_ARRAY):
            return
        done = end
