"""The spans that coding harnesses send of their own work, where they depart from the conventions."""

from collections.abc import Collection

from msgspec.structs import replace

from supervise.base.text import error_excerpt, excerpt
from supervise.readers.kit.prompts import Prompt
from supervise.readers.kit.scribe import Scribe
from supervise.readers.kit.tools import tool_without_input
from supervise.readers.sources.otel.attributes import as_flag, text_of
from supervise.readers.sources.otel.records import SentSpan
from supervise.readers.sources.otel.spans import Kind, Span, Talk

_CLAUDE = "claude_code."
_CLAUDE_AGENT, _CLAUDE_TOOL, _CLAUDE_TOOL_RUN = (_CLAUDE + name for name in ("interaction", "tool", "tool.execution"))
# By the span's name.
CLAUDE_KINDS: dict[str, Kind] = {
    _CLAUDE_AGENT: "agent",
    f"{_CLAUDE}llm_request": "call",
    _CLAUDE_TOOL: "tool",
}
# By its operation.
GEMINI_KINDS: dict[str, Kind] = {"agent_call": "agent", "llm_call": "call", "tool_call": "tool"}
HARNESS_KEYS = ("success", "error", "tool_name", "file_path", "full_command", "subagent_type", "user_prompt")
_SPAWNING_TOOLS = ("Agent", "Task")
_EDITING_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")


def add_harness_facts(span: Span, sent: SentSpan, declared: str, scribe: Scribe) -> None:
    if declared == "agent_call":
        span.is_worker = True
    elif declared == "llm_call" and span.tokens and span.tokens.reasoning is None:
        span.tokens.output_known, span.incomplete = False, "Gemini CLI's spans leave out thoughts, which are output"
    elif sent.name.startswith(_CLAUDE):
        _add_claude_facts(span, sent, scribe)


def _add_claude_facts(span: Span, sent: SentSpan, scribe: Scribe) -> None:
    found = sent.attributes
    if as_flag(found.get("success")) is False:
        span.error = error_excerpt(text_of(found, ["error"])) or span.error or "its span says that it failed"
    if sent.name == _CLAUDE_AGENT:
        prompt = text_of(found, ["user_prompt"])
        span.label, span.task = "Claude Code", None if prompt == "<REDACTED>" else excerpt(prompt)
        if scribe.keeps_text and prompt and span.task:
            span.talk = Talk(prompts=[Prompt("prompt", prompt)])
    elif sent.name == _CLAUDE_TOOL_RUN:
        span.kind, span.tool, span.is_tool_run = None, None, True
    elif sent.name == _CLAUDE_TOOL and (name := text_of(found, ["tool_name"])):
        command, path = text_of(found, ["full_command"]), text_of(found, ["file_path"])
        # A path is only a part of the input, so it gives no digest.
        key = span.tool.id if span.tool else None
        span.tool = (
            scribe.tool(name, None, {"command": command}, key) if command else tool_without_input(name, path, key)
        )
        if path and name in _EDITING_TOOLS:
            span.tool.edited = (path,)
        if name in _SPAWNING_TOOLS:
            span.coworker = excerpt(text_of(found, ["subagent_type"])) or "subagent"


def with_tool_errors(spans: Collection[Span]) -> Collection[Span]:
    """Claude Code tells of a tool's failure in a span below the tool's own."""
    errors = {span.parent_id: span.error for span in spans if span.is_tool_run and span.error}
    return [replace(span, error=errors[span.span_id]) if span.span_id in errors else span for span in spans]
