"""Gathers what each `codex exec` process printed. A file may hold several, one after another."""

from hashlib import blake2b

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from supervise.base.text import error_excerpt, excerpt
from supervise.readers.kit.agents import Agent, End, ModelCall, Turn
from supervise.readers.kit.resuming import scan
from supervise.readers.kit.scribe import Scribe
from supervise.readers.kit.streaming import FileFaults, Scanner
from supervise.readers.kit.transcripts import unmetered_reply
from supervise.readers.sources.codex_stream.lines import Item, Line, WorkerState
from supervise.readers.stores.base import Store
from supervise.record.journal import Tokens
from supervise.record.steps import ToolUse

_encode = msgspec.json.Encoder().encode


class Process(Struct):
    # "" if the line with it is lost.
    thread: str
    turn: Turn
    agent: Agent = field(default_factory=Agent)
    # The completed calls that spawn or address workers.
    delegations: list[Item] = []
    # The thread's running total, after each turn that completed.
    totals: list[Tokens] = []
    # Whether a call that spawns a worker was printed without its result.
    lacks_a_spawn: bool = False
    digest: bytes = b""


class Stream(Struct):
    processes: list[Process]
    faults: FileFaults


def scan_stream(store: Store, path: str) -> Stream:
    name = store.ref(path).rpartition("/")[2]
    return scan(store, [path], lambda: StreamScanner(name, Scribe()), purpose="codex-stream")


class StreamScanner(Scanner[Line, Stream]):
    def __init__(self, name: str, scribe: Scribe) -> None:
        super().__init__(name, Line, has_stderr=True)
        self._scribe = scribe
        self._processes: list[Process] = []
        # By item id, the calls that have no result yet. Ids start again in each process.
        self._open: dict[str | None, ToolUse] = {}
        self._answer: str | None = None
        self._last_line = b""

    def _take(self, rows: list[Line]) -> None:
        for line in rows:
            if not (line.type or "").startswith(("thread.", "turn.", "item.")):
                continue
            if (printed := _encode(line)) != self._last_line:
                self._last_line = printed
                self._take_line(line)
                process = self._processes[-1]
                process.digest = blake2b(process.digest + printed, digest_size=16).digest()

    def _take_line(self, line: Line) -> None:
        if line.type == "thread.started" or not self._processes:
            self._close_process()
            self._processes.append(Process(line.thread_id or "", Turn(None)))
        process = self._processes[-1]
        if line.type == "turn.started":
            process.turn, self._answer = Turn(None), None
        elif line.type == "turn.completed":
            process.turn.end = End(None, "done", self._answer)
            process.totals.append(line.usage.tokens() if line.usage else Tokens())
        elif line.type == "turn.failed":
            error = line.error.message if line.error else None
            process.turn.end = End(None, "down", error_excerpt(error))
            process.agent.steps += unmetered_reply(self._scribe, ModelCall(None, error=error)) if error else []
        elif line.item and line.type in ("item.started", "item.completed"):
            self._take_item(process, line.item, is_complete=line.type == "item.completed")

    def _take_item(self, process: Process, item: Item, *, is_complete: bool) -> None:
        # A stream has only totals, and does not say which items came in one reply.
        if item.type == "agent_message":
            self._answer = excerpt(item.text)
            process.agent.steps += unmetered_reply(self._scribe, ModelCall(None), item.text) if is_complete else []
        elif item.type == "reasoning" and is_complete:
            process.agent.steps += unmetered_reply(self._scribe, ModelCall(None), None, item.text)
        if (name := item.tool_name) is None:
            return
        if (tool := self._open.pop(item.id, None)) is None:
            key = f"{len(self._processes)}-{item.id}"
            process.agent.steps.append(tool := self._scribe.tool(name, None, item.arguments, key, item.paths))
        if not is_complete:
            self._open[item.id] = tool
            return
        self._scribe.result(process.agent, tool, None, item.output, failed=item.has_failed)
        if name in ("wait", "wait_agent"):
            states = item.agents_states
            tool.sender = next((worker for worker, state in states.items() if state.message), None)
            tool.wait = "pending" if states and all(state.is_live for state in states.values()) else "over"
        if not item.has_failed:
            tool.edited = tuple(item.paths)
            if item.type == "collab_tool_call":
                process.delegations.append(_shortened(item, tool.id))

    def _close_process(self) -> None:
        if any(tool.name == "spawn_agent" for tool in self._open.values()):
            self._processes[-1].lacks_a_spawn = True
        self._open = {}

    def _found(self) -> Stream:
        self._close_process()
        # A process that was saved twice is known by its usage or its workers' ids, which no other would repeat.
        once: dict[bytes | int, Process] = {}
        for place, process in enumerate(self._processes):
            once.setdefault(process.digest if process.totals or process.delegations else place, process)
        return Stream(list(once.values()), self.faults)


def _shortened(item: Item, call_id: str | None) -> Item:
    states = {
        key: WorkerState(state.status, state.message and (excerpt(state.message) or ""))
        for key, state in item.agents_states.items()
    }
    return replace(item, id=call_id, prompt=excerpt(item.prompt), agents_states=states)
