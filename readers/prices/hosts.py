"""Finds who served a model, from the route before its name: `groq/openai/gpt-oss-120b` was served by Groq."""

import re

# By the price list's name for a host: how other names for it start, without their punctuation.
_OTHER_NAMES = {
    "azure": "azure|azai",
    "fireworks": "fireworks",
    "google": "googlevertex|vertex",
    "groq": "groq",
    "novita": "novita",
    "openrouter": "openrouter",
    "ovhcloud": "ovh",
    "perplexity": "perplexity",
    "together": "together",
    "x-ai": "xai",
    "zai": "zai$",
}
_LOCAL_RUNTIMES = (
    "ollama|(hosted)?vllm|sglang|lmstudio|llamacpp|llamafile|mlx|localai|gpt4all|koboldcpp|oobabooga|xinference|triton"
    "|dockermodelrunner|lemonade|transformerlens|transformers|nnterp|(tgi|jan)$"
)
_OTHER_HOSTS = (
    "hf$|hfinference|huggingface|deepinfra|sambanova|nebius|hyperbolic|replicate|nvidia|nscale|lambda(ai|labs)?$"
    "|anyscale|featherless|friendli|chutes|siliconflow|scaleway|venice|watsonx|ibmwatsonx|sagemaker|awssagemaker"
    "|snowflake|dashscope|volcengine|runpod|cf$"
)
# Clients of these three APIs are pointed at other makers' servers, and still record the API's name as the provider.
SHARED_APIS = {"openai", "anthropic", "google"}


def listed_name(step: str) -> str:
    """One step of a route, as the price list would spell it."""
    return next((name for name, starts in _OTHER_NAMES.items() if re.match(starts, _bare(step))), step)


def has_own_prices(step: str) -> bool:
    """Whether this is a local runtime or a host, as opposed to a gateway or a name that a user made up."""
    return bool(re.match(f"{_LOCAL_RUNTIMES}|{_OTHER_HOSTS}", _bare(step)))


def names_at(host: str, path: list[str]) -> list[str]:
    """What a host may call the model at the end of this path."""
    names = ["/".join(path[start:]) for start in range(len(path))]
    return [*names, f"accounts/fireworks/models/{path[-1]}"] if host == "fireworks" else names


def _bare(step: str) -> str:
    return re.sub(r"[^a-z0-9]", "", step)
