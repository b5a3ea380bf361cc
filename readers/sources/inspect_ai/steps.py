"""Events as the kit's steps."""

from collections.abc import Iterator

from supervise.base.text import error_excerpt
from supervise.readers.kit.agents import UNFINISHED_REPLY, ModelCall, Step
from supervise.readers.kit.tools import tool_use
from supervise.readers.sources.inspect_ai.records import Event, Sample, Usage
from supervise.schema.journal import Tokens
from supervise.schema.tool_calls import Compaction, Stamp, ToolUse

_EDITS = ("create", "str_replace", "insert", "undo_edit")


def steps_of(events: list[Event], sample: Sample) -> Iterator[Step]:
    for event in events:
        if event.event == "tool":
            yield _tool(event, sample)
        elif event.event == "compaction":
            yield Compaction(event.timestamp)
        elif event.event == "model" and (call := model_call(event)):
            yield call


def model_call(event: Event) -> ModelCall | None:
    """None if it cost nothing: it was refused, or answered from Inspect's own cache."""
    reply = event.reply
    if event.cache == "read" or (event.error and not event.was_cancelled and not reply.usage):
        return None
    call = metered(event.timestamp, event.model, reply.usage)
    call.id, call.ended_at, call.is_internal = event.uuid, event.completed, event.origin == "compaction"
    call.cut_off = any(choice.stop_reason == "max_tokens" for choice in reply.choices)
    if not reply.usage and event.was_cancelled:
        call.incomplete = UNFINISHED_REPLY
    return call


def metered(at: Stamp, model: str | None, usage: Usage | None) -> ModelCall:
    provider, name = split_model(model)
    call = ModelCall(at, model=name, provider=provider)
    if usage is None:
        call.incomplete = "a model call has no usage"
        return call
    total, output = usage.total_tokens, usage.output_tokens
    read, written = usage.input_tokens_cache_read or 0, usage.input_tokens_cache_write or 0
    # Whether `input_tokens` holds the cached ones depends on the version and the provider. The total always does.
    given = total - output if total is not None and output is not None and total - output >= read + written else None
    call.tokens = Tokens(given, output, read, written, reasoning=usage.reasoning_tokens)
    call.usd = usage.total_cost or None
    if given is None:
        call.incomplete = "a model call's token counts are unreadable"
    return call


def split_model(model: str | None) -> tuple[str | None, str | None]:
    """`provider/name` as its two parts."""
    provider, _, name = (model or "").partition("/")
    return (provider, name) if name else (None, model)


def _tool(event: Event, sample: Sample) -> ToolUse:
    given = sample.resolved(event.arguments)
    tool = tool_use(event.function or "unknown", event.timestamp, given)
    if event.pending:
        return tool
    tool.until, tool.status = event.completed, "ok"
    if event.error or event.failed:
        tool.status, tool.error = "error", error_excerpt(sample.resolved(event.error_text))
    elif event.function == "text_editor" and isinstance(given, dict) and given.get("command") in _EDITS:
        tool.edited = (path,) if isinstance(path := given.get("path"), str) else ()
    return tool
