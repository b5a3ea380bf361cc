"""The run's table of priced calls, and its sums for each node, the supervisor and all workers.

Each record is priced once, into one `Share`. Every split of the spend groups those shares or their calls.
"""

from collections import defaultdict

from msgspec import Struct

from supervise.base.measured import Unavailable, dollars, is_not_applicable, or_none
from supervise.base.prices import Prices
from supervise.metrics.spend.estimates import Estimator, PricedCall, needs_estimate, price_key, priced_as
from supervise.metrics.spend.scaled_prices import scaled_prices
from supervise.metrics.spend.tally import (
    DOLLARS,
    EVERYTHING,
    TOKENS,
    TOKENS_OUT,
    Tally,
    add_up,
    tally_calls,
)
from supervise.metrics.steps.scan import tokens_of
from supervise.metrics.time.wall import started_at
from supervise.parse.own_spend import STORE
from supervise.record.journal import Event, Spend, Tokens
from supervise.record.run_files import WorkerTotal
from supervise.record.tree import Journal, Node, Tree

_JUDGE = Node("judge", "judge", Event())


class Share(Struct, gc=False):
    """What one agent spent on one model, or one row of the run's rest: what its known total has beyond the agents."""

    node: Node
    model: str | None
    # In the journal's order.
    calls: list[PricedCall]
    # As a part of the run's total, which may make up for what its calls lack.
    tally: Tally


class Spending(Struct):
    estimator: Estimator
    shares: dict[Node, list[Share]]
    by_node: dict[str, Tally]
    rest: Tally
    brain: Tally
    workers: Tally
    run: Tally
    brain_source: str = "none"
    workers_source: str = "none"
    _by_record: dict[Node, dict[int, PricedCall]] = {}

    def priced(self, record: Event, node: Node) -> PricedCall:
        """The table's row for one of the node's records or steps."""
        if node not in self._by_record:
            self._by_record[node] = {id(call.record): call for share in self.shares[node] for call in share.calls}
        return self._by_record[node][id(record)]

    def of_call(self, record: Event, node: Node) -> Tally:
        return tally_calls([self.priced(record, node)], "a call's row")

    def of_judge(self, calls: list[Event]) -> Tally:
        return tally_calls(self.estimator.price(calls, _JUDGE), "the grader")


def models_to_price(tree: Tree) -> set[str]:
    """The models that have tokens with no recorded price, and those of steps, whose recorded price rates split."""
    journal = or_none(tree.journal)
    names = {price_key(call, _JUDGE) or "" for call in or_none(tree.judge_calls) or () if needs_estimate(call)}
    nodes = journal.spenders if journal else ()
    for node in nodes:
        for record in node.records:
            is_new = record.provider or not record.model or record.model not in names
            if is_new and (needs_estimate(record) or (node.has_steps and tokens_of(record).input)):
                names.add(price_key(record, node) or "")
    if journal and _recovered_spend(tree, journal):
        names.add(tree.account.state.worker_model or "")
    return names - {""}


def spending(tree: Tree, prices: Prices) -> Spending:
    journal, name = tree.journal, tree.bundle.journal_name
    if isinstance(journal, Unavailable):
        unknown = Tally()
        unknown.mark_partial(EVERYTHING, journal)
        return Spending(Estimator(prices, None), {}, {}, Tally(), unknown, unknown, unknown)

    start, closing = started_at(tree), tree.account.state.result
    if closing and closing.models:
        prices = scaled_prices(prices, closing.models, journal, start)
    estimator = Estimator(prices, start)
    shares = {node: _shares_of(node, tree, estimator) for node in journal.nodes.values()}
    by_node = {node.id: add_up([share.tally for share in own]) for node, own in shares.items()}
    brain, workers = by_node[journal.root.id], add_up([by_node[worker.id] for worker in journal.workers])
    sources = {worker.spend_source for worker in journal.workers} - {None}
    workers_source = " and ".join(STORE if source == STORE else name for source in sorted(map(str, sources)))
    rest = Tally()
    if journal.rest:
        shares[journal.rest] = [
            Share(journal.rest, priced_as(call.record, journal.rest), [call], tally_calls([call], name))
            for call in estimator.price(journal.rest.rests, journal.rest)
        ]
        rest = add_up([share.tally for share in shares[journal.rest]])
        for node in filter(journal.shares_rest, journal.nodes.values()):
            for share in shares[node]:
                share.tally = share.tally.within(rest)
        if journal.rest_is_workers:
            workers, workers_source = add_up([workers.within(rest), rest]), name
    elif recovered := _recovered_spend(tree, journal):
        _use_recovered(workers, recovered, tree, estimator)
        workers_source = tree.account.worker_total_source
    run = add_up([brain, workers])
    if journal.rest and not journal.rest_is_workers:
        run = add_up([run.within(rest), rest])
    if not (journal.workers or journal.rest) and _is_own_total(brain, tree):
        for tally in (brain, run, *(share.tally for share in shares[journal.root])):
            tally.mark_whole(DOLLARS)
    for reason in journal.lost_spend:
        for tally in (brain, workers, run):
            tally.mark_partial(EVERYTHING, reason)
    brain_source, workers_source = name if journal.root.spend_source else "none", workers_source or "none"
    return Spending(estimator, shares, by_node, rest, brain, workers, run, brain_source, workers_source)


def _is_own_total(tally: Tally, tree: Tree) -> bool:
    """If its dollars come to all that the harness says was spent, none are missing, whichever calls carry them."""
    closing = tree.account.state.result
    if not (closing and closing.spent_usd and closing.covers_every_call) or closing.is_floor:
        return False
    return not tally.estimated_usd and dollars(tally.usd) == dollars(closing.spent_usd)


def source_of(node: Node, tree: Tree) -> str:
    """Where a node's records are from, as a reason names it."""
    return f"the {STORE}" if node.spend_source == STORE else tree.bundle.journal_name


def _shares_of(node: Node, tree: Tree, estimator: Estimator) -> list[Share]:
    """A marker of unknown spend is in every share, since that may have gone to any of the node's models."""
    groups: dict[str | None, list[Event]] = defaultdict(list)
    markers = []
    for record in node.records:
        if record.marker and not record.spend:
            markers.append(record)
        else:
            groups[priced_as(record, node)].append(record)
    shares, source = [], source_of(node, tree)
    for model, records in groups.items() or [(node.model, [])]:
        calls = estimator.price(records + markers, node)
        shares.append(Share(node, model, calls, _mark_unmeasured(tally_calls(calls, source), node, tree)))
    if node.rests:
        rest = tally_calls(estimator.price(node.rests, node), source)
        for share in shares:
            share.tally = share.tally.within(rest)
    return shares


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
        priced = estimator.estimate(Event(spend=Spend(tokens)), tree.account.state.worker_model)
        workers.estimated_usd = priced.estimate or 0.0
    workers.tokens_in = max(workers.tokens_in, tokens.input or 0)
    workers.tokens_out = max(workers.tokens_out, tokens.output or 0)
