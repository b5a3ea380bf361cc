"""What one file says, gathered in a stream. A message is written again as it changes, and its last line counts."""

from typing import Literal

from msgspec import Struct

from supervise.base.lines import read_document
from supervise.base.measured import Unavailable
from supervise.base.text import error_excerpt, excerpt, paragraphs
from supervise.base.times import instant
from supervise.readers.kit.agents import Agent, End, ModelCall, latest
from supervise.readers.kit.artifacts import read_artifact
from supervise.readers.kit.resuming import scan
from supervise.readers.kit.scribe import Scribe
from supervise.readers.kit.streaming import FileFaults, Scanner
from supervise.readers.kit.transcripts import unmetered_reply
from supervise.readers.sources.gemini_cli.family import is_document
from supervise.readers.sources.gemini_cli.lines import NOTHING, Line, Message, Progress, ToolCall, binary_parts, parts
from supervise.readers.stores.base import Store
from supervise.readers.stores.followed import remembered
from supervise.record.steps import Received, ToolUse

_EDITS = ("write_file", "replace")
_TYPES = ("user", "gemini", "info", "warning", "error")


class Delegation(Struct):
    """A call that may have started a worker."""

    call_id: str
    agent_id: str | None
    name: str | None
    # Whole, where it must find the worker's file.
    text: str
    asked_at: int | None
    # When the slowest call of its reply ended.
    returned_at: int | None
    has_started: bool
    end: End | None
    timed_out: bool


class Entry(Struct):
    """What is kept of a message."""

    kind: Literal["prompt", "results", "reply", "cancel", "error", "aside"]
    at: int | None
    last_at: int | None
    text: str | None = None
    call: ModelCall | None = None
    tools: tuple[ToolUse, ...] = ()
    delegations: tuple[Delegation, ...] = ()
    # The tool calls that have ended in a reply, or that results answer.
    call_ids: tuple[str, ...] = ()
    has_cancelled_call: bool = False
    # What a worker handed in.
    answer: str | None = None
    # What it adds to a conversation if it is no model call.
    asides: tuple[Received | ModelCall, ...] = ()


class Log(Struct):
    faults: FileFaults
    entries: dict[str, Entry] = {}
    has_header: bool = False
    started_at: int | None = None
    folder: str | None = None
    summary: str | None = None
    first_prompt: str | None = None
    lost_lines: list[str] = []


def read_log(store: Store, path: str, scribe: Scribe) -> Log:
    """The result may be given again, so it must not be changed."""
    if is_document(store, path):
        return _read_whole(store, path, scribe) if scribe.keeps_text else remembered(_read_excerpts, store, path)
    name = store.ref(path).rpartition("/")[2]
    return scan(store, [path], lambda: GeminiScanner(name, scribe), purpose="agents", given=scribe)


def _read_excerpts(store: Store, path: str) -> Log:
    return _read_whole(store, path, Scribe())


def _read_whole(store: Store, path: str, scribe: Scribe) -> Log:
    name = store.ref(path).rpartition("/")[2]
    document = read_document(read_artifact(store, path, name), name, Line)
    if not isinstance(document, Unavailable):
        return GeminiScanner(name, scribe).take_document(document)
    # It may be lines under the wrong name.
    log = GeminiScanner(name, scribe).read(store, path)
    if not log.has_header:
        log = GeminiScanner(name, scribe).snapshot()
        log.faults.failure = document.unavailable
    return log


class GeminiScanner(Scanner[Line, Log]):
    def __init__(self, name: str, scribe: Scribe) -> None:
        super().__init__(name, Line)
        self._log, self._scribe = Log(self.faults), scribe

    def take_document(self, document: Line) -> Log:
        self._take([document])
        return self._log

    def _found(self) -> Log:
        return self._log

    def _take(self, rows: list[Line]) -> None:
        log = self._log
        for line in rows:
            if line.update:
                log.summary = line.update.summary or log.summary
                # On a resume these are copies, with new times and perhaps without their tokens.
                for message in line.update.messages or ():
                    if message.id not in log.entries:
                        self._message(message, is_copy=True)
            elif line.type or line.id:
                self._message(line)
            elif line.session_id:
                log.has_header, log.started_at = True, log.started_at or instant(line.start_time)
                log.folder, log.summary = next(iter(line.directories or ()), None), line.summary or log.summary
                for message in line.messages or ():
                    self._message(message)
            elif line.patch == NOTHING and line.rewind == NOTHING:
                self.faults.unknown_types["(none)"] += 1

    def _message(self, message: Message, *, is_copy: bool = False) -> None:
        log = self._log
        if message.type not in _TYPES or not message.id:
            self.faults.unknown_types[message.type or "(none)"] += 1
            if message.tokens or message.tool_calls:
                log.lost_lines.append("a message of an unknown kind has tokens or tool calls")
            return
        entry = _entry(self._scribe, message, is_copy=is_copy or message.id.endswith("_response"))
        if message.type == "user":
            entry.asides = _received(self._scribe, message)
        if entry.kind == "prompt" and log.first_prompt is None:
            log.first_prompt = message.text
        earlier = log.entries.get(message.id)
        if earlier and earlier.call and entry.call and not is_counted(entry) and is_counted(earlier):
            entry.call = earlier.call
        log.entries[message.id] = entry


def is_counted(entry: Entry) -> bool:
    tokens = entry.call.tokens if entry.call else None
    return tokens is not None and tokens.input is not None and tokens.output is not None


def _received(scribe: Scribe, message: Message) -> tuple[Received, ...]:
    """Results are taken from the calls, since not every version writes them as messages too."""
    is_results = any(part.function_response for part in parts(message.content))
    binary = [] if is_results else binary_parts(message.content)
    if text := paragraphs(message.text, *binary):
        kind: Literal["system", "prompt"] = "system" if message.is_context else "prompt"
        return (scribe.received(message.timestamp, text, kind, is_sized=not binary),)
    return ()


def _entry(scribe: Scribe, message: Message, *, is_copy: bool) -> Entry:
    at, text = instant(message.timestamp), message.text
    if message.type == "gemini":
        return Entry("aside", at, None) if message.is_filler else _reply(scribe, message, at, text)
    if message.type == "error":
        shown = unmetered_reply(scribe, ModelCall(message.timestamp, error=text))
        return Entry("error", at, at, error_excerpt(text), asides=tuple(shown))
    if message.type == "info" and text.strip() == "Request cancelled.":
        return Entry("cancel", at, at)
    if message.type != "user" or message.is_context or message.is_shell_command:
        return Entry("aside", at, None)
    answers = [part.function_response for part in parts(message.content) if part.function_response]
    if text and not answers:
        return Entry("prompt", at, at, excerpt(text))
    if is_copy:
        # A resume writes old results again, under its own time.
        return Entry("aside", at, None)
    return Entry("results", at, at, call_ids=tuple(answer.id for answer in answers if answer.id))


def _reply(scribe: Scribe, message: Message, at: int | None, text: str) -> Entry:
    tokens = message.tokens.as_tokens() if message.tokens else None
    call = ModelCall(message.timestamp, tokens, message.model, id=message.id)
    call.incomplete = None if message.tokens else "a reply has no recorded usage"
    scribe.reply(call, text, message.reasoning)
    entry = Entry("reply", at, at, excerpt(text), call)
    for made in message.tool_calls or ():
        entry.tools += (_tool(scribe, made, message.timestamp),)
        if made.has_ended:
            entry.last_at = latest(entry.last_at, instant(made.timestamp))
            entry.call_ids += (made.id or "",)
        entry.has_cancelled_call |= made.status == "cancelled"
        progress = made.progress
        if progress or made.agent_id or (made.name == "invoke_agent" and made.status != "error"):
            entry.delegations += (_delegation(made, progress, at),)
        elif made.name == "complete_task" and made.status == "success":
            entry.answer = excerpt(_first_text(made, "result")) or ""
    return entry


def _tool(scribe: Scribe, made: ToolCall, at: str | None) -> ToolUse:
    tool = scribe.tool(made.name or "", at, made.args, made.id)
    if made.has_ended:
        binary = binary_parts(made.result)
        text = paragraphs(made.output, *binary) or ""
        scribe.result(Agent(), tool, made.timestamp, text, failed=made.status == "error", is_sized=not binary)
    if made.status == "cancelled":
        # It has a result, and neither worked nor failed.
        tool.status = None
    elif made.status == "success":
        path = made.args.get("file_path") if made.args and made.name in _EDITS else None
        tool.edited = (path,) if isinstance(path, str) else ()
    return tool


def _first_text(made: ToolCall, *names: str) -> str:
    """An agent may name its own arguments."""
    args = made.args or {}
    values = (*map(args.get, names), *(value for name, value in args.items() if name != "agent_name"))
    return next((value for value in values if isinstance(value, str)), "")


def _delegation(made: ToolCall, progress: Progress | None, asked_at: int | None) -> Delegation:
    text, at = _first_text(made, "prompt", "query"), instant(made.timestamp) if made.has_ended else None
    name = (progress and progress.agent_name) or (made.args or {}).get("agent_name") or made.name
    return Delegation(
        made.id or "",
        made.agent_id,
        str(name) if name else None,
        excerpt(text) or "" if made.agent_id else text,
        asked_at,
        at,
        has_started=bool(progress or made.agent_id),
        end=_outcome(made, progress or Progress(), at),
        timed_out=bool(progress and progress.terminate_reason == "TIMEOUT"),
    )


def _outcome(made: ToolCall, progress: Progress, at: int | None) -> End | None:
    """A failed worker's call has the status `success`."""
    if "cancelled" in (progress.state, made.status) or progress.terminate_reason == "ABORTED":
        return End(at, "cancelled")
    if progress.state == "error" or made.status == "error":
        return End(at, "down", error_excerpt(made.output))
    if progress.state != "completed":
        return None
    if progress.terminate_reason in ("GOAL", None):
        return End(at, "done", excerpt(progress.result))
    return End(at, "down", error_excerpt(f"it stopped without an answer: {progress.terminate_reason}"))
