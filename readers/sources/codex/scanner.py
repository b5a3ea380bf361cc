"""What one rollout file says, gathered in a stream."""

from itertools import pairwise
from typing import Self

from msgspec import Struct, field

from supervise.base.lines import decode_or
from supervise.base.text import error_excerpt, excerpt
from supervise.base.times import instant
from supervise.readers.kit.agents import UNFINISHED_REPLY, UNKNOWN_USAGE, Agent, End, ModelCall, Turn
from supervise.readers.kit.scribe import Scribe, note_error
from supervise.readers.kit.streaming import FileFaults, Scanner
from supervise.readers.kit.titles import asked_in
from supervise.readers.kit.transcripts import unmetered_reply
from supervise.readers.sources.codex.delegation import WORKER_TOOLS, Delegations
from supervise.readers.sources.codex.header import ThreadHeader
from supervise.readers.sources.codex.lines import (
    KNOWN_TYPES,
    TOOL_CALLS,
    TOOL_OUTPUTS,
    CodexLine,
    ContentPart,
    Payload,
    content_of,
    has_failed,
    text_of,
)
from supervise.readers.sources.codex.ownership import History, OwnLines, may_hold_a_copy
from supervise.readers.sources.codex.sequence import Sequence
from supervise.readers.sources.codex.tools import WAIT_TOOLS, calls_first, error_in, is_still_running, tool_of
from supervise.readers.sources.codex.usage import ZERO_USAGE, Meter
from supervise.readers.stores.base import Store
from supervise.record.journal import Tokens
from supervise.record.run_files import error_text
from supervise.record.steps import Stamp, ToolUse

_CONTEXT = ("<environment_context>", "<turn_aborted>", "<user_instructions>", "<skill>", "# AGENTS.md")


class Prompt(Struct):
    at: int
    text: str
    opens_turn: bool


class Rollout(Struct):
    """An agent as its own file describes it, and what the file says of other agents."""

    meta: ThreadHeader
    agent: Agent
    faults: list[FileFaults]
    history: History = field(default_factory=History)
    workers: Delegations = field(default_factory=Delegations)
    prompts: list[Prompt] = []
    title: str | None = None
    records_cut_offs: bool = False

    @property
    def agents(self) -> list[Agent]:
        return [self.agent]

    @property
    def path(self) -> str:
        return self.meta.spawn_detail("agent_path") or "/root"


class CodexScanner(Scanner[CodexLine, Rollout]):
    """`parent` is the history of the thread that this one was forked from, if that is at hand."""

    def __init__(self, name: str, meta: ThreadHeader, parent: History | None, scribe: Scribe) -> None:
        super().__init__(name, CodexLine)
        self._scribe = scribe
        self._agent = Agent(meta.id or "", meta.parent, cwd=meta.cwd, agent_type=meta.spawn_detail("agent_role"))
        self._rollout = Rollout(meta, self._agent, [self.faults])
        self._own = OwnLines(meta, parent)
        self._meter = Meter.starting(
            self._agent, meta.model_provider, from_zero=not (meta.forked_from_id or meta.history_base or meta.is_lost)
        )
        self._sequence = Sequence(meta.id)
        self._may_be_all_copy = may_hold_a_copy(meta) and not parent
        self._cut_offs = 0
        self._last_stamp: str | float | None = None
        # When the model was last given something to answer.
        self._asked_at: Stamp = None
        self._tools: dict[str, ToolUse] = {}
        self._edits: dict[str, list[str]] = {}
        self._error: str | None = None
        self._replying = self._compacted = False
        # The counters stood still for the reply under way, so the next reply's count does not pay for it.
        self._was_counted_as_zero = False
        self._has_spare_call = self._awaits_compaction_usage = self._called_a_tool = self._follows_output = False

    def read_all_but_last(self, store: Store, paths: list[str]) -> Self:
        for path, following in pairwise(paths):
            self._scan(store, path)
            self._next_file(store.ref(following).rpartition("/")[2], CodexLine)
            self._rollout.faults.append(self.faults)
        return self

    def _take(self, rows: list[CodexLine]) -> None:
        history, meter = self._rollout.history, self._meter
        for line in rows:
            payload = line.payload
            if not self._sequence.is_new(line, history.turns):
                if payload.info and self._sequence.is_in_a_copy:
                    meter.inherit(payload.info)
                continue
            history.note(line)
            if line.type == "turn_context":
                meter.model = payload.model or meter.model
            elif line.type == "session_meta" and payload.id == self._agent.id and not self._agent.steps:
                self._instruct(line, decode_or(payload.base_instructions, ContentPart, ContentPart()).text)
            elif settings := payload.thread_settings:
                meter.tier = settings.service_tier
                meter.provider = settings.model_provider_id or meter.provider
            if self._own.includes(line):
                self._may_be_all_copy = False
                self._hear(line)
            elif payload.info:
                meter.inherit(payload.info)

    def _found(self) -> Rollout:
        agent = self._agent
        agent.last_at = instant(self._last_stamp)
        self._meter.end_draft()
        agent.steps = list(calls_first(agent.steps))
        # A cut-off reply has no usage record, and shows only as its turn's error.
        agent.steps += [ModelCall(None, Tokens(0, 0), cut_off=True)] * self._cut_offs
        if self._replying and agent.turns and not agent.end:
            agent.losses.append(UNFINISHED_REPLY)
        if self._may_be_all_copy:
            agent.losses.append("this fork's parent is missing, so its own usage cannot be told from the copy")
        self._close_compaction()
        agent.lost_lines = list(dict.fromkeys([*agent.lost_lines, *self._signs_of_loss()]))
        return self._rollout

    def _signs_of_loss(self) -> list[str]:
        meta = self._rollout.meta
        signs = {
            "a rollout's first line is lost": meta.is_lost,
            "a thread's first file is missing": meta.is_later_file,
            "a rollout's line numbers have a gap": self._sequence.has_gap,
            "a rollout's running totals show a call that it has no line for": self._meter.misses_a_call,
            "a fork's copy of its parent's history differs from it": self._own.is_in_doubt,
        }
        return [sign for sign, is_seen in signs.items() if is_seen]

    def _paid(self, *, is_record: bool) -> None:
        """A compaction's usage may come just before its line, or after it."""
        if is_record or not self._meter.has_records:
            self._has_spare_call = not (self._called_a_tool or self._awaits_compaction_usage)
            self._awaits_compaction_usage = self._called_a_tool = False
            self._meter.reply = None
        self._replying = self._was_counted_as_zero = False

    def _close_compaction(self) -> None:
        if self._awaits_compaction_usage:
            self._agent.losses.append("a compaction has no recorded usage")
        self._has_spare_call = self._awaits_compaction_usage = False

    def _hear(self, line: CodexLine) -> None:
        payload = line.payload
        if line.ordinal is not None:
            self._rollout.records_cut_offs = True
        if line.type == "response_item":
            self._item(line, payload)
        elif line.type == "event_msg":
            self._event(line, payload)
        elif line.type == "token_usage_record":
            self._meter.record(line)
            self._paid(is_record=True)
        else:
            if line.type == "compacted":
                self._compacted, self._asked_at = True, line.timestamp
                self._awaits_compaction_usage, self._has_spare_call = not self._has_spare_call, False
                self._agent.steps.append(self._scribe.compaction(line.timestamp, text_of(payload.message) or None))
            elif line.type == "session_meta" and self._agent.turns:
                # In a thread's next file, the counters may go on from any earlier point.
                self._meter.total = None
            elif line.type not in KNOWN_TYPES:
                self.faults.unknown_types[line.type or "(none)"] += 1
                if payload.usage or payload.info:
                    self._agent.losses.append(UNKNOWN_USAGE)
            return
        if payload.type != "thread_settings_applied":
            self._last_stamp = line.timestamp or self._last_stamp
            if not self._agent.started_at:
                self._agent.started_at = instant(self._last_stamp)

    def _event(self, line: CodexLine, payload: Payload) -> None:
        match payload.type:
            case "token_count" if payload.info:
                if self._meter.count(line, payload.info, is_replying=self._replying):
                    self._paid(is_record=False)
                elif self._replying and (last := payload.info.last_token_usage):
                    self._was_counted_as_zero = last.is_zero
            case "task_started":
                if self._agent.turns and not self._agent.end:
                    # The program was killed in the turn before.
                    self._end_turn(End(instant(self._last_stamp), "cancelled"))
                self._agent.turns.append(Turn(instant(line.timestamp), has_prompt=False))
                self._meter.start_turn()
                self._asked_at = line.timestamp
            case "task_complete":
                self._end_turn(self._completion(line, payload))
            case "turn_aborted":
                self._end_turn(End(instant(line.timestamp), "cancelled"))
            case "error":
                self._error = text_of(payload.message)
            case "item_completed" if payload.item and payload.item.type == "SubAgentActivity":
                self._rollout.workers.activity(payload.item, instant(line.timestamp))

    def _completion(self, line: CodexLine, payload: Payload) -> End:
        at, error = instant(line.timestamp), error_text(payload.error)
        if error:
            self._cut_offs += "max_output_tokens" in error
            return self._failure(at, error)
        # Versions without ordinals record a failure only as a turn that ends without a message.
        if line.ordinal is None and payload.last_agent_message is None and not self._compacted:
            return self._failure(at, self._error)
        return End(at, "done", excerpt(payload.last_agent_message))

    def _failure(self, at: int | None, error: str | None) -> End:
        if error:
            self._agent.steps += unmetered_reply(self._scribe, ModelCall(at, model=self._meter.model, error=error))
        return End(at, "down", error_excerpt(error))

    def _end_turn(self, end: End) -> None:
        self._close_compaction()
        if end.how == "cancelled" or self._replying:
            self._agent.losses.append(UNFINISHED_REPLY)
        if not self._agent.turns:
            self._agent.turns.append(Turn(self._agent.started_at, has_prompt=False))
        self._agent.turns[-1].end = self._agent.end or end
        self._replying, self._compacted, self._error = False, False, None

    def _item(self, line: CodexLine, payload: Payload) -> None:
        if payload.type in TOOL_CALLS or payload.type == "web_search_call":
            self._reply(line)
            self._called_a_tool = True
            self._tool_call(line, payload)
        elif payload.type in TOOL_OUTPUTS:
            self._asked_at, self._follows_output = line.timestamp, True
            self._tool_output(line, payload)
        elif payload.type == "reasoning":
            self._reply(line, reasoning=text_of(payload.content, "\n\n") or text_of(payload.summary, "\n\n"))
        elif payload.role == "assistant":
            self._reply(line, text_of(payload.content))
        elif payload.type == "agent_message" or payload.role == "user":
            self._asked_at = line.timestamp
            self._message(line, payload)
        elif payload.role in ("developer", "system"):
            self._instruct(line, text_of(payload.content, "\n\n"))

    def _instruct(self, line: CodexLine, text: str | None) -> None:
        if text:
            self._agent.steps.append(self._scribe.received(line.timestamp, text, "system"))

    def _reply(self, line: CodexLine, text: str | None = None, reasoning: str | None = None) -> None:
        # Tool calls and outputs may alternate within a reply, but words after an output begin another.
        if not self._replying or self._was_counted_as_zero or (self._follows_output and (text or reasoning)):
            self._meter.end_draft()
        self._follows_output = False
        self._scribe.reply(self._meter.draft(line.timestamp), text, reasoning)
        if self._replying and self._was_counted_as_zero:
            self._agent.losses.append(ZERO_USAGE)
        self._was_counted_as_zero = False
        began = self._meter.reply[0] if self._replying and self._meter.reply else self._asked_at
        self._meter.reply = began or line.timestamp, line.timestamp
        if not self._replying:
            self._close_compaction()
            self._replying = True

    def _tool_call(self, line: CodexLine, payload: Payload) -> None:
        key, text = payload.call_id or "", payload.arguments if isinstance(payload.arguments, str) else ""
        self._tools[key], paths = tool_of(self._scribe, payload, line.timestamp)
        self._agent.steps.append(self._tools[key])
        if payload.name in WORKER_TOOLS:
            self._rollout.workers.call(key, payload.name, text, instant(line.timestamp))
        elif paths:
            self._edits[key] = paths

    def _tool_output(self, line: CodexLine, payload: Payload) -> None:
        key, (output, is_sized) = payload.call_id or "", content_of(payload.output)
        if key not in self._tools and not self._rollout.meta.forked_from_id:
            self._agent.lost_lines.append("a rollout has a tool's output and not its call")
        call = self._tools.get(key)
        # A spawn is answered in JSON, and refused in plain words.
        is_refused = bool(call and call.name == "spawn_agent" and output and not output.lstrip().startswith("{"))
        tool = self._scribe.result(
            self._agent,
            call,
            line.timestamp,
            output,
            failed=is_refused or has_failed(output),
            # The definitions that a search loads are not in its output.
            is_sized=is_sized and payload.type != "tool_search_output",
        )
        if tool.error:
            note_error(tool, error_in(output))
        if tool.wait and is_still_running(output):
            tool.wait = "pending"
        tool.edited = tuple(self._edits.pop(key, [])) if tool.status == "ok" else ()
        if tool.name == "spawn_agent":
            self._rollout.workers.spawned(key, output)
        elif tool.name in WAIT_TOOLS:
            tool.sender = self._rollout.workers.waited(output, instant(line.timestamp))

    def _message(self, line: CodexLine, payload: Payload) -> None:
        (text, is_sized), author, at = content_of(payload.content), payload.author, instant(line.timestamp)
        if text.startswith(_CONTEXT):
            self._instruct(line, text)
            return
        if self._replying:
            self._agent.losses.append(UNFINISHED_REPLY)
            self._replying = False
        header, _, body = text.partition("Payload:\n") if author else ("", "", text)
        workers, sender = self._rollout.workers, None
        if text.startswith("<subagent_notification>"):
            sender = workers.notification(text, at)
        elif author and "FINAL_ANSWER" in header:
            sender = workers.thread_of(author)
            workers.answer(author, body, at)
        elif author and author.startswith(f"{self._rollout.path}/"):
            sender = workers.thread_of(author)
        else:
            opens_turn = not self._agent.turns or not self._agent.turns[-1].has_prompt
            self._rollout.prompts.append(Prompt(at or 0, excerpt(body) or "", opens_turn))
            self._rollout.title = self._rollout.title or asked_in(body)
            if self._agent.turns:
                self._agent.turns[-1].has_prompt = True
        self._agent.steps.append(self._scribe.received(line.timestamp, text, sender=sender, is_sized=is_sized))
