"""The spend of every node, of the brain, and of all workers."""

from collections import defaultdict

from msgspec import Struct

from supervise.base.measured import Unavailable, is_not_applicable, or_none
from supervise.base.prices import Price, Prices
from supervise.metrics.spend.estimates import Estimator, RatesUsed, needs_estimate, price_key, priced_as
from supervise.metrics.spend.scaled_prices import scaled_prices
from supervise.metrics.spend.tally import (
    DOLLARS,
    EVERYTHING,
    TOKENS,
    TOKENS_OUT,
    Accountant,
    Tally,
    add_up,
)
from supervise.metrics.steps.scan import scan_steps
from supervise.metrics.time.wall import started_at
from supervise.parse.own_spend import STORE
from supervise.record.journal import Event, Spend, Tokens
from supervise.record.run_files import WorkerTotal
from supervise.record.tree import Journal, Node, Tree

_JUDGE = Node("judge", "judge", Event())


class Spending(Struct):
    by_node: dict[str, Tally]
    by_node_and_model: dict[str, dict[str | None, Tally]]
    brain: Tally
    workers: Tally
    run: Tally
    brain_source: str
    workers_source: str
    rates_used: dict[RatesUsed, Price]
    accountant: Accountant
    # By model, what the run's known total has beyond its nodes.
    rest: dict[str | None, Tally] = {}

    def beside_rest(self, share: Tally) -> Tally:
        """The share of a node that may have spent some of the rest, for a sum that has all of that too."""
        return share.within(add_up(list(self.rest.values())))

    def of_judge(self, calls: list[Event]) -> Tally:
        return self.accountant.tally(calls, _JUDGE, "the grader")


def models_to_price(tree: Tree) -> set[str]:
    """The models that have tokens with no recorded price."""
    journal = or_none(tree.journal)
    names = {price_key(call, _JUDGE) or "" for call in or_none(tree.judge_calls) or () if needs_estimate(call)}
    nodes = journal.spenders if journal else ()
    for node in nodes:
        has_prices = False
        for record in node.records:
            if record.spend and record.spend.usd:
                has_prices = True
            elif (record.provider or not record.model or record.model not in names) and needs_estimate(record):
                names.add(price_key(record, node) or "")
        # Rates are also needed to say what a lost cache or a large result added to a call's recorded price.
        if node.has_steps and has_prices:
            scan = scan_steps(node, tree)
            calls = [miss.call for miss in scan.misses] + [growth.call for growth in scan.growths]
            names |= {price_key(scan.call(call), node) or "" for call in calls}
    if journal and _recovered_spend(tree, journal):
        names.add(tree.account.state.worker_model or "")
    return names - {""}


def spending(tree: Tree, prices: Prices) -> Spending:
    journal, name = tree.journal, tree.bundle.journal_name
    if isinstance(journal, Unavailable):
        unknown = Tally()
        unknown.mark_partial(EVERYTHING, journal)
        return Spending({}, {}, unknown, unknown, unknown, "none", "none", {}, Accountant(Estimator(prices, None)))

    start, closing = started_at(tree), tree.account.state.result
    if closing and closing.models:
        prices = scaled_prices(prices, closing.models, journal, start)
    estimator = Estimator(prices, start)
    accountant = Accountant(estimator)
    shares = {key: _tallies_by_model(node, tree, accountant) for key, node in journal.nodes.items()}
    by_node = {key: add_up(list(own.values())) for key, own in shares.items()}
    brain, workers = by_node[journal.root.id], add_up([by_node[worker.id] for worker in journal.workers])
    sources = {worker.spend_source for worker in journal.workers} - {None}
    workers_source = " and ".join(STORE if source == STORE else name for source in sorted(map(str, sources)))
    rest: dict[str | None, Tally] = {}
    if journal.rest:
        for row in journal.rest.rests:
            model, share = priced_as(row, journal.rest), accountant.tally([row], journal.rest, name)
            rest[model] = add_up([rest.get(model, Tally()), share])
        if journal.rest_is_workers:
            workers, workers_source = _with_rest(workers, rest), name
    elif recovered := _recovered_spend(tree, journal):
        _use_recovered(workers, recovered, tree, estimator)
        workers_source = tree.account.worker_total_source
    run = add_up([brain, workers])
    if rest and not journal.rest_is_workers:
        run = _with_rest(run, rest)
    for reason in journal.lost_spend:
        for tally in (brain, workers, run):
            tally.mark_partial(EVERYTHING, reason)
    brain_source, workers_source = name if journal.root.spend_source else "none", workers_source or "none"
    return Spending(
        by_node, shares, brain, workers, run, brain_source, workers_source, estimator.used, accountant, rest
    )


def _with_rest(nodes: Tally, by_model: dict[str | None, Tally]) -> Tally:
    rest = add_up(list(by_model.values()))
    return add_up([nodes.within(rest), rest])


def _tallies_by_model(node: Node, tree: Tree, accountant: Accountant) -> dict[str | None, Tally]:
    """A node's own spend. Where some of it is unknown, that may have gone to any of its models."""
    source = f"the {STORE}" if node.spend_source == STORE else tree.bundle.journal_name
    groups: dict[str | None, list[Event]] = defaultdict(list)
    markers = []
    for record in node.records:
        if record.marker and not record.spend:
            markers.append(record)
        else:
            groups[priced_as(record, node)].append(record)
    tallies = {
        model: _mark_unmeasured(accountant.tally(records + markers, node, source), node, tree)
        for model, records in (groups.items() or [(node.model, [])])
    }
    if not node.rests:
        return tallies
    rest = accountant.tally(node.rests, node, source)
    return {model: share.within(rest) for model, share in tallies.items()}


def _mark_unmeasured(tally: Tally, node: Node, tree: Tree) -> Tally:
    name, is_root = tree.bundle.journal_name, node.parent_id is None
    if node.spend_source is None:
        dollars_recorded = tally.usd > 0 and not tally.partial & DOLLARS and not is_root
        tally.reasons, tally.partial = {}, 0
        reason = f"{name} records no spend for the supervisor" if is_root else _why_unmeasured(node, tree)
        tally.mark_partial(TOKENS if dollars_recorded else EVERYTHING, reason)
    elif node.outcome is None and not (is_root or node.lacks_outcome):
        tally.mark_partial(EVERYTHING, "a worker has no recorded end, so it may have spent more")
    return tally


def _why_unmeasured(worker: Node, tree: Tree) -> str:
    lacks, store = f"{tree.bundle.journal_name} has no tokens for a worker", tree.bundle.stored_sessions
    if not isinstance(store, Unavailable):
        return f"{lacks}, and the {STORE} has no session in its folder and time" if worker.cwd else lacks
    return lacks if is_not_applicable(store) else f"{lacks}, and {store.unavailable}"


def _recovered_spend(tree: Tree, journal: Journal) -> WorkerTotal | None:
    """The runner's own total for the workers, which outlives their store. It is used only when that is gone."""
    recovered = tree.account.worker_total
    if not recovered or not (recovered.tokens_in or recovered.tokens_out):
        return None
    sources = {worker.spend_source for worker in journal.workers}
    return recovered if None in sources and STORE not in sources else None


def _use_recovered(workers: Tally, recovered: WorkerTotal, tree: Tree, estimator: Estimator) -> None:
    """The recovered total may overlap the journal's tokens, so the larger of the two stands."""
    tokens = Tokens(recovered.tokens_in or 0, recovered.tokens_out or 0)
    if not (workers.tokens_in or workers.tokens_out or workers.usd):
        workers.reasons, workers.partial = {}, 0
        exact = TOKENS_OUT if recovered.tokens_out is not None else 0
        reason = f"{tree.account.worker_total_source} leaves out cached tokens and dollars"
        workers.mark_partial(EVERYTHING & ~exact, reason)
        workers.estimated_usd, _ = estimator.estimate(Event(spend=Spend(tokens)), tree.account.state.worker_model)
    workers.tokens_in = max(workers.tokens_in, tokens.input or 0)
    workers.tokens_out = max(workers.tokens_out, tokens.output or 0)
