"""What one agent's lines say, gathered in a stream."""

import re
from collections.abc import Iterable

from supervise.base.lines import decode_or
from supervise.base.text import error_excerpt, excerpt
from supervise.base.times import instant
from supervise.readers.kit.agents import UNKNOWN_USAGE, Agent, End, Ending, ModelCall, Turn, latest, version_of
from supervise.readers.kit.scribe import Scribe
from supervise.readers.kit.titles import asked_in
from supervise.readers.kit.tools import input_text
from supervise.readers.sources.claude_code.arrivals import Arrivals
from supervise.readers.sources.claude_code.calls import model_totals
from supervise.readers.sources.claude_code.lines import (
    OTHER_TYPES,
    SYNTHETIC,
    Block,
    ClaudeLine,
    ClaudeMessage,
    ToolInput,
    ToolResult,
    is_all_text,
    text_of,
)
from supervise.readers.sources.claude_code.logs import AgentLog, Notification, TrackedCall
from supervise.readers.sources.claude_code.replies import Replies
from supervise.readers.sources.claude_code.tags import MAIL, NOTIFICATIONS, letters, tag, task_of
from supervise.record.steps import Received, ToolUse

SPAWN_TOOLS = ("Agent", "Task")
_WORKER_TOOLS = {*SPAWN_TOOLS, "SendMessage", "TaskStop", "TaskOutput", "Workflow"}
_EDIT_TOOLS = {"Edit", "MultiEdit", "Write", "NotebookEdit"}
_ASKS_A_PERSON = {"AskUserQuestion", "ExitPlanMode"}
_WAITS = {"TaskOutput", "BashOutput", "AgentOutputTool"}
_STILL_RUNNING = re.compile(r"<status>(?:running|pending)<|retrieval_status\W+(?:timeout|not_ready)")
_TRACKED_TOOLS = {*_WAITS, *_ASKS_A_PERSON, "StructuredOutput", "WebSearch"}
_LAST_WORDS = ("end_turn", "stop_sequence", "refusal")
POLLED_ENDINGS: dict[str | None, Ending] = {"completed": "done", "failed": "down", "killed": "cancelled"}
ENDINGS: dict[str | None, Ending] = {**POLLED_ENDINGS, "stopped": "cancelled"}
# Before this version, a finished reply's stop reason often never reached the file.
_ALWAYS_STOPS_FROM = (2, 1, 100)


class Listener:
    def __init__(self, scribe: Scribe) -> None:
        self._scribe = scribe
        self._agent = Agent(turns=[Turn(None)])
        self._log = AgentLog(self._agent)
        self._replies = Replies(self._agent)
        self._arrivals = Arrivals(self._agent.steps, scribe)
        # A line may be written again with more in it.
        self._said_in_reply: set[str] = set()
        self._has_new_input = False
        self._ran_only_commands = False
        self._totals: set[float | None] = set()
        self._tools: dict[str | None, ToolUse] = {}
        self._pending: dict[str | None, TrackedCall] = {}
        self._edits: dict[str | None, str] = {}
        self._compactions: set[str | None] = set()
        self._seen_notifications: set[tuple[object, ...]] = set()
        # Times stay as written until needed: many lines' never are.
        self._last_stamp: str | float | None = None
        self._last_text: str | None = None
        self._spoke_last = False

    def hear(self, lines: Iterable[ClaudeLine]) -> list[str]:
        """Returns the types of the lines that it does not know."""
        unknown = []
        for line in lines:
            if line.type == "assistant":
                self.assistant(line)
            elif line.type == "user":
                self.user(line)
            elif not self.other(line):
                unknown.append(line.type or "(none)")
                if line.has_usage:
                    self._agent.losses.append(UNKNOWN_USAGE)
        return unknown

    def finish(self) -> AgentLog:
        agent = self._agent
        if system_prompt := self._arrivals.system_prompt:
            agent.steps.insert(0, system_prompt)
        if self._spoke_last and () < version_of(self._log.version) < _ALWAYS_STOPS_FROM:
            self._end("done", self._last_text)
        last = self._replies.last
        if self._ran_only_commands and not (last or agent.task or agent.end):
            self._end("done", None)
        agent.last_at = latest(agent.last_at, instant(self._last_stamp))
        agent.awaits_reply = agent.end is None and (not last or self._has_new_input or last.stop_reason == "tool_use")
        agent.waits += [(call.at, None) for call in self._pending.values() if call.tool.name in _ASKS_A_PERSON]
        self._log.tool_ids, self._log.compactions = set(self._tools), len(self._compactions)
        return self._log

    def _stamp(self, line: ClaudeLine) -> None:
        self._last_stamp = line.timestamp or self._last_stamp
        if self._agent.started_at is None:
            self._agent.started_at, self._agent.cwd = instant(line.timestamp), line.cwd
            self._log.version, self._log.session_id = line.version, line.session_id
        if self._log.total_usd and self._log.resumed_at is None:
            self._log.resumed_at = instant(line.timestamp)

    def _end(self, how: Ending, text: str | None) -> None:
        cut = error_excerpt if how == "down" else excerpt
        self._agent.turns[-1].end = End(instant(self._last_stamp), how, cut(text))
        self._spoke_last = False

    def _go_on(self) -> None:
        if self._agent.turns[-1].end:
            self._agent.turns.append(Turn(None))

    def assistant(self, line: ClaudeLine) -> None:
        message = line.message or ClaudeMessage()
        if line.is_api_error_message:
            self._stamp(line)
            text = text_of(message.content)
            self._agent.steps.append(self._scribe.received(line.timestamp, text, "system"))
            # Older versions end a cut-off reply with an error's text. It is no failure.
            self._end("done" if "output token maximum" in text else "down", text)
            return
        if message.model == SYNTHETIC:
            return
        self._stamp(line)
        if self._replies.add(line, message, follows_input=self._has_new_input):
            self._last_text = self._log.total_usd = None
            self._said_in_reply.clear()
            self._go_on()
        if self._scribe.keeps_text:
            # Exports go by a reply's last line. It is no step's `until`, as its first line is not the call's start.
            self._replies.call.ended_at = line.timestamp
        self._has_new_input = False
        for block in message.content if type(message.content) is list else message.blocks:
            self._spoke_last = block.type == "text"
            if block.type == "tool_use":
                self._tool_call(block, line)
            elif text := block.text or block.thinking or "":
                self._last_text = block.text or self._last_text
                if text not in self._said_in_reply:
                    self._said_in_reply.add(text)
                    self._scribe.reply(self._replies.call, block.text, block.thinking)
        if self._spoke_last and message.stop_reason in _LAST_WORDS:
            self._end("done", self._last_text)

    def told(self, message: Received) -> None:
        """For a message that has no line among the agent's own."""
        self._agent.steps.append(message)

    def _tool_call(self, block: Block, line: ClaudeLine) -> None:
        key = block.id or str(len(self._tools))
        if key in self._tools:
            return
        tool = self._tools[key] = self._scribe.tool(block.name or "", line.timestamp, block.input, key)
        self._agent.steps.append(tool)
        if block.name in _WORKER_TOOLS:
            given = decode_or((input_text(block.input) or "").encode(), ToolInput, None) or ToolInput()
            given.prompt, given.message = excerpt(given.prompt), excerpt(str(given.message or ""))
            call = self._pending[key] = TrackedCall(key, tool, given)
            self._log.worker_calls.append(call)
        elif block.name in _EDIT_TOOLS:
            if block.input and type(path := block.input.get("file_path") or block.input.get("notebook_path")) is str:
                self._edits[key] = path
        elif block.name in _TRACKED_TOOLS:
            self._pending[key] = TrackedCall(key, tool, ToolInput())

    def user(self, line: ClaudeLine) -> None:
        content = line.message.content if line.message else None
        blocks = content if type(content) is list else None
        before, has_text = self._last_stamp, blocks is None
        self._stamp(line)
        answers_a_call, self._has_new_input = False, True
        for block in blocks or ():
            if block.type != "tool_result":
                has_text = True
                continue
            answers_a_call = True
            tool = self._tools.get(block.tool_use_id)
            if tool is None:
                self._log.has_stray_result = True
            text, failed = text_of(block.content), bool(block.is_error)
            is_sized = type(block.content) is str or is_all_text(block.content)
            if tool and tool.name == "ToolSearch" and not (failed or text.startswith("No matching")):
                # The definitions that it loads are not in its result.
                is_sized = False
            tool = self._scribe.result(self._agent, tool, line.timestamp, text, failed=failed, is_sized=is_sized)
            if self._edits and (path := self._edits.pop(block.tool_use_id, None)) and not failed:
                tool.edited = (path,)
            elif self._pending and (call := self._pending.pop(block.tool_use_id, None)):
                self._tool_result(call, text, line)
        if has_text:
            self._arrivals.user(line, content)
            self._said(text_of(content).lstrip(), line, None if answers_a_call else before)

    def _tool_result(self, call: TrackedCall, text: str, line: ClaudeLine) -> None:
        if call.tool.name in _WAITS:
            # The task's own output follows its status.
            is_running = _STILL_RUNNING.search(re.split("<output>|<stdout>", text, maxsplit=1)[0])
            call.tool.wait = "pending" if is_running else "over"
            call.tool.sender = None if is_running or call.failed else call.input.task_id
        if call.tool.name in _WORKER_TOOLS:
            # Inside a worker's file there is only the text, which is JSON for some tools.
            result = decode_or(line.tool_use_result, ToolResult, None) or decode_or(text.encode(), ToolResult, None)
            call.result = result or ToolResult()
            answer, call.result.content = text_of(call.result.content), None
            call.result_text = (error_excerpt if call.failed else excerpt)(answer or text)
            if call.result.task and call.result.task.status in ("running", "pending"):
                call.tool.wait, call.tool.sender = "pending", None
            if answer:
                call.answer = ModelCall(None)
                self._scribe.reply(call.answer, answer)
            if not call.result.agent_id and (named := re.search(r"(?m)^agentId: ([\w-]+)", text)):
                call.result.agent_id = named[1]
        elif call.tool.name in _ASKS_A_PERSON:
            self._agent.waits.append((call.at, call.ended_at))
        elif not call.failed and call.tool.name == "WebSearch":
            self._agent.losses.append("a web search runs in a model call that no transcript holds")
        elif not call.failed and call.tool.name == "StructuredOutput":
            self._end("done", self._last_text)

    def _said(self, text: str, line: ClaudeLine, since: str | float | None) -> None:
        agent = self._agent
        if text.startswith("[Request interrupted"):
            self._end("cancelled", None)
        elif text.startswith(NOTIFICATIONS):
            self._notified(text, line, is_copy=True)
            self._go_on()
        elif text.startswith(MAIL):
            self._mailed(text, line)
            self._prompted()
        elif line.origin and line.origin.kind == "coordinator":
            self._log.inbox.append(text[:1000])
            self._go_on()
        elif not text.startswith("<local-command-stdout>") and not line.is_compact_summary:
            if not self._log.asked:
                self._note_asked(text, line)
            # A command that goes to the model is followed by its expansion.
            self._ran_only_commands = not line.is_meta or text.startswith("<local-command-caveat>")
            if not self._ran_only_commands:
                return
            agent.last_at = latest(agent.last_at, instant(since))
            agent.waits.append((instant(since), instant(line.timestamp)))
            # A slash command is a person's doing, but need not start a turn.
            if not text.startswith(("<command-", "<local-command-", "<bash-")):
                if self._spoke_last and agent.end is None and since:
                    agent.turns[-1].end = End(instant(since), "done", excerpt(self._last_text))
                agent.task = agent.task or excerpt(text.rpartition("</fork-boilerplate>")[2])
                self._prompted()

    def _note_asked(self, text: str, line: ClaudeLine) -> None:
        log, words = self._log, asked_in(text)
        if line.is_meta:
            # A command's expansion has words, and a caveat has none.
            log.asked = words and log.command
        elif text.startswith(("<command-", "<bash-")):
            log.command = words or log.command
        else:
            log.asked = words

    def _prompted(self) -> None:
        self._go_on()
        self._spoke_last = self._ran_only_commands = False
        self._replies.prompted_at = len(self._agent.steps)

    def _mailed(self, text: str, line: ClaudeLine) -> None:
        for sender, body, is_idle in letters(text):
            if is_idle:
                self._log.idle.append((sender, instant(line.timestamp)))
            elif self._agent.task is None:
                self._agent.task = excerpt(body)
            else:
                self._log.inbox.append(body[:1000])

    def _notified(self, text: str, line: ClaudeLine, *, is_copy: bool) -> None:
        agent, status = task_of(text), tag(text, "status")
        call_id, count = tag(text, "tool-use-id"), tag(text, "agent_count") or ""
        # The queue's line has the best time. The same text follows once or twice more, later.
        news = agent, call_id, status
        is_known = (news if is_copy else (news, line.timestamp)) in self._seen_notifications
        if agent and status in ENDINGS and not is_known:
            self._seen_notifications |= {news, (news, line.timestamp)}
            said = tag(text, "result" if status == "completed" else "summary")
            end = End(instant(line.timestamp), ENDINGS[status], excerpt(said))
            agents = int(count) if count.isdecimal() and len(count) < 10 else None
            self._log.notifications.append(Notification(agent, call_id, end, agents))

    def other(self, line: ClaudeLine) -> bool:
        """Returns whether the line's type is known."""
        match line.type:
            case "attachment":
                if line.attachment:
                    self._arrivals.attached(line, line.attachment)
                if line.attachment and line.attachment.type == "queued_command":
                    text = text_of(line.attachment.prompt)
                    if text.startswith(NOTIFICATIONS):
                        self._notified(text, line, is_copy=True)
                    elif text.startswith(MAIL):
                        self._mailed(text, line)
                    else:
                        self._log.inbox.append(text[:1000])
            case "queue-operation":
                if line.operation == "enqueue" and (text := text_of(line.content)).startswith(NOTIFICATIONS):
                    self._arrivals.enqueued(text)
                    self._notified(text, line, is_copy=False)
            case "system" if line.subtype == "compact_boundary":
                if line.uuid not in self._compactions:
                    self._compactions.add(line.uuid)
                    self._log.total_usd = None
                    self._arrivals.compacted(line)
            case "system" if line.subtype == "local_command" and not (self._agent.task or self._replies.last):
                self._stamp(line)
                self._ran_only_commands = True
            case "system":
                if self._spoke_last and line.subtype in ("stop_hook_summary", "turn_duration"):
                    self._end("done", self._last_text)
            case "cost-state":
                # The total only grows, so one that was seen before says nothing of the calls since.
                if line.total_cost is None or line.total_cost not in self._totals:
                    self._totals.add(line.total_cost)
                    self._log.total_usd = None if line.has_unknown_model_cost else line.total_cost
                    self._log.model_totals, self._log.resumed_at = model_totals(line.model_usage), None
                if self._spoke_last:
                    self._end("done", self._last_text)
            case "custom-title":
                self._log.given_title = line.custom_title
            case "ai-title" | "summary":
                self._log.given_title = self._log.given_title or line.ai_title or line.summary
            case kind:
                return kind in OTHER_TYPES or str(kind).startswith(("api-request", "fork-context"))
        return True
