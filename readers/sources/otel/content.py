"""Excerpts of what a tool or an agent was given, and of what it gave back."""

from supervise.base.text import excerpt
from supervise.readers.kit.tools import tool_use
from supervise.readers.sources.otel.attributes import structure_of, text_of
from supervise.readers.sources.otel.records import Attributes
from supervise.readers.sources.otel.spans import Span
from supervise.record.steps import ToolUse

_TOOL_NAME = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name")
_GIVEN = ("gen_ai.tool.call.arguments", "ai.toolCall.args", "ai.toolCall.input", "input.value")
_RETURNED = ("gen_ai.tool.call.result", "ai.toolCall.result", "ai.toolCall.output", "output.value", "final_result")
_TASK_FIELDS = ("task", "prompt", "description", "question", "request", "input", "query")
# No convention marks an edit, so it is told from the tool's name.
_EDITS = ("edit", "write", "replace", "create_file", "patch")
# Where an answer's text is, in the JSON that frameworks wrap it in.
_ANSWER_FIELDS = ("content", "raw", "data", "output", "kwargs", "update", "messages")

CONTENT_KEYS = (*_TOOL_NAME, *_GIVEN, *_RETURNED)


def add_tool(span: Span, name: str, attributes: Attributes) -> None:
    name = text_of(attributes, _TOOL_NAME) or name.removeprefix("execute_tool ")
    # ADK's summary of the calls that one reply made.
    if name in ("(merged)", "(merged tools)"):
        span.kind = None
        return
    given = add_task_and_result(span, attributes)
    # With content switched off there is no digest, or all its calls would pass for repeats.
    span.tool = ToolUse(name) if given is None else tool_use(name, None, given)
    if not isinstance(given, dict):
        return
    if isinstance(coworker := given.get("coworker"), str):
        span.coworker = excerpt(coworker)
    if isinstance(path := given.get("file_path") or given.get("path"), str) and name.lower().startswith(_EDITS):
        span.tool.edited = (path,)


def add_task_and_result(span: Span, attributes: Attributes) -> object:
    """Returns the whole input."""
    given = _arguments(structure_of(attributes, _GIVEN))
    span.task = excerpt(_task(given))
    span.result = excerpt(_answer(structure_of(attributes, _RETURNED)) or text_of(attributes, _RETURNED))
    return given


def _arguments(given: object) -> object:
    """Without what OpenLLMetry and smolagents put around them, which differs between two equal calls."""
    if isinstance(given, dict):
        if "input_str" in given:
            return given.get("inputs") or given["input_str"]
        if "sanitize_inputs_outputs" in given:
            return given.get("kwargs") or given.get("args")
    return given


def _task(given: object) -> str | None:
    if isinstance(given, dict):
        values = given.values() if len(given) == 1 else map(given.get, _TASK_FIELDS)
        return next((value for value in values if isinstance(value, str)), None)
    return given if isinstance(given, str) else None


def _answer(returned: object) -> str | None:
    while isinstance(returned, dict):
        returned = next(filter(None, map(returned.get, _ANSWER_FIELDS)), None)
        returned = returned[-1] if isinstance(returned, list) else returned
    return returned if isinstance(returned, str) else None
