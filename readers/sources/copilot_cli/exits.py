"""The program's running totals, and what one exit added to them."""

from typing import TypeAlias

from msgspec import Struct

from supervise.readers.sources.copilot_cli.lines import Data, ModelMetrics
from supervise.record.journal import Tokens

ByModel: TypeAlias = dict[str, Tokens]

_COUNTS = ("input", "output", "cache_read", "cache_write", "reasoning")


class Counts(Struct):
    """None is a figure that is not known."""

    requests: int = 0
    usd: float | None = 0.0
    models: ByModel | None = {}
    agents: dict[str, ByModel] = {}

    def since(self, before: "Counts") -> "Counts":
        usd = None if self.usd is None or before.usd is None or self.usd < before.usd else self.usd - before.usd
        models = None if self.models is None or before.models is None else _since(self.models, before.models)
        shares = {key: _since(own, before.agents.get(key, {})) for key, own in self.agents.items()}
        agents = {key: share for key, share in shares.items() if share and models}
        return Counts(max(0, self.requests - before.requests), usd, models, agents)


def counts_at_exit(data: Data) -> Counts | None:
    """None if they cannot be read."""
    if data.model_metrics is None or (models := _by_model(data.model_metrics)) is None:
        return None
    agents = {key: _by_model(one.model_metrics) or {} for key, one in (data.agent_metrics or {}).items()}
    return Counts(sum(one.requests.count or 0 for one in data.model_metrics.values()), data.usd, models, agents)


def _by_model(metrics: dict[str, ModelMetrics]) -> ByModel | None:
    models = {model: one.usage.tokens for model, one in metrics.items() if one.requests.count is not None}
    is_whole = len(models) == len(metrics) and all(None not in (one.input, one.output) for one in models.values())
    return models if is_whole else None


def _since(now: ByModel, before: ByModel) -> ByModel | None:
    """Without the models that were not used again. None if a count fell."""
    added = {}
    for model in now | before:
        total, earlier, rest = now.get(model, Tokens(0, 0)), before.get(model, Tokens()), Tokens()
        for name in _COUNTS:
            if (count := getattr(total, name)) is not None:
                if (more := count - (getattr(earlier, name) or 0)) < 0:
                    return None
                setattr(rest, name, more)
        if rest.input or rest.output or model not in before:
            added[model] = rest
    return added
