"""A sample's events as the kit's steps."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from supervise.base.lines import decode_or
from supervise.readers.kit.agents import Agent, ModelCall
from supervise.readers.kit.prompts import Prompt, first_sent
from supervise.readers.kit.scribe import Scribe
from supervise.readers.sources.inspect_ai.calls import model_calls, split_model
from supervise.readers.sources.inspect_ai.content import content_of, reply_of
from supervise.readers.sources.inspect_ai.records import Event, Message, Sample
from supervise.record.steps import ToolUse

_EDITS = ("create", "str_replace", "insert", "undo_edit")


class _Pool(Struct):
    messages: list[Message] = []


class StepMaker:
    def __init__(self, sample: Sample, scribe: Scribe) -> None:
        self._sample, self._scribe = sample, scribe
        # Newer logs keep each message once, and a request names ranges of them.
        self._pool = list(map(self._prompt, decode_or(sample.events_data, _Pool, _Pool()).messages))

    def add_events(self, agent: Agent, events: list[Event]) -> None:
        earlier, summary = Counter[Prompt](), None
        for event in events:
            if event.event == "tool":
                self._add_tool(agent, event)
            elif event.event == "compaction":
                agent.steps.append(self._scribe.compaction(event.timestamp, summary))
            elif event.event == "model" and event.origin == "compaction":
                agent.steps += model_calls(event)
                summary = reply_of(self._sample, event).text if event.reply.choices else None
            elif event.event == "model":
                for kind, text, is_sized in first_sent(self._request(event), earlier):
                    # The next request holds the summary as a message of the user's.
                    if not (summary and summary in text):
                        agent.steps.append(self._scribe.received(event.timestamp, text, kind, is_sized=is_sized))
                self._add_reply(agent, event)
                summary = None

    def add_messages(self, agent: Agent) -> None:
        """For a sample with no events. Its last messages have no times and no usage, so they are only text."""
        tools: dict[str, ToolUse] = {}
        for message in decode_or(self._sample.messages, list[Message], []):
            content = content_of(self._sample, message.content)
            if prompt := self._prompt(message):
                agent.steps.append(self._scribe.received(None, prompt.text, prompt.kind))
            elif message.role == "assistant":
                agent.steps.append(call := ModelCall(None))
                self._scribe.reply(call, content.text, content.reasoning)
                for asked in decode_or(message.tool_calls, list[Event], []):
                    given = self._sample.resolved(asked.arguments)
                    agent.steps.append(tool := self._scribe.tool(asked.function or "unknown", None, given, asked.id))
                    tools[str(asked.id)] = tool
            elif message.role == "tool":
                text = content.text or (message.error.message if message.error else None)
                self._scribe.result(agent, tools.get(str(message.tool_call_id)), None, text, failed=bool(message.error))

    def _request(self, call: Event) -> Iterator[Prompt]:
        yield from filter(None, map(self._prompt, decode_or(call.input, list[Message], [])))
        for start, end in decode_or(call.input_refs, list[tuple[int, int]], []):
            yield from filter(None, self._pool[start:end])

    def _prompt(self, message: Message) -> Prompt | None:
        if message.role not in ("system", "user") or not (content := content_of(self._sample, message.content)).text:
            return None
        return Prompt("system" if message.role == "system" else "prompt", content.text, not content.has_media)

    def _add_reply(self, agent: Agent, event: Event) -> None:
        calls = model_calls(event)
        if not calls and self._scribe.keeps_text:
            # An answer from Inspect's own cache is no step, but it was said.
            calls = [ModelCall(event.timestamp, model=split_model(event.model)[1], is_sum=True)]
        if calls and event.reply.choices and not event.error:
            content = reply_of(self._sample, event)
            self._scribe.reply(calls[-1], content.text, content.reasoning)
        agent.steps += calls

    def _add_tool(self, agent: Agent, event: Event) -> None:
        given = self._sample.resolved(event.arguments)
        agent.steps.append(tool := self._scribe.tool(event.function or "unknown", event.timestamp, given, event.id))
        if event.pending:
            return
        content, failed = content_of(self._sample, event.result), bool(event.error or event.failed)
        text = self._sample.resolved(event.error_text) or content.text or ""
        self._scribe.result(agent, tool, event.completed, text, failed=failed, is_sized=not content.has_media)
        if event.function == "text_editor" and not failed and isinstance(given, dict):
            is_edit = given.get("command") in _EDITS
            tool.edited = (path,) if is_edit and isinstance(path := given.get("path"), str) else ()
