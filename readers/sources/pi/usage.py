"""A `usage` object as a model call."""

from supervise.base import limits
from supervise.readers.kit.agents import UNFINISHED_REPLY, ModelCall
from supervise.readers.sources.pi.lines import Cost, Message, Usage
from supervise.schema.journal import Tokens
from supervise.schema.tool_calls import Stamp


def model_call(usage: Usage | None, at: Stamp, model: str | None, provider: str | None) -> ModelCall:
    call = ModelCall(at, None, model, provider)
    if usage is None or usage.is_zero:
        # pi writes zeros where the provider sent no counts.
        call.incomplete = "a call has no recorded usage"
        return call
    read, written = usage.cache_read or 0, usage.cache_write or 0
    call.tokens = Tokens(None, usage.output, read, written, reasoning=usage.reasoning)
    if usage.input is not None and None not in (usage.cache_read, usage.cache_write):
        whole = usage.input + read + written
        call.tokens.input = whole if whole <= limits.TOKENS else None
    if call.tokens.input is None or usage.output is None:
        call.incomplete = "a call's usage is unreadable"
    # Zero beside tokens means that pi has no price for the model.
    call.usd = (usage.cost.total if isinstance(usage.cost, Cost) else usage.cost) or None
    return call


def call_of_reply(reply: Message, start: int | None, end: int | None) -> ModelCall | None:
    """None for a request that was refused, which cost nothing."""
    if reply.stop_reason == "error" and not reply.content and (reply.usage is None or reply.usage.is_zero):
        return None
    call = model_call(reply.usage, start, reply.model, reply.provider)
    call.ended_at, call.cut_off = end, reply.stop_reason == "length"
    if reply.stop_reason in ("error", "aborted"):
        call.incomplete = UNFINISHED_REPLY
    return call
