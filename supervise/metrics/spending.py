"""The spend of every node, of the brain, and of all workers."""

from collections import defaultdict

from msgspec import Struct

from supervise.base.measured import Unavailable, is_not_applicable, or_none
from supervise.base.prices import Price, Prices
from supervise.metrics.estimates import Estimator, RatesUsed, needs_estimate, priced_as
from supervise.metrics.scaled_prices import scaled_prices
from supervise.metrics.step_scan import scan_steps
from supervise.metrics.tally import (
    DOLLARS,
    EVERYTHING,
    TOKENS,
    TOKENS_OUT,
    Accountant,
    Tally,
    add_up,
)
from supervise.metrics.wall import started_at
from supervise.parse.own_spend import STORE
from supervise.schema.documents import WorkerTotal
from supervise.schema.journal import Event, Spend, Tokens
from supervise.schema.tree import Journal, Node, Tree

NO_MODEL_NAMED = "a part of the run's total names no model"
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
    # By model, what is in `run` and in no node.
    unsplit: dict[str | None, Tally] = {}
    # By model, what the workers' total has beyond their own records. Empty if no total is known.
    unassigned: dict[str | None, Tally] = {}

    def in_workers_total(self, shares: dict[str | None, Tally]) -> dict[str | None, Tally]:
        """A worker's shares, for a sum that has the unassigned spend too."""
        if not self.unassigned:
            return shares
        rest = add_up(list(self.unassigned.values()))
        return {model: share.within(rest) for model, share in shares.items()}

    def of_judge(self, calls: list[Event]) -> Tally:
        return self.accountant.tally(calls, _JUDGE, "the grader")


def models_to_price(tree: Tree) -> set[str]:
    """The models that have tokens with no recorded price."""
    journal = or_none(tree.journal)
    names = {priced_as(call, _JUDGE) for call in or_none(tree.judge_calls) or () if needs_estimate(call)}
    nodes = journal.spenders if journal else ()
    names |= {priced_as(row, journal.root) for row in journal.unsplit} if journal else set()
    for node in nodes:
        for record in node.records:
            if (name := priced_as(record, node)) not in names and needs_estimate(record):
                names.add(name)
        # Rates are also needed to say what a lost cache or a large result added to a call's recorded price.
        if node.has_steps and any(record.spend and record.spend.usd for record in node.records):
            scan = scan_steps(node, tree)
            calls = [miss.call for miss in scan.misses] + [growth.call for growth in scan.growths]
            names |= {priced_as(scan.rows[call], node) for call in calls}
    if journal and _recovered_spend(tree, journal):
        names.add(tree.account.state.worker_model)
    return {name for name in names if name}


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
    unassigned: dict[str | None, Tally] = {}
    if journal.unassigned:
        for row in journal.unassigned.records:
            model, share = priced_as(row, journal.unassigned), accountant.tally([row], journal.unassigned, name)
            unassigned[model] = add_up([unassigned.get(model, Tally()), share])
        rest = add_up(list(unassigned.values()))
        workers, workers_source = add_up([workers.within(rest), rest]), name
    elif recovered := _recovered_spend(tree, journal):
        _use_recovered(workers, recovered, tree, estimator)
        workers_source = tree.account.worker_total_source
    for reason in journal.lost_spend:
        brain.mark_partial(EVERYTHING, reason)
        workers.mark_partial(EVERYTHING, reason)
    brain_source = name if journal.root.spend_source else "none"
    unsplit: dict[str | None, Tally] = {}
    for row in journal.unsplit:
        model = priced_as(row, journal.root)
        unsplit[model] = add_up([unsplit.get(model, Tally()), accountant.tally([row], journal.root, name)])
    run = add_up([brain, workers, *unsplit.values()])
    if unsplit:
        run.complete(journal.unsplit)
    return Spending(
        by_node,
        shares,
        brain,
        workers,
        run,
        brain_source,
        workers_source or "none",
        estimator.used,
        accountant,
        unsplit,
        unassigned,
    )


def _tallies_by_model(node: Node, tree: Tree, accountant: Accountant) -> dict[str | None, Tally]:
    """A node's own spend. Where some of it is unknown, that may have gone to any of its models."""
    source = f"the {STORE}" if node.spend_source == STORE else tree.bundle.journal_name
    groups: dict[str | None, list[Event]] = defaultdict(list)
    markers, rests = [], []
    for record in node.records:
        if record.marker and not record.spend:
            markers.append(record)
        else:
            groups[record.model or priced_as(record, node)].append(record)
            if record.completes == "node":
                rests.append(record)
    tallies = {
        model: _mark_unmeasured(accountant.tally(records + markers, node, source), node, tree)
        for model, records in (groups.items() or [(node.model, [])])
    }
    for tally in tallies.values() if rests else ():
        tally.complete(rests)
    if not node.remainders:
        return tallies
    rest = accountant.tally(node.remainders, node, source)
    return {model: share.within(rest) for model, share in tallies.items()}


def lacks_a_model(journal: Journal) -> bool:
    """Whether part of a known total names no model, so that it may be any model's."""
    rows = journal.root.remainders + (journal.unassigned.remainders if journal.unassigned else ())
    return any(not priced_as(row, journal.root) and needs_estimate(row) for row in rows)


def workers_type(journal: Journal) -> str | None:
    """The agent type that all workers have, if there is one. Their unassigned spend is then that type's."""
    kinds = {worker.spawn.agent_type for worker in journal.workers}
    return kinds.pop() if len(kinds) == 1 else None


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
