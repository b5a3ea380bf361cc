"""The spend of a stage that has no trajectory, from Harbor's own sums. They include workers, so no agent has them."""

from supervise.readers.kit.agents import Rest
from supervise.readers.sources.harbor.family import Family
from supervise.readers.sources.harbor.records import AgentResult, ModelUsage
from supervise.readers.sources.harbor.steps import counts_all_tokens, split_model
from supervise.record.journal import Tokens


def add_summary(family: Family, usage: AgentResult | None, dialect: str | None, why: str) -> None:
    """Each model's tokens are priced as that model. Tokens of no known model have no price: it may be a cheap one."""
    root = family.root
    if usage is None or usage.n_input_tokens is None or usage.n_output_tokens is None:
        root.losses.append(why)
        family.closing_usd.append(None)
        if usage and usage.cost_usd:
            family.rests.append(_dollars_alone(usage.cost_usd))
        family.has_gap = True
        return
    if not counts_all_tokens(dialect):
        root.losses.append("Harbor's total leaves out some of this agent's tokens")
    total = usage.n_input_tokens, usage.n_output_tokens, usage.n_cache_tokens or 0
    models = {name: one for name, one in (usage.model_usage or {}).items() if one and any(_counts(one))}
    rest = [whole - sum(_counts(one)[index] for one in models.values()) for index, whole in enumerate(total)]
    # Harbor counts a model that it has no price for as free.
    is_priced = bool(models) and all(one.cost_usd for one in models.values()) and max(rest) <= 0
    if min(rest) < 0 or rest[2] > rest[0]:
        # The models' sums hold repeated steps, so they show only which models ran.
        if len(models) == 1 and max(rest) <= 0:
            models, rest = dict.fromkeys(models, ModelUsage(*total)), [0, 0, 0]
        else:
            models, rest = {}, list(total)
    for name, one in models.items():
        provider, model = split_model(name)
        provider = provider or (root.provider if model == root.model else None)
        tokens = Tokens(one.n_input_tokens, one.n_output_tokens, one.n_cache_tokens)
        family.rests.append(Rest(None, None, model, tokens, provider=provider, usd=one.cost_usd or None))
    if any(rest) or not models:
        cached = None if usage.n_cache_tokens is None else rest[2]
        family.rests.append(Rest(None, None, None, Tokens(rest[0], rest[1], cached)))
        # The rest cost at least what Harbor's dollars have beyond the models'.
        paid = [one.cost_usd or 0.0 for one in models.values()]
        if all(paid) and (more := (usage.cost_usd or 0.0) - sum(paid)) > 0:
            family.rests.append(_dollars_alone(more))
    family.closing_usd.append(usage.cost_usd if is_priced else None)


def _dollars_alone(usd: float) -> Rest:
    return Rest(None, None, None, Tokens(0, 0), usd=usd)


def _counts(usage: ModelUsage) -> tuple[int, int, int]:
    return usage.n_input_tokens or 0, usage.n_output_tokens or 0, usage.n_cache_tokens or 0
