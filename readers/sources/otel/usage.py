"""A span's token counts and dollars, under the names that instruments give them."""

from msgspec.structs import replace

from supervise.base import limits
from supervise.readers.kit.tokens import tokens_of
from supervise.readers.sources.otel.attributes import amount_of, count_of, fields_of, text_of
from supervise.readers.sources.otel.records import Attributes
from supervise.record.journal import Tokens


def _gen_ai(*names: str) -> tuple[str, ...]:
    return tuple(f"gen_ai.{group}.{name}" for group in ("usage", "aggregated_usage") for name in names)


# Langfuse and MLflow put all the counts into one attribute. Its fields go by `packed.<field>` here.
_PACKED_COUNTS = ("langfuse.observation.usage_details", "mlflow.chat.tokenUsage")
_PACKED_COSTS = ("langfuse.observation.cost_details", "mlflow.llm.cost")


def _packed(*names: str) -> tuple[str, ...]:
    return tuple(f"packed.{name}" for name in names)


_INPUT = (
    *_gen_ai("input_tokens", "prompt_tokens"),
    *("llm.token_count.prompt", "llm.usage.prompt_tokens"),
    *("ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens"),
    *_packed("input", "input_tokens", "prompt_tokens"),
)
_OUTPUT = (
    *_gen_ai("output_tokens", "completion_tokens"),
    *("llm.token_count.completion", "llm.usage.completion_tokens"),
    *("ai.usage.outputTokens", "ai.usage.completionTokens"),
    *_packed("output", "output_tokens", "completion_tokens"),
)
_TOTAL = (
    *_gen_ai("total_tokens"),
    *("llm.token_count.total", "llm.usage.total_tokens", "ai.usage.totalTokens", "codex.usage.total_tokens"),
    *_packed("total", "total_tokens"),
)
_CACHE_READ = (
    *_gen_ai("cache_read.input_tokens", "cache_read_input_tokens", "cache_read_tokens", "cached_tokens"),
    *_gen_ai("input_tokens.cached", "input_cached_tokens", "cached_input_tokens"),
    *_gen_ai("prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens"),
    *_gen_ai("details.cache_read_tokens", "details.cache_read_input_tokens"),
    *_gen_ai("details.cached_tokens", "details.cached_content_tokens"),
    *("llm.token_count.prompt_details.cache_read", "llm.token_count.prompt_details.cache_input"),
    *("ai.usage.cachedInputTokens", "ai.usage.inputTokenDetails.cacheReadTokens"),
    *_packed("cache_read_input_tokens", "input_cache_read", "input_cached_tokens", "cached_tokens"),
    *_packed("prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens"),
)
_CACHE_WRITE = (
    *_gen_ai("cache_creation.input_tokens", "cache_creation_input_tokens", "cache_creation_tokens"),
    *_gen_ai("cache_write.input_tokens", "cache_write_input_tokens", "cache_write_tokens", "input_tokens.cache_write"),
    *_gen_ai("details.cache_write_tokens", "details.cache_creation_input_tokens"),
    *("llm.token_count.prompt_details.cache_write", "ai.usage.inputTokenDetails.cacheWriteTokens"),
    *_packed("cache_creation_input_tokens", "input_cache_creation"),
)
_REASONING = (
    *_gen_ai("reasoning.output_tokens", "reasoning_tokens", "output_tokens.reasoning"),
    *_gen_ai("details.reasoning_tokens", "details.thoughts_tokens"),
    *("llm.token_count.completion_details.reasoning", "llm.usage.reasoning_tokens"),
    *("ai.usage.reasoningTokens", "ai.usage.outputTokenDetails.reasoningTokens", "codex.usage.reasoning_output_tokens"),
    *_packed("output_reasoning", "output_reasoning_tokens", "reasoning_tokens"),
    *_packed("completion_tokens_details.reasoning_tokens", "output_tokens_details.reasoning_tokens"),
)
# Claude Code's names for Anthropic's counts, whose input leaves the cache out.
_PLAIN = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_creation_tokens")
# Not pydantic-ai's `operation.cost`, which is an estimate from the same price list as ours.
_DOLLARS = ("llm.cost.total", "gen_ai.usage.cost", "gen_ai.usage.total_cost", "gen_ai.cost.total_cost")
_DOLLAR_PARTS = ("llm.cost.prompt", "llm.cost.completion")
_ADK = "gcp.vertex.agent.invocation_id"
# Their APIs bill reasoning as output, and count it only in the total.
_REASON_OUTSIDE = ("gemini", "grok")

_COUNTS = frozenset((*_INPUT, *_OUTPUT, *_CACHE_READ, *_PACKED_COUNTS, _PLAIN[0]))
_COSTS = frozenset((*_DOLLARS, *_DOLLAR_PARTS, *_PACKED_COSTS))
USAGE_KEYS = (*_COUNTS, *_COSTS, *_TOTAL, *_CACHE_WRITE, *_REASONING, *_PLAIN, _ADK)


def tokens_in_span(attributes: Attributes, model: str | None, *, is_embedding: bool) -> Tokens | None:
    """None if it has no count above zero, which is how some instruments write "not known"."""
    if _COUNTS.isdisjoint(attributes):
        return None
    if packed := fields_of(attributes, _PACKED_COUNTS):
        attributes = attributes | {f"packed.{name}": value for name, value in packed.items()}
    is_plain = bool(model) and _PLAIN[0] in attributes and (_PLAIN[2] in attributes or not count_of(attributes, _INPUT))
    names = [(name,) for name in _PLAIN] if is_plain else [_INPUT, _OUTPUT, _CACHE_READ, _CACHE_WRITE]
    sent, written, cache_read, cache_write = (count_of(attributes, keys) for keys in names)
    if not (sent or written or cache_read or cache_write):
        return None
    written = 0 if is_embedding else written
    reasoning, total = count_of(attributes, _REASONING), count_of(attributes, _TOTAL)
    if sent and written and reasoning and not total and _has_reasoning_twice(attributes):
        total = sent + written - reasoning
    # Langfuse's own fields do not overlap.
    are_apart = "input" in packed and count_of(attributes, _INPUT[:-3]) is None
    tokens = tokens_of(
        sent,
        written,
        total=total,
        cache_read=cache_read,
        cache_write=cache_write,
        reasoning=reasoning,
        cache_is_outside=is_plain or are_apart,
        reasoning_is_outside=are_apart,
    )
    tokens.input = tokens.input if 0 < (tokens.input or 0) <= limits.TOKENS else None
    return _with_rest_of(total or 0, tokens, model or "")


def _has_reasoning_twice(attributes: Attributes) -> bool:
    """ADK adds reasoning to an output count that, coming from OpenAI through LiteLLM, already holds it."""
    return _ADK in attributes and (text_of(attributes, ["gen_ai.request.model"]) or "").startswith("openai/")


def _with_rest_of(total: int, tokens: Tokens, model: str) -> Tokens:
    """Takes account of what a total has beyond all the span's counts."""
    if tokens.input is None or tokens.output is None or (rest := total - tokens.input - tokens.output) <= 0:
        return tokens
    if not tokens.reasoning and any(family in model.lower() for family in _REASON_OUTSIDE):
        return replace(tokens, output=tokens.output + rest, reasoning=rest)
    return replace(tokens, tokens_known=False)


def dollars_in_span(attributes: Attributes) -> float | None:
    """Instruments write 0 for a model that they have no price for."""
    if _COSTS.isdisjoint(attributes):
        return None
    whole = amount_of(attributes, _DOLLARS) or amount_of(fields_of(attributes, _PACKED_COSTS), ("total", "total_cost"))
    sent, written = (amount_of(attributes, [key]) for key in _DOLLAR_PARTS)
    return whole or (sent + written if sent and written else None)
