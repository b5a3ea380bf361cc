"""What an events file says, gathered in a stream."""

import re

from msgspec import Struct

from supervise.base.text import error_excerpt, excerpt
from supervise.base.times import instant
from supervise.readers.kit.agents import (
    UNFINISHED_REPLY,
    UNKNOWN_USAGE,
    Agent,
    End,
    Ending,
    Instruction,
    ModelCall,
    Session,
    Turn,
)
from supervise.readers.kit.scribe import Scribe
from supervise.readers.kit.streaming import Scanner
from supervise.readers.kit.titles import asked_in
from supervise.readers.kit.transcripts import unmetered_reply
from supervise.readers.sources.copilot_cli.lines import KNOWN_TYPES, Data, Line, Repeats, Usage, argument
from supervise.readers.sources.copilot_cli.ownership import Copies
from supervise.readers.sources.copilot_cli.totals import NO_USAGE, Totals
from supervise.record.journal import Tokens
from supervise.record.steps import Stamp, ToolUse

_REWOUND = "a rewind took model calls out of the session's file"
# How the output of a command ends once the command has.
_EXITED = re.compile(r"exit code -?\d+>\s*$")
_OF_THE_PROGRAM = {
    *("session.start", "session.resume", "session.shutdown", "session.model_change"),
    *("session.usage_checkpoint", "session.info", "session.snapshot_rewind"),
}


class _OpenTool(Struct):
    step: ToolUse
    edits: str | None = None
    steers: tuple[Agent, Instruction] | None = None
    # The id of the worker whose answer it asks for.
    reads: str | None = None


class _Progress(Struct):
    """How far one agent has come."""

    agent: Agent
    last_stamp: Stamp = None
    asked_at: Stamp = None
    model: str | None = None
    tools: dict[str, _OpenTool] = {}
    # The tool calls of its last reply, which may not have begun.
    requested: list[str] = []
    # A usage record comes just before its reply.
    paid: ModelCall | None = None
    # The last reply, if it asked for no tool.
    answer: str | None = None
    # Hashes of its system prompts, which are written again at each resume.
    system_prompts: set[int] = set()
    # Its first message is the task as its parent's call gave it. Early versions write no other.
    has_task_of_call: bool = False

    @property
    def is_live(self) -> bool:
        return bool(self.agent.turns) and not self.agent.end

    def begin(self, at: Stamp, *, has_prompt: bool = True) -> None:
        self.agent.turns.append(Turn(instant(at), has_prompt=has_prompt))
        self.answer = None

    def end(self, at: Stamp, how: Ending, text: str | None = None) -> None:
        if not self.agent.turns:
            self.begin(self.agent.started_at, has_prompt=False)
        self.agent.turns[-1].end = End(instant(at), how, text)
        # A root that is stopped while it waits for a tool has no reply under way.
        if how == "cancelled" and (self.agent.parent or not self.tools):
            self.agent.losses.append(UNFINISHED_REPLY)


class CopilotScanner(Scanner[Line, Session]):
    def __init__(self, name: str, session_id: str, scribe: Scribe) -> None:
        super().__init__(name, Line)
        self._scribe = scribe
        self._session = Session("copilot-cli", [])
        self._repeats, self._copies = Repeats(), Copies()
        self._has_start = False
        # Tool calls whose result is no step: the user's own commands, and those that a kill left open.
        self._not_awaited: set[str] = set()
        self._begin(_Progress(Agent(session_id)), Totals())

    def _begin(self, root: _Progress, totals: Totals) -> None:
        self._root, self._totals = root, totals
        # By `agentId`, which the root's lines lack.
        self._agents = {"": self._root}
        # Those with a line since the program last started. No other can be live.
        self._heard: dict[str, _Progress] = {}
        # The workers that `task` calls have asked for, by the call's id.
        self._asked_for: dict[str, Agent] = {}
        self._records = 0

    def _drop_copy(self, at: Stamp) -> None:
        self._give_up_tools()
        root, self._session.title = self._root.agent, None
        own = _Progress(Agent(root.id, cwd=root.cwd, started_at=instant(at)), model=self._root.model)
        self._begin(own, self._totals.forked())

    def _give_up_tools(self) -> None:
        for own in self._heard.values():
            self._not_awaited.update(own.tools, own.requested)
            own.tools, own.requested = {}, []

    def _take(self, rows: list[Line]) -> None:
        for line in filter(self._repeats.is_new, rows):
            if self._copies.ends_before(line):
                self._drop_copy(line.timestamp)
            if hear := _HEARD.get(line.type):
                if self._is_an_agents(line):
                    own = self._heard.get(line.agent_id or "") or self._first_heard(line)
                    hear(self, own, line.data, line.timestamp)
                    own.last_stamp = line.timestamp or own.last_stamp
                    own.agent.started_at = own.agent.started_at or instant(line.timestamp)
            elif line.type in ("system.message", "system.notification"):
                self._system_text(line)
            elif line.type in _OF_THE_PROGRAM:
                self._of_the_program(line, line.data)
            elif line.type == "tool.user_requested":
                self._not_awaited.add(line.data.tool_call_id)
            elif not line.type.startswith(KNOWN_TYPES):
                self.faults.unknown_types[line.type or "(none)"] += 1
                if line.data.usage or line.data.output_tokens:
                    self._agents.get(line.agent_id or "", self._root).agent.losses.append(UNKNOWN_USAGE)

    def _is_an_agents(self, line: Line) -> bool:
        if line.type == "tool.execution_complete":
            return not (line.data.is_user_requested or line.data.tool_call_id in self._not_awaited)
        return not line.data.is_user_requested

    def _found(self) -> Session:
        session, root = self._session, self._root.agent
        for own in self._agents.values():
            own.agent.last_at = instant(own.last_stamp) or own.agent.started_at
            calls = own.agent.calls
            own.agent.model = own.agent.model or next((call.model for call in calls if call.model), own.model)
        session.agents = [own.agent for own in self._agents.values()]
        if self._root.is_live:
            root.losses.append(UNFINISHED_REPLY)
        if not self._has_start:
            root.lost_lines.append("the session's first line is lost")
        if not self._records:
            session.rests = self._totals.share_out(
                {key: own.agent for key, own in self._agents.items()}, self.faults.loss
            )
        elif self._totals.requests > self._records:
            for agent in session.agents:
                agent.losses.append("the total at an exit counts calls that have no usage record")
        has_unrecorded = any(call.incomplete == NO_USAGE for agent in session.agents for call in agent.calls)
        session.records_cut_offs = bool(self._records) and not has_unrecorded
        if self._totals.charges_every_call:
            session.total_usd = self._totals.usd
        elif has_unrecorded or _REWOUND in root.losses:
            # Otherwise every call has its tokens, and an estimate from them says more than a floor.
            session.total_usd, session.total_is_floor = self._totals.usd, True
        # A damaged line may have been any agent's.
        session.faults = [(root.id if not self.faults.damage.reason else "", self.faults)]
        return session

    def _first_heard(self, line: Line) -> _Progress:
        key = line.agent_id or ""
        return self._heard.setdefault(key, self._agents.get(key) or self._new_worker(line))

    def _new_worker(self, line: Line) -> _Progress:
        data = line.data
        worker = self._asked_for.pop(data.tool_call_id, None) or Agent(parent=self._root.agent.id)
        worker.id, worker.model = line.agent_id or "", data.model
        worker.label, worker.agent_type = worker.label or data.agent_display_name, worker.agent_type or data.agent_name
        if line.type != "subagent.started":
            worker.lost_lines.append("a worker's first line is lost")
        own = self._agents[worker.id] = _Progress(worker, model=data.model, has_task_of_call=bool(worker.steps))
        own.begin(line.timestamp)
        return own

    def _system_text(self, line: Line) -> None:
        own, text = self._agents.get(line.agent_id or ""), line.data.content
        if own and text and hash(text) not in own.system_prompts:
            own.agent.steps.append(self._scribe.received(line.timestamp, text, "system"))
            if line.type == "system.message":
                own.system_prompts.add(hash(text))

    def _of_the_program(self, line: Line, data: Data) -> None:
        root, at = self._root, line.timestamp
        if own := self._agents.get(line.agent_id or ""):
            own.model = data.new_model or data.selected_model or own.model
        root.agent.cwd = root.agent.cwd or (data.context.cwd if data.context else None)
        if line.type == "session.start" and not self._has_start:
            self._has_start, self._session.version = True, data.copilot_version
            root.agent.id, root.agent.started_at = data.session_id or root.agent.id, instant(at)
        elif line.type == "session.shutdown":
            self._totals.shut_down(at, data)
        elif line.type == "session.usage_checkpoint":
            self._totals.checkpoint(data)
        elif line.type == "session.snapshot_rewind" or data.info_type == "rewind":
            self._totals.rewind()
            root.agent.losses.append(_REWOUND)
            root.agent.unrecorded[_REWOUND] = ("workers", "activity")
        elif line.type == "session.resume":
            self._totals.resume()
            for own in self._heard.values():
                # The program was killed.
                if own.is_live:
                    own.end(own.last_stamp if own is root else at, "cancelled")
            self._give_up_tools()
            self._heard.clear()

    def _prompt(self, own: _Progress, data: Data, at: Stamp) -> None:
        own.asked_at, text = at, excerpt(data.content)
        if own.has_task_of_call and text == own.agent.task and not own.agent.calls:
            del own.agent.steps[0]
        own.has_task_of_call = False
        own.agent.steps.append(self._scribe.received(at, data.with_binaries(data.content), is_sized=not data.binaries))
        waiting = [sent for sent in own.agent.instructions if not sent.delivered]
        sent = next((sent for sent in waiting if sent.text == text), None)
        if own is self._root:
            self._session.title = self._session.title or asked_in(data.content)
        elif not own.is_live:
            # A message that the worker got only once it had ended was no steer after all.
            own.agent.instructions = [other for other in own.agent.instructions if other is not sent]
        elif data.delivery == "steering" and waiting:
            (sent or waiting[0]).delivered = True
        elif sent:
            sent.delivered = True
        else:
            own.agent.task = own.agent.task or text
        if not own.is_live:
            own.begin(at, has_prompt=not data.is_autopilot_continuation)

    def _call_begins(self, own: _Progress, data: Data, at: Stamp) -> None:
        own.asked_at, own.paid, own.answer = at, None, None
        if own is self._root and not own.is_live and not (own.agent.end and own.agent.end.how == "cancelled"):
            own.begin(at, has_prompt=False)

    def _usage(self, own: _Progress, data: Data, at: Stamp) -> None:
        usage = data.usage or Usage()
        call = ModelCall(own.asked_at or at, usage.tokens, usage.model or own.model, ended_at=at)
        call.cut_off = usage.finish_reason == "length"
        own.agent.steps.append(call)
        own.paid, own.asked_at = call, None
        self._totals.add_call(call)
        self._records += 1

    def _reply(self, own: _Progress, data: Data, at: Stamp) -> None:
        if data.is_made_up:
            return
        if (call := own.paid) is None:
            tokens = Tokens(None, data.output_tokens)
            call = ModelCall(own.asked_at or at, tokens, data.model or own.model, incomplete=NO_USAGE, ended_at=at)
            own.agent.steps.append(call)
            self._totals.add_call(call)
        call.id = data.message_id
        self._scribe.reply(call, data.content, data.reasoning_text)
        own.paid, own.asked_at = None, None
        own.requested = [request.tool_call_id for request in data.tool_requests or ()]
        own.answer = None if data.tool_requests else excerpt(data.content) or ""
        if own is self._root and own.answer is not None and not own.agent.end:
            own.end(at, "done", own.answer)

    def _call_ends(self, own: _Progress, data: Data, at: Stamp) -> None:
        # No `subagent.completed` follows a follow-up.
        if own.answer is not None and own.is_live and len(own.agent.turns) > 1:
            own.end(at, "done", own.answer)

    def _tool_begins(self, own: _Progress, data: Data, at: Stamp) -> None:
        name, given = data.tool_name or "", data.arguments
        tool = own.tools[data.tool_call_id] = _OpenTool(self._scribe.tool(name, at, given, data.tool_call_id or None))
        own.agent.steps.append(tool.step)
        self._not_awaited.discard(data.tool_call_id)
        if name in ("create", "edit"):
            tool.edits = argument(given, "path")
        elif name == "task":
            label = argument(given, "name") or argument(given, "description")
            task, kind = argument(given, "prompt"), argument(given, "agent_type")
            asked = Agent("", own.agent.id, label, excerpt(task), agent_type=kind, call_id=tool.step.id)
            asked.steps = [self._scribe.received(at, task)] if task else []
            self._asked_for[data.tool_call_id] = asked
        elif name == "read_agent":
            tool.reads = argument(given, "agent_id")
        elif name == "write_agent":
            worker = self._agents.get(argument(given, "agent_id") or "", self._root)
            if worker is not self._root and worker.is_live:
                tool.steers = worker.agent, Instruction(instant(at), excerpt(argument(given, "message")), False)
                worker.agent.instructions.append(tool.steers[1])

    def _tool_ends(self, own: _Progress, data: Data, at: Stamp) -> None:
        tool, own.asked_at = own.tools.pop(data.tool_call_id, None), at
        own.model = own.model or data.model
        step = self._scribe.result(
            own.agent,
            tool.step if tool else None,
            at,
            data.with_binaries(data.text),
            failed=data.has_failed,
            is_sized=not data.binaries,
        )
        if tool is None:
            self._root.agent.lost_lines.append("the session has a tool's result and not its call")
        elif tool.edits and not data.has_failed:
            step.edited = (tool.edits,)
        elif tool.steers and data.has_failed:
            worker, refused = tool.steers
            worker.instructions = [sent for sent in worker.instructions if sent is not refused]
        elif tool.reads:
            awaited = self._agents.get(tool.reads)
            step.wait = "pending" if awaited and awaited.is_live else "over"
            step.sender = tool.reads if awaited and not awaited.is_live else None
        elif step.name in ("read_bash", "read_powershell"):
            step.wait = "over" if data.has_failed or _EXITED.search(data.text[-100:]) else "pending"

    def _task_ends(self, own: _Progress, data: Data, at: Stamp) -> None:
        """On autopilot, a tool call takes the place of an answer."""
        if data.success is not False:
            own.answer = excerpt(data.summary) if isinstance(data.summary, str) else ""
            if own is self._root:
                own.end(at, "done", own.answer)

    def _worker_starts(self, own: _Progress, data: Data, at: Stamp) -> None:
        own.asked_at = at

    def _worker_ends(self, own: _Progress, data: Data, at: Stamp) -> None:
        if own is not self._root and own.is_live:
            own.end(at, "cancelled" if data.cancelled else "done", own.answer)

    def _worker_fails(self, own: _Progress, data: Data, at: Stamp) -> None:
        if own is not self._root:
            own.end(at, "down", error_excerpt(data.text))

    def _error(self, own: _Progress, data: Data, at: Stamp) -> None:
        own.agent.steps += unmetered_reply(self._scribe, ModelCall(at, model=own.model, error=data.text))
        if own is self._root or (own.is_live and len(own.agent.turns) > 1):
            own.end(at, "down", error_excerpt(data.text))

    def _abort(self, own: _Progress, data: Data, at: Stamp) -> None:
        is_cancelled = own.agent.end and own.agent.end.how == "cancelled"
        if own.is_live or (own is self._root and not is_cancelled):
            own.end(at, "cancelled")

    def _compaction(self, own: _Progress, data: Data, at: Stamp) -> None:
        self._totals.add_compaction()
        if usage := data.compaction_tokens_used:
            own.agent.steps.append(ModelCall(at, usage.tokens, usage.model or own.model, is_internal=True))
        else:
            own.agent.losses.append("a compaction has no recorded usage")
        if data.success is not False:
            own.agent.steps.append(self._scribe.compaction(at, data.summary_content))


_HEARD = {
    "user.message": CopilotScanner._prompt,
    "assistant.turn_start": CopilotScanner._call_begins,
    "session.usage_record": CopilotScanner._usage,
    "assistant.message": CopilotScanner._reply,
    "assistant.turn_end": CopilotScanner._call_ends,
    "tool.execution_start": CopilotScanner._tool_begins,
    "tool.execution_complete": CopilotScanner._tool_ends,
    "session.task_complete": CopilotScanner._task_ends,
    "subagent.started": CopilotScanner._worker_starts,
    "subagent.completed": CopilotScanner._worker_ends,
    "subagent.failed": CopilotScanner._worker_fails,
    "session.error": CopilotScanner._error,
    "abort": CopilotScanner._abort,
    "session.compaction_complete": CopilotScanner._compaction,
}
