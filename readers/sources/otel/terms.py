"""What a call's price rests on besides its counts: the model that served it, its provider and its service tier."""

from supervise.readers.sources.otel.attributes import name_of
from supervise.readers.sources.otel.records import Attributes

_MODEL = (
    *("gen_ai.response.model", "llm.response.model_name", "llm.model_name", "ai.response.model"),
    *("gen_ai.request.model", "embedding.model_name", "ai.model.id", "model_name"),
    *("langfuse.observation.model.name", "mlflow.llm.model"),
)
# The host comes before `system`, which may name only the API that it speaks.
_PROVIDER = (
    *("gen_ai.provider.name", "llm.provider", "ai.model.provider", "mlflow.llm.provider"),
    *("gen_ai.system", "llm.system"),
)
_TIER = (
    *("openai.response.service_tier", "gen_ai.openai.response.service_tier", "gen_ai.response.service_tier"),
    *("anthropic.response.service_tier", "gen_ai.usage.service_tier"),
)
_ASKED_TIER = ("openai.request.service_tier", "gen_ai.openai.request.service_tier", "gen_ai.request.service_tier")
_STANDARD = ("default", "auto", "standard")

TERM_KEYS = (*_MODEL, *_PROVIDER, *_TIER, *_ASKED_TIER, "model", "speed")


def model_of(attributes: Attributes, *, is_call: bool) -> str | None:
    """Spans of many kinds have a plain `model`."""
    return name_of(attributes, (*_MODEL, "model") if is_call else _MODEL)


def provider_of(attributes: Attributes) -> str | None:
    return name_of(attributes, _PROVIDER)


def tier_of(attributes: Attributes) -> str | None:
    """None for the standard one."""
    if attributes.get("speed") == "fast":
        return "fast"
    return tier if (tier := name_of(attributes, (*_TIER, *_ASKED_TIER))) not in _STANDARD else None
