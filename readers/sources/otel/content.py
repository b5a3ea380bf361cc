"""What a tool, a model or an agent was given, and what it gave back."""

from supervise.base.text import excerpt, paragraphs
from supervise.readers.kit.agents import Agent, ModelCall
from supervise.readers.kit.prompts import Prompt
from supervise.readers.kit.scribe import Scribe
from supervise.readers.kit.tools import tool_without_input
from supervise.readers.sources.otel.attributes import HIDDEN, structure_of, text_of
from supervise.readers.sources.otel.messages import reply_of, request_of, result_text
from supervise.readers.sources.otel.records import Attributes, SentSpan
from supervise.readers.sources.otel.spans import Span, Talk
from supervise.record.text import Said

_TOOL_NAME = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name")
_GIVEN = ("gen_ai.tool.call.arguments", "ai.toolCall.args", "ai.toolCall.input", "input.value")
_RETURNED = ("gen_ai.tool.call.result", "ai.toolCall.result", "ai.toolCall.output", "output.value", "final_result")
_TASK_FIELDS = ("task", "prompt", "description", "question", "request", "input", "query")
# No convention marks an edit, so it is told from the tool's name.
_EDITS = ("edit", "write", "replace", "create_file", "patch")
# Where an answer's text is, in the JSON that frameworks wrap it in.
_ANSWER_FIELDS = ("content", "raw", "data", "output", "kwargs", "update", "messages")

_CALL_ID = ("gen_ai.tool.call.id", "ai.toolCall.id", "tool.id", "tool_call.id", "tool_use_id")
# ADK's own. It writes `{}` in them when content is switched off.
_ADK_GIVEN, _ADK_RETURNED = "gcp.vertex.agent.tool_call_args", "gcp.vertex.agent.tool_response"

CONTENT_KEYS = (*_TOOL_NAME, *_GIVEN, *_RETURNED, *_CALL_ID, _ADK_GIVEN, _ADK_RETURNED)


_NOBODY = Agent()


def add_tool(span: Span, sent: SentSpan, error: str | None, scribe: Scribe) -> None:
    attributes = sent.attributes
    name = text_of(attributes, _TOOL_NAME) or sent.name.removeprefix("execute_tool ")
    # ADK's summary of the calls that one reply made.
    if name in ("(merged)", "(merged tools)"):
        span.kind = None
        return
    given, returned = add_task_and_result(span, attributes)
    given = (structure_of(attributes, [_ADK_GIVEN]) or None) if given is None else given
    span.tool = tool_without_input(name) if given is None else scribe.tool(name, None, given, None)
    span.tool.id = text_of(attributes, _CALL_ID)
    if message := _tool_message(returned):
        span.tool.id = span.tool.id or str(message["tool_call_id"])
    text, is_sized = result_text(message["content"]) if message else _result(attributes, returned)
    # How it ended is known only beside the other spans.
    scribe.result(_NOBODY, span.tool, None, paragraphs(error, text) or text, failed=False, is_sized=is_sized)
    if not isinstance(given, dict):
        return
    if isinstance(coworker := given.get("coworker"), str):
        span.coworker = excerpt(coworker)
    if isinstance(path := given.get("file_path") or given.get("path"), str) and name.lower().startswith(_EDITS):
        span.tool.edited = (path,)


def add_task_and_result(span: Span, attributes: Attributes) -> tuple[object, object]:
    """Returns the whole input and output."""
    given, returned = _arguments(structure_of(attributes, _GIVEN)), structure_of(attributes, _RETURNED)
    span.task = excerpt(_task(given))
    span.result = excerpt(_answer(returned) or text_of(attributes, _RETURNED))
    return given, returned


def call_talk(sent: SentSpan, scribe: Scribe) -> Talk | None:
    """Requests are most of a trace's bytes, so a report does not read them."""
    reply, talk, call = reply_of(sent), Talk(), ModelCall(None)
    if reply.texts or reply.thoughts or any(asked.given is not None for asked in reply.asked):
        scribe.reply(call, "\n".join(reply.texts), paragraphs(*reply.thoughts))
        talk.chars, talk.said = call.chars, call.said
    if scribe.keeps_text:
        talk.asked, (talk.prompts, talk.results, talk.observation) = reply.asked, request_of(sent)
    return talk if talk.chars is not None or talk.prompts else None


def agent_talk(sent: SentSpan, scribe: Scribe) -> Talk:
    """It stands in where the agent's calls have no content."""
    talk = call_talk(sent, scribe) or Talk()
    if not talk.prompts and (task := _task(_arguments(structure_of(sent.attributes, _GIVEN)))):
        talk.prompts = [Prompt("prompt", task)]
    if not talk.said and (answer := _answer(structure_of(sent.attributes, _RETURNED))):
        talk.said = Said(answer)
    return talk


def _result(attributes: Attributes, decoded: object) -> tuple[str | None, bool]:
    """JSON stays as the tool wrote it."""
    written = next((attributes[key] for key in (*_RETURNED, _ADK_RETURNED) if attributes.get(key) is not None), None)
    if written in (None, HIDDEN) or (written == "{}" and _ADK_RETURNED in attributes):
        return None, True
    text, is_sized = result_text(written if decoded is None else decoded)
    return written if is_sized and isinstance(written, str) and not isinstance(decoded, str) else text, is_sized


def _tool_message(returned: object) -> dict[str, object] | None:
    """LangChain's message with the result, from within the JSON that instruments put around it."""
    while isinstance(returned, dict) and not ("tool_call_id" in returned and "content" in returned):
        returned = next(filter(None, map(returned.get, _ANSWER_FIELDS)), None)
        returned = returned[-1] if isinstance(returned, list) else returned
    return returned if isinstance(returned, dict) else None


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
