"""A span's token counts. Every convention puts the cache inside input, and reasoning inside output."""

from supervise.base import limits
from supervise.readers.sources.otel.attributes import count_of, text_of
from supervise.readers.sources.otel.records import Attributes
from supervise.schema.journal import Tokens


def _gen_ai(*names: str) -> tuple[str, ...]:
    return tuple(f"gen_ai.{group}.{name}" for group in ("usage", "aggregated_usage") for name in names)


_INPUT = (
    *_gen_ai("input_tokens", "prompt_tokens"),
    *("llm.token_count.prompt", "ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens"),
)
_OUTPUT = (
    *_gen_ai("output_tokens", "completion_tokens"),
    *("llm.token_count.completion", "ai.usage.outputTokens", "ai.usage.completionTokens"),
)
_CACHE_READ = (
    *_gen_ai("cache_read.input_tokens", "cache_read_input_tokens", "details.cache_read_tokens"),
    *("llm.token_count.prompt_details.cache_read", "ai.usage.cachedInputTokens"),
)
_CACHE_WRITE = (
    *_gen_ai("cache_creation.input_tokens", "cache_creation_input_tokens", "details.cache_write_tokens"),
    *_gen_ai("cache_write.input_tokens", "cache_write_input_tokens"),
    *("llm.token_count.prompt_details.cache_write", "ai.usage.inputTokenDetails.cacheWriteTokens"),
)
_REASONING = (
    *_gen_ai("reasoning.output_tokens"),
    *("llm.token_count.completion_details.reasoning", "ai.usage.reasoningTokens"),
)
_ADK = "gcp.vertex.agent.invocation_id"
_COUNTS = frozenset((*_INPUT, *_OUTPUT, *_CACHE_READ))

USAGE_KEYS = (*_COUNTS, *_CACHE_WRITE, *_REASONING, _ADK)


def tokens_of(attributes: Attributes, *, is_embedding: bool) -> Tokens | None:
    """None if it has no count above zero, which is how some instruments write "not known"."""
    if _COUNTS.isdisjoint(attributes):
        return None
    sent, written = count_of(attributes, _INPUT), count_of(attributes, _OUTPUT)
    cache_read, cache_write = count_of(attributes, _CACHE_READ), count_of(attributes, _CACHE_WRITE)
    reasoning = count_of(attributes, _REASONING)
    cached = (cache_read or 0) + (cache_write or 0)
    if not (sent or written or cached):
        return None
    if sent is not None and cached > sent:
        # Some instruments pass on Anthropic's and Bedrock's input, which leaves the cache out.
        sent = sent + cached if sent + cached <= limits.TOKENS else None
    if written and reasoning and written >= 2 * reasoning and _has_reasoning_twice(attributes):
        written -= reasoning
    return Tokens(sent or None, 0 if is_embedding else written, cache_read, cache_write, reasoning=reasoning)


def _has_reasoning_twice(attributes: Attributes) -> bool:
    """ADK adds reasoning to an output count that, coming from OpenAI through LiteLLM, already holds it."""
    return _ADK in attributes and (text_of(attributes, ["gen_ai.request.model"]) or "").startswith("openai/")
