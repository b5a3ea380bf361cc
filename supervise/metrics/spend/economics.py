"""What the run cost."""

from msgspec.structs import asdict

from supervise.base.findings import Note
from supervise.base.measured import Measured, derive, dollars, floored, known_part, measured, need, not_applicable
from supervise.base.prices import Price
from supervise.documents.blocks import BRAIN_ONLY, OWN_TOTAL, SUM_OF_AGENTS, Decision, Economics, RoleSpend
from supervise.documents.rows import PriceUsed
from supervise.metrics.facts import Facts
from supervise.metrics.overview import all_in_usd, why_beyond_records
from supervise.metrics.profile.causes import usd_by_cause
from supervise.metrics.spend.breakdowns import by_agent_type, by_model
from supervise.metrics.spend.estimates import RatesUsed
from supervise.metrics.spend.mismatch import is_supervisor_only, spend_mismatch
from supervise.metrics.spend.tally import ALL_IN, CACHE_READ, CACHE_WRITE, TOKENS_IN, TOKENS_OUT, USD, Tally
from supervise.metrics.spend.unpriced import unpriced_models
from supervise.metrics.spend.usage import usd_by_day
from supervise.metrics.worker_rows import per_worker, worker_wall_ms_distribution

_NO_TOTAL = not_applicable("no recorded total covers every call")


def measure_economics(facts: Facts, decision: Decision, notes: list[Note]) -> Economics:
    tree, spending = facts.tree, facts.spending
    run = spending.run
    reasons = why_beyond_records(facts)
    total, source = floored(dollars(run.usd), run.why_partial(USD) + reasons), SUM_OF_AGENTS
    all_in, estimated = all_in_usd(facts)

    unattributed: Measured[float] = _NO_TOTAL
    closing = tree.account.state.result
    if closing and closing.spent_usd:
        reasons += run.why_partial(ALL_IN) if closing.is_floor else []
        total, source = floored(dollars(closing.spent_usd), reasons), OWN_TOTAL
        if closing.covers_every_call:
            unattributed = floored(dollars(closing.spent_usd - run.all_in_usd), reasons)
        elif is_supervisor_only(facts, closing.spent_usd):
            source = BRAIN_ONLY

    notes += spend_mismatch(facts)
    judging = derive(tree.judge_calls, spending.of_judge)
    return Economics(
        brain=_role(spending.brain, spending.brain_source),
        workers=_role(spending.workers, spending.workers_source),
        all_in_usd=all_in,
        estimated_usd=estimated,
        unattributed_usd=unattributed,
        judge_usd=derive(judging, lambda tally: tally.amount(ALL_IN, tally.all_in_usd)),
        total_usd=total,
        total_usd_source=source,
        cost_per_accepted_patch_usd=facts.if_supervised(cost_per_accepted_patch_usd(total, decision.accepted)),
        brain_truncations=tree.cut_off_replies,
        worker_wall_ms_distribution=derive(facts.all_workers, worker_wall_ms_distribution),
        per_worker=per_worker(facts),
        prices=[_price_used(used, price) for used, price in spending.estimator.used.items()],
        by_model=by_model(facts),
        by_agent_type=by_agent_type(facts),
        unrecorded_calls=facts.unrecorded_calls,
        unpriced_models=unpriced_models(facts, all_in),
        usd_by_day=usd_by_day(facts),
        usd_by_cause=usd_by_cause(facts, known_part(all_in)),
    )


def _price_used(used: RatesUsed, price: Price) -> PriceUsed:
    model, tier, region, rates = used
    # A caller's own prices may be whole numbers.
    amounts = {name: float(rate) for name, rate in asdict(rates).items() if name != "above"}
    search = None if price.search is None else float(price.search)
    unknown = [str(PriceUsed.model_fields[name].alias) for name in price.lacks]
    return PriceUsed(
        model=model,
        source=price.source,
        above_tokens=rates.above,
        **amounts,
        search=search,
        tier=tier,
        region=region,
        request=float(price.request),
        unknown=unknown,
    )


def _role(tally: Tally, source: str) -> RoleSpend:
    return RoleSpend(
        tokens_in=tally.count(TOKENS_IN, tally.tokens_in),
        tokens_out=tally.count(TOKENS_OUT, tally.tokens_out),
        cache_read=tally.count(CACHE_READ, tally.cache_read),
        cache_write=tally.count(CACHE_WRITE, tally.cache_write),
        usd=tally.amount(USD, tally.usd),
        all_in_usd=tally.amount(ALL_IN, tally.all_in_usd),
        estimated_usd=tally.amount(ALL_IN, tally.estimated_usd),
        source=source,
    )


@measured
def cost_per_accepted_patch_usd(total: Measured[float], accepted: Measured[int]) -> Measured[float]:
    return dollars(need(total) / need(accepted)) if need(accepted) else not_applicable("no patch was accepted")
