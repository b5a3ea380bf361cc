"""Scans a stream. Each agent's lines go to a transcript's listener, and the rest is noted here."""

from msgspec import Struct, field

from supervise.base.text import error_excerpt, excerpt
from supervise.base.times import instant
from supervise.readers.kit.agents import Agent, End, Ending, Turn, latest
from supervise.readers.kit.resuming import scan
from supervise.readers.kit.scribe import Scribe
from supervise.readers.kit.streaming import FileFaults, Scanner
from supervise.readers.sources.claude_code.calls import call_of
from supervise.readers.sources.claude_code.lines import ClaudeMessage, text_of
from supervise.readers.sources.claude_code.listener import ENDINGS, Listener
from supervise.readers.sources.claude_code.logs import AgentLog
from supervise.readers.sources.claude_stream.framing import MessageDecoder
from supervise.readers.sources.claude_stream.lines import OTHER_TYPES, Owners, StreamLine
from supervise.readers.sources.claude_stream.results import Results
from supervise.readers.stores.base import Store
from supervise.record.journal import Tokens
from supervise.record.steps import Received


class Printed(Struct):
    """What a stream says. Agents go by the names that `owners` gives them."""

    faults: FileFaults
    # Its id, folder, model, times and turns.
    root: Agent = field(default_factory=Agent)
    version: str | None = None
    has_init: bool = False
    line_ids: set[str] = set()
    logs: dict[str, AgentLog] = {}
    owners: Owners = field(default_factory=Owners)
    # The workers that a `task_started` told of, with their turns.
    tasks: dict[str, Agent] = {}
    # The calls that began those turns.
    starts: set[str | None] = set()
    # The ends of other tasks: shell commands, and workers whose start is lost.
    other_ends: dict[str, End] = {}
    results: Results = field(default_factory=Results)
    # Whether a model was called after the last result.
    goes_on: bool = False
    # Whether a turn began with no result before it and no task's end to prompt it.
    was_restarted: bool = False


class StreamScanner(Scanner[StreamLine, Printed]):
    def __init__(self, name: str, scribe: Scribe) -> None:
        super().__init__(name, StreamLine)
        self._scribe = scribe
        self._decoder = MessageDecoder(self.faults.damage)
        self._printed = Printed(self.faults)
        self._listeners: dict[str, Listener] = {}
        # What began a worker's turn. Only a foreground worker has it among its own lines too.
        self._prompts: dict[str, Received] = {}
        # The input of each reply since the last result, and whether a worker was live at that result.
        self._inputs: dict[str | None, int] = {}
        self._had_live_workers = False
        self._live_workers: set[str] = set()
        # The calls whose tasks ended with no tool result to tell of it. Such an end may begin a turn.
        self._task_ends: set[str | None] = set()
        self._root_waits = False

    def _take(self, rows: list[StreamLine]) -> None:
        printed, root = self._printed, self._printed.root
        for line in rows:
            # Without the session's id it is JSON on standard error.
            if line.type in OTHER_TYPES or not line.session_id or line.uuid in printed.line_ids:
                continue
            printed.line_ids.update([line.uuid] if line.uuid else [])
            line.timestamp = line.timestamp or line.written_at
            root.id, at = root.id or line.session_id, instant(line.timestamp)
            root.started_at, root.last_at = root.started_at or at, latest(root.last_at, at)
            if line.type in ("assistant", "user"):
                self._message(line, at)
            elif line.type == "system":
                self._system(line, at)
            elif line.type == "result":
                self._result(line, at)
            else:
                self.faults.unknown_types[line.type or "(none)"] += 1
                if line.has_usage:
                    # Only a later result can cover it.
                    self._inputs.setdefault(None, 0)
        printed.goes_on = bool(self._inputs)

    def _listener(self, owner: str) -> Listener:
        return self._listeners.get(owner) or self._listeners.setdefault(owner, Listener(self._scribe))

    def _message(self, line: StreamLine, at: int | None) -> None:
        owner = self._printed.owners.of(line)
        prompt = self._prompts.pop(owner, None)
        if prompt and not (line.type == "user" and line.message and text_of(line.message.content)):
            self._listener(owner).told(prompt)
        if line.type == "user":
            self._listener(owner).user(line)
            self._task_ends.difference_update(block.tool_use_id for block in (line.message or ClaudeMessage()).blocks)
            return
        self._listener(owner).assistant(line)
        if line.message and (tokens := call_of(line.message, None).tokens):
            self._inputs[line.message.id] = tokens.input or 0
            if not owner:
                self._root_waits = any(block.type == "tool_use" for block in line.message.blocks)
                self._begin_turn(at)

    def _begin_turn(self, at: int | None) -> None:
        turns = self._printed.root.turns
        if not turns or turns[-1].end:
            turns.append(Turn(at))

    def _system(self, line: StreamLine, at: int | None) -> None:
        printed, root = self._printed, self._printed.root
        if line.subtype == "init":
            root.cwd, root.model = root.cwd or line.cwd, root.model or line.model
            printed.version, printed.has_init = printed.version or line.version, printed.has_init or not root.turns
            if self._inputs and not root.end:
                printed.was_restarted |= self._root_waits or not self._task_ends
            self._begin_turn(at)
        elif line.subtype == "compact_boundary":
            self._listener(printed.owners.called(line.parent_tool_use_id or "")).other(line)
        elif line.subtype == "task_started" and (key := printed.owners.of(line)) and line.task_type == "local_agent":
            task = printed.tasks.setdefault(
                key, Agent(key, line.parent_task_id, line.description, excerpt(line.prompt))
            )
            task.agent_type = task.agent_type or line.subagent_type
            if line.tool_use_id not in printed.starts or task.end or not task.turns:
                task.turns.append(Turn(at))
                if line.prompt:
                    self._prompts[key] = self._scribe.received(line.timestamp, line.prompt)
                self._live_workers.add(key)
            printed.starts.add(line.tool_use_id)
        elif line.subtype == "task_notification" and line.status in ENDINGS:
            key, end = printed.owners.of(line), _end(at, ENDINGS[line.status], line.summary)
            self._task_ends.add(line.tool_use_id)
            if key in printed.tasks:
                printed.tasks[key].turns[-1].end = end
                self._live_workers.discard(key)
            else:
                printed.other_ends[key] = end

    def _result(self, line: StreamLine, at: int | None) -> None:
        printed, turns = self._printed, self._printed.root.turns
        # A live worker's reply may be counted in one result and printed after it.
        printed.results.add(line, 0 if self._had_live_workers else sum(self._inputs.values()))
        self._inputs, self._had_live_workers = {}, bool(self._live_workers)
        self._task_ends, self._root_waits = set(), False
        is_error = line.is_error or line.has_error_subtype
        how: Ending = (
            "cancelled" if (line.terminal_reason or "").startswith("aborted") else "down" if is_error else "done"
        )
        turns += [] if turns else [Turn(at)]
        turns[-1].end = _end(at, how, line.result or "\n".join(line.errors or ()) or line.subtype)

    def _found(self) -> Printed:
        self._printed.logs = {owner: listener.finish() for owner, listener in self._listeners.items()}
        for call in (call for log in self._printed.logs.values() for call in log.agent.calls):
            if call.tokens and call.tokens.input is None:
                # Its input is left to the totals, so its cached part must be too.
                call.tokens, call.incomplete = Tokens(None, call.tokens.output), "a reply's input is not a count"
        return self._printed


def _end(at: int | None, how: Ending, text: str | None) -> End:
    return End(at, how, error_excerpt(text) if how == "down" else excerpt(text))


def scan_stream(store: Store, path: str) -> Printed:
    return scan(store, [path], lambda: StreamScanner(store.ref(path).rpartition("/")[2], Scribe()), purpose="stream")
