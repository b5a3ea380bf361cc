"""One agent's messages as its steps and its workers. The root's and a worker's have the same form."""

from typing import Literal

from msgspec import Struct

from supervise.base.text import error_excerpt, excerpt, paragraphs
from supervise.readers.kit.agents import UNFINISHED_REPLY, UNKNOWN_USAGE, Agent, End, Ending, Turn, latest
from supervise.readers.kit.scribe import Scribe
from supervise.readers.kit.transcripts import text_only
from supervise.readers.sources.pi.delegation import (
    WORKER_TOOL,
    FileClues,
    WorkerIds,
    WorkerResult,
    details_of,
    results_in,
    workers_asked_for,
)
from supervise.readers.sources.pi.lines import Block, Message, Usage
from supervise.readers.sources.pi.usage import call_of_reply, model_call, was_refused
from supervise.record.steps import ToolUse

ENDINGS: dict[str | None, Ending] = {"stop": "done", "length": "done", "error": "down", "aborted": "cancelled"}
_EDITS = ("write", "edit")


class _OpenCall(Struct):
    id: str | None
    at: int | None
    tool: ToolUse
    edits: tuple[str, ...] = ()
    # The agent and task of each.
    workers: list[tuple[str | None, str | None]] = []
    is_background: bool = False


class Conversation:
    def __init__(self, agent: Agent, scribe: Scribe) -> None:
        self.agent, self._scribe = agent, scribe
        self._system_prompt: int | None = None
        self.clues: list[FileClues] = []
        self._background_runs: set[str] = set()
        # Its workers and theirs, parents first.
        self._descendants: list[Agent] = []
        self._ids = WorkerIds(f"{agent.id}/" if agent.parent else "")
        self._open: dict[str | None, _OpenCall] = {}
        self._abandoned: list[_OpenCall] = []
        # Calls for workers that failed with no word of them, since the last reply.
        self._failed: list[_OpenCall] = []

    @property
    def awaits_workers(self) -> bool:
        return any(call.workers for call in self._open.values())

    def hear(self, message: Message, written_at: int | None = None) -> None:
        start, end = message.span(written_at)
        if message.role == "assistant":
            self._reply(message, start, end)
        elif message.role == "toolResult":
            self._result(message, end)
        elif message.role is None:
            self.agent.lost_lines.append("a message is unreadable")
        elif message.role == "user":
            self._receive(message, end)
        else:
            self._receive(message, end)
            if message.usage and not message.usage.is_zero:
                self.agent.losses.append(UNKNOWN_USAGE)
            return
        self.agent.last_at = latest(self.agent.last_at, end)

    def add_side_call(self, usage: Usage, at: int | None, model: str | None, provider: str | None) -> None:
        """A model call that is no reply."""
        if not usage.is_zero:
            call = model_call(usage, at, model, provider)
            call.is_internal = True
            self.agent.steps.append(call)

    def abandon_open_calls(self) -> bool:
        """Whether there were any."""
        calls, self._open = self._open, {}
        self._abandoned += [call for call in calls.values() if call.workers]
        return bool(calls)

    def finish(self) -> list[Agent]:
        """The agent and all below it."""
        self.abandon_open_calls()
        for call in self._abandoned:
            self._add_unrecorded(call, None)
        return [self.agent, *self._descendants]

    def _receive(self, message: Message, at: int | None) -> None:
        if not (text := message.whole) or message.exclude_from_context:
            return
        if message.role == "system":
            if hash(text) == self._system_prompt:
                return
            self._system_prompt = hash(text)
        kind: Literal["prompt", "system"] = "prompt" if message.role in ("user", "bashExecution") else "system"
        self.agent.steps.append(self._scribe.received(at, text, kind, is_sized=not message.has_picture))

    def _reply(self, reply: Message, start: int | None, end: int | None) -> None:
        agent = self.agent
        if not agent.model:
            agent.model, agent.provider = reply.model, reply.provider
        call = call_of_reply(reply, start, end)
        if was_refused(reply):
            self._scribe.reply(call, reply.error_message)
            agent.steps += text_only(call)
        else:
            self._scribe.reply(call, reply.text, paragraphs(*(block.thinking for block in reply.blocks)))
            agent.steps.append(call)
        if reply.stop_reason == "aborted":
            # An abort makes the extension fail, and throw away what its workers did.
            for failed in self._failed:
                self._add_unrecorded(failed, End(agent.last_at, "cancelled"))
        self._failed = []
        for block in reply.blocks:
            if block.type == "toolCall":
                self._call(block, end, is_run=reply.stop_reason not in ("error", "aborted"))

    def _call(self, block: Block, at: int | None, *, is_run: bool) -> None:
        call = _OpenCall(block.id, at, self._scribe.tool(block.name or "tool", at, block.arguments, block.id))
        self.agent.steps.append(call.tool)
        if block.name == WORKER_TOOL and is_run:
            call.workers = [(agent, excerpt(task) or "") for agent, task in workers_asked_for(block.arguments)]
            call.is_background = isinstance(block.arguments, dict) and block.arguments.get("async") is True
        elif block.name in _EDITS and isinstance(block.arguments, dict):
            call.edits = (path,) if isinstance(path := block.arguments.get("path"), str) else ()
        if (earlier := self._open.get(block.id)) and earlier.workers:
            self._abandoned.append(earlier)
        self._open[block.id] = call

    def _result(self, message: Message, at: int | None) -> None:
        call = self._open.pop(message.tool_call_id, None)
        tool = self._scribe.result(
            self.agent,
            call.tool if call else None,
            at,
            message.whole,
            failed=bool(message.is_error),
            is_sized=not message.has_picture,
        )
        details = details_of(message)
        results = results_in(details)
        if call and not message.is_error:
            tool.edited = call.edits
        elif call and call.workers and results is None:
            self._failed.append(call)
        for index, result in enumerate(results or ()):
            key = self._ids.take(message.tool_call_id, index)
            self._descendants += self._worker(key, result, at, tool.id)
            tool.sender = tool.sender or key
            self.clues.append(FileClues(key, call.at if call else at, at, details.run_id, result.session_file))
        if call and not (results or message.is_error) and (details.async_id or call.is_background):
            self._add_background(call, details.async_id)
        if message.usage and not results:
            self.add_side_call(message.usage, at, message.model, message.provider)

    def _add_background(self, call: _OpenCall, run_id: str | None) -> None:
        # A later call may ask after the same run.
        if run_id not in self._background_runs:
            self._background_runs.update([run_id] if run_id else [])
            call.workers = call.workers or [(None, None)]
            for worker in self._add_asked_for(call, None, run_id):
                worker.transcript_missing = True

    def _add_unrecorded(self, call: _OpenCall, end: End | None) -> None:
        for worker in self._add_asked_for(call, end, None):
            worker.may_spawn = False
            worker.losses.append("pi records a worker's messages only when its call returns")

    def _add_asked_for(self, call: _OpenCall, end: End | None, run_id: str | None) -> list[Agent]:
        workers = []
        for index, (name, task) in enumerate(call.workers):
            worker = Agent(self._ids.take(call.id, index), self.agent.id, name, task, agent_type=name, call_id=call.id)
            worker.started_at, worker.turns = call.at, [Turn(call.at, end)]
            workers.append(worker)
            self.clues.append(FileClues(worker.id, call.at, run_id=run_id))
        self._descendants += workers
        return workers

    def _worker(self, key: str, result: WorkerResult, returned_at: int | None, call_id: str | None) -> list[Agent]:
        worker = Agent(key, self.agent.id, result.agent, excerpt(result.task), agent_type=result.agent, call_id=call_id)
        own, messages = Conversation(worker, self._scribe), result.messages or []
        for message in messages:
            own.hear(message)
        worker.started_at = next(filter(None, (message.span(None)[0] for message in messages)), returned_at)
        worker.last_at = worker.last_at or returned_at
        replies = [message for message in messages if message.role == "assistant"]
        worker.turns = [Turn(worker.started_at, _end_of(result, replies, worker.last_at))]
        if not replies and (result.messages is None or (result.usage and not result.usage.is_zero)):
            # Its sum is all there is.
            provider, _, model = (result.model or "").partition("/")
            worker.model, worker.provider = (model, provider) if model else (result.model, None)
            worker.steps.append(model_call(result.usage, worker.last_at, worker.model, worker.provider))
        else:
            worker.has_steps = True
            if messages and (not replies or replies[-1].stop_reason == "toolUse"):
                worker.losses.append(UNFINISHED_REPLY)
        return own.finish()


def _end_of(result: WorkerResult, replies: list[Message], at: int | None) -> End:
    """A worker that fails exits with 0, so its exit code counts only if it never got as far as a reply."""
    reason = result.stop_reason or (replies[-1].stop_reason if replies else None)
    how = "down" if reason is None and result.exit_code else ENDINGS.get(reason, "done")
    if how == "down":
        return End(at, how, error_excerpt(result.error_message or result.stderr))
    return End(at, how, excerpt(replies[-1].text) if replies else None)
