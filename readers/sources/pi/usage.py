"""A `usage` object as a model call."""

from supervise.base import limits
from supervise.base.text import error_excerpt
from supervise.readers.kit.agents import UNFINISHED_REPLY, ModelCall
from supervise.readers.kit.tokens import tokens_of
from supervise.readers.sources.pi.lines import Cost, Message, Usage
from supervise.record.steps import Stamp


def model_call(usage: Usage | None, at: Stamp, model: str | None, provider: str | None) -> ModelCall:
    call = ModelCall(at, None, model, provider)
    if usage is None or usage.is_zero:
        # pi writes zeros where the provider sent no counts.
        call.incomplete = "a call has no recorded usage"
        return call
    call.tokens = tokens_of(
        None if None in (usage.cache_read, usage.cache_write) else usage.input,
        usage.output,
        total=usage.total_tokens,
        cache_read=usage.cache_read or 0,
        cache_write=usage.cache_write or 0,
        reasoning=usage.reasoning,
        cache_is_outside=True,
    )
    if (call.tokens.input or 0) > limits.TOKENS:
        call.tokens.input = None
    if call.tokens.input is None or usage.output is None:
        call.incomplete = "a call's usage is unreadable"
    # Zero beside tokens means that pi has no price for the model.
    call.usd = (usage.cost.total if isinstance(usage.cost, Cost) else usage.cost) or None
    return call


def was_refused(reply: Message) -> bool:
    """Such a request cost nothing."""
    return reply.stop_reason == "error" and not reply.content and (reply.usage is None or reply.usage.is_zero)


def call_of_reply(reply: Message, start: int | None, end: int | None) -> ModelCall:
    call = model_call(reply.usage, start, reply.model, reply.provider)
    # Each reply is written once, so two with one id are two calls.
    call.id, call.id_is_reused = reply.response_id, True
    call.ended_at, call.cut_off = end, reply.stop_reason == "length"
    if reply.stop_reason in ("error", "aborted"):
        call.incomplete = UNFINISHED_REPLY
    if reply.stop_reason == "error":
        call.error = error_excerpt(reply.error_message) or ""
    return call
