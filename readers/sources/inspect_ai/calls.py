"""Model events as the kit's calls."""

from supervise.base.prices import plain_model
from supervise.readers.kit.agents import UNFINISHED_REPLY, ModelCall
from supervise.readers.kit.tokens import tokens_of
from supervise.readers.sources.inspect_ai.records import Event, FallbackDetails, Usage
from supervise.record.journal import Tokens
from supervise.record.steps import Stamp

# Other providers ignore the `batch` setting.
_HAVE_BATCHES = ("anthropic", "google", "grok", "openai", "together")
# After these may come the service that runs the model, as in `openai/azure/gpt-4o`.
_HAVE_SERVICES = ("anthropic", "google", "mistral", "openai", "openai-api")


def model_calls(event: Event) -> list[ModelCall]:
    """One for each model that was paid for the request, and none for an answer from Inspect's own cache."""
    if event.cache == "read":
        return []
    reply = event.reply
    calls = [metered(event.timestamp, model, usage) for model, usage in _shares(event)]
    call = calls[-1]
    for one in calls:
        one.is_internal = one is not call or event.origin == "compaction"
        if event.config and event.config.batch not in (None, False):
            apply_tier(one, "batch")
    call.id, call.ended_at = event.uuid, event.completed
    call.cut_off = any(choice.stop_reason == "max_tokens" for choice in reply.choices)
    if event.error and not event.was_cancelled:
        call.error = event.error_text or ""
        if not reply.usage:
            # A refused request costs nothing.
            call.tokens, call.incomplete = Tokens(0, 0, 0, 0), None
    elif not reply.usage and event.was_cancelled:
        call.incomplete = UNFINISHED_REPLY
    return calls


def _shares(event: Event) -> list[tuple[str | None, Usage | None]]:
    """A model that declines in mid-reply is paid too, beside the one that takes over."""
    reply = event.reply
    details = (reply.fallback and reply.fallback.metadata) or FallbackDetails()
    shares = [(part.model, part.usage) for part in details.served_usage or ()]
    tries = details.iterations or []
    if not shares and any(one.type == "fallback_message" for one in tries):
        paid = (one for one in tries if one.output_tokens or one.type != "message")
        shares = [(f"anthropic/{one.model}" if one.model else event.model, one.usage) for one in paid]
    return shares if len(shares) > 1 else [(_served_by(event), reply.usage)]


def _served_by(event: Event) -> str | None:
    """The event names the model that was asked for. A fallback, a router or a deployment may answer with another."""
    reply, (provider, asked) = event.reply, split_model(event.model)
    served = (reply.fallback and reply.fallback.fallback_model) or reply.model
    if not (served and provider and asked) or f"/{event.model}".endswith(f"/{served}"):
        return event.model
    service, slash, _ = asked.partition("/")
    if "bedrock" in (provider, service) and plain_model(served) == plain_model(asked):
        # Only the name that was asked for has the region, which changes the price.
        return event.model
    route = f"{provider}/{service}" if slash and provider in _HAVE_SERVICES else provider
    return f"{route}/{served.removeprefix('models/')}"


def apply_tier(call: ModelCall, tier: str) -> None:
    """Inspect's own dollars are at standard rates on every tier, so they are dropped."""
    if tier != "batch" or call.provider in _HAVE_BATCHES:
        call.tier, call.usd = tier, None


def metered(at: Stamp, model: str | None, usage: Usage | None) -> ModelCall:
    provider, name = split_model(model)
    call = ModelCall(at, model=name, provider=provider)
    if usage is None:
        call.incomplete = "a model call has no usage"
        return call
    call.tokens, call.usd = _tokens(usage), usage.total_cost or None
    if call.tokens.input is None:
        call.incomplete = "a model call's token counts are unreadable"
    return call


def _tokens(usage: Usage) -> Tokens:
    """Where the cache and reasoning lie depends on the version and the provider, and only the total tells."""
    total, read, written = usage.total_tokens, usage.input_tokens_cache_read or 0, usage.input_tokens_cache_write or 0
    tokens = tokens_of(
        usage.input_tokens,
        usage.output_tokens,
        total=total,
        cache_read=read,
        cache_write=written,
        reasoning=usage.reasoning_tokens,
    )
    if total is None or tokens.output is None:
        tokens.input = None
    else:
        # The total may hold more input, such as the results of a provider's own tools.
        given = max(total - tokens.output, tokens.input or 0)
        tokens.input = given if given >= read + written else None
    return tokens


def split_model(model: str | None) -> tuple[str | None, str | None]:
    """`provider/name` as its two parts."""
    provider, _, name = (model or "").partition("/")
    return (provider, name) if name else (None, model)
