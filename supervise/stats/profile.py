"""Adds runs' profiles up into one document, whose cost is that of `usage`."""

from collections import Counter
from collections.abc import Iterable
from heapq import nlargest
from math import fsum

from msgspec.structs import asdict

from supervise.base.measured import Measured, dollars, floored, half_up, known_part, missing, not_applicable, reasons_of
from supervise.documents import profile as documents
from supervise.record.profile import TOP, Changes, RunProfile, Saving, Slice, ToolCost
from supervise.record.slices import Slices, by_type
from supervise.record.usage import RunUsage, UsageTable
from supervise.stats.usage import usage_table

_SLICES = 2000
_LEAST_USD = 1e-6
_NO_STEPS = not_applicable("no steps are recorded")


def profile_document(runs: Iterable[tuple[RunUsage, RunProfile]], changes: Changes) -> documents.Profile:
    """Takes the runs one at a time, and uses their profiles up."""
    total, slices = RunProfile(savings={name: Saving() for name in changes.names}), Slices()
    usages: list[RunUsage] = []
    left_out = Counter[str]()
    for usage, profile in runs:
        _fit_to_cost(profile, usage.known_usd())
        _add(total, profile)
        left_out.update(name for name, saving in profile.savings.items() if saving.why_unknown)
        if len(usages) == 1:
            slices = Slices(map(by_type, slices.at_most(_SLICES)))
        for one in profile.slices:
            one.run_ref = profile.run_ref
            slices.add(by_type(one) if usages else one)
        if len(slices) > 20 * _SLICES:
            slices = Slices(slices.at_most(5 * _SLICES))
        usages.append(usage)
    total.slices, total.has_steps = slices.at_most(_SLICES), total.has_steps or not usages
    return _document(total, usage_table(usages, [], None), left_out)


def _fit_to_cost(profile: RunProfile, cost: float) -> None:
    """The rest of a known total is `other`."""
    placed = fsum(profile.by_cause.values())
    if cost - placed >= _LEAST_USD:
        rest = cost - placed
        profile.by_cause["other"] = profile.by_cause.get("other", 0.0) + rest
        profile.by_token_kind.other += rest
        profile.slices.append(Slice(None, None, "other", None, None, rest, step_usd=rest))


def _add(total: RunProfile, run: RunProfile) -> None:
    total.has_steps |= run.has_steps
    total.lacks_agents |= run.lacks_agents
    total.worker_startup_usd += run.worker_startup_usd
    total.polling_calls += run.polling_calls
    total.polling_usd += run.polling_usd
    total.peak_tokens = max(total.peak_tokens, run.peak_tokens)
    total.top = nlargest(TOP, total.top + run.top, key=lambda piece: (piece.usd, piece.tokens * piece.carried_calls))
    for cause, usd in run.by_cause.items():
        total.by_cause[cause] = total.by_cause.get(cause, 0.0) + usd
    for kind, usd in asdict(run.by_token_kind).items():
        setattr(total.by_token_kind, kind, getattr(total.by_token_kind, kind) + usd)
    for name, own in run.by_tool.items():
        tool = total.by_tool.get(name, ToolCost())
        total.by_tool[name] = ToolCost(tool.calls + own.calls, tool.tokens + own.tokens, tool.usd + own.usd)
    for name, saving in run.savings.items():
        so_far = total.savings[name]
        total.savings[name] = Saving(so_far.usd + saving.usd, so_far.why_unknown or saving.why_unknown)


def _document(total: RunProfile, usage: UsageTable, left_out: Counter[str]) -> documents.Profile:
    cost = usage.total.all_in_usd
    why_floor, why_more_calls = reasons_of(cost), reasons_of(usage.total.calls)
    if total.lacks_agents and not why_more_calls:
        why_more_calls = [missing("an agent's spend is known only as a sum")]

    def amount(usd: float) -> Measured[float]:
        return floored(dollars(usd), why_floor)

    def stepwise(usd: float) -> Measured[float]:
        return floored(dollars(usd), why_floor or why_more_calls) if total.has_steps else _NO_STEPS

    causes = sorted(total.by_cause.items(), key=lambda row: -row[1])
    tools = sorted(total.by_tool.items(), key=lambda row: (-row[1].usd, -row[1].tokens))
    by_tool = [
        documents.ToolCost(tool=name, calls=tool.calls, tokens=tool.tokens, usd=amount(tool.usd))
        for name, tool in tools
    ]
    top = [documents.Piece.model_validate(asdict(piece) | {"usd": amount(piece.usd)}) for piece in total.top]
    kinds = {kind: amount(usd) for kind, usd in asdict(total.by_token_kind).items()}
    return documents.Profile(
        runs=usage.total.sessions,
        all_in_usd=cost,
        estimated_usd=usage.total.estimated_usd,
        by_cause=[documents.CauseCost(cause=cause, usd=amount(usd)) for cause, usd in causes if dollars(usd)],
        by_token_kind=documents.TokenKindCosts(**kinds),
        by_tool=by_tool if total.has_steps else _NO_STEPS,
        top=top if total.has_steps else _NO_STEPS,
        worker_startup_usd=stepwise(total.worker_startup_usd),
        polling_calls=floored(total.polling_calls, why_more_calls) if total.has_steps else _NO_STEPS,
        polling_usd=stepwise(total.polling_usd),
        peak_tokens=floored(total.peak_tokens, why_more_calls) if total.has_steps else _NO_STEPS,
        what_if=[_what_if(name, saving, cost, left_out[name]) for name, saving in total.savings.items()],
        unrecorded_calls=usage.unrecorded_calls,
        slices=[documents.Slice(**asdict(one)) for one in total.slices],
    )


def _what_if(change: str, saving: Saving, cost: Measured[float], left_out: int) -> documents.WhatIf:
    """One run that cannot be replayed does not hide what the others would save."""
    saves = half_up(saving.usd, 6)
    if saving.why_unknown and not saves:
        unknown = missing(saving.why_unknown)
        return documents.WhatIf(change=change, usd=unknown, saves_usd=unknown, runs_left_out=left_out)
    after = floored(dollars(max(0.0, known_part(cost) - saving.usd)), reasons_of(cost))
    return documents.WhatIf(change=change, usd=after, saves_usd=saves, runs_left_out=left_out)
