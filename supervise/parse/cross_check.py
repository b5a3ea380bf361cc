"""What a run's other files show to be missing from its journal."""

from supervise.base.findings import Note
from supervise.base.measured import dollars
from supervise.base.text import counted
from supervise.parse.losses import lose_rows
from supervise.record.journal import Spend
from supervise.record.tree import Account, Journal, WorkerFiles

_SAME_WITHIN = 0.01


def check_rows(journal: Journal, account: Account, name: str) -> None:
    workers = journal.workers
    # Only a run that says that it is still going may yet finish its last line.
    if journal.cut_off and not account.is_pending:
        lose_rows(journal, journal.cut_off)
    for worker in workers:
        if worker.files and worker.outcome:
            worker.files.damage = worker.files.damage or worker.files.cut_off
    if (counts := account.state.worker_counts) and counts.spawned != len(workers):
        lose_rows(journal, "the run does not list its workers", ("workers", "ends", "steers"))
    # The other files may be about the journal's other runs.
    if journal.foreign:
        return
    if (stated := account.worker_count or 0) > len(workers):
        lose_rows(journal, f"result.json counts {stated} workers, and {name} only {len(workers)}", ("spend", "workers"))
    elif account.worker_count == len(workers):
        journal.lost_workers.clear()
    if (stated := account.settled_count or 0) > (closed := sum(len(worker.closes) for worker in workers)):
        lose_rows(journal, f"result.json counts {stated} finished workers, and {name} only {closed}", ("spend", "ends"))
    for key in account.ended_nodes:
        if key not in journal.nodes:
            lose_rows(journal, f"result.json has a worker that {name} lacks", ("spend", "workers"))
        elif key != journal.root.id and not journal.nodes[key].outcome:
            lose_rows(journal, f"result.json has a worker's end that {name} lacks", ("spend", "ends"))


def check_total(journal: Journal, account: Account, unmatched: list[WorkerFiles], name: str) -> Note | None:
    """A closing total above the journal's own sum shows that rows are missing. Gives the finding, if there is one."""
    closing, total, workers = account.state.result, account.runtime_total, journal.workers
    if closing and closing.spent_usd and not closing.covers_every_call and account.has_ended and not total:
        total = Spend(usd=closing.spent_usd)
    if total is None:
        return None
    spends = [record.spend or Spend() for node in journal.nodes.values() for record in node.records]
    usd = sum([spend.usd or 0.0 for spend in spends])
    if total.usd and _differs(total.usd, usd):
        stated, summed, is_short = f"${dollars(total.usd)}", f"${dollars(usd)}", total.usd > usd
    elif _is_counted(total) and _differs(_tokens(total), tokens := sum(map(_tokens, spends))):
        stated, summed, is_short = f"{_tokens(total):,} tokens", f"{tokens:,}", _tokens(total) > tokens
    else:
        return None
    where = "result.json" if account.runtime_total else account.state_source
    note = Note("spend-mismatch", f"The run's total is {stated}, but its records add up to {summed}", where=where)
    if not is_short:
        # A lower figure in state.json may be the brain's alone, which the economics block looks into.
        return note if account.runtime_total else None
    # Logs alone prove nothing: one that matches nobody may be left from another run, or be a worker's that has none.
    extra = sum(files.started_at is not None for files in unmatched) - sum(not worker.files for worker in workers)
    is_explained = bool(journal.lost_spend) or not all(node.spend_source for node in journal.nodes.values())
    if extra > 0:
        lose_rows(journal, f"workers/ has logs of {counted(extra, 'more worker')} than {name}")
    elif any(not worker.outcome and worker.files and worker.files.has_finished for worker in workers):
        lose_rows(journal, f"a worker's log has an end that {name} lacks", ("spend", "ends"))
    elif not is_explained and (account.runtime_total or all(spend.usd and spend.usd_known for spend in spends)):
        hides = ("spend",) if all(worker.outcome for worker in workers) else ("spend", "ends")
        lose_rows(journal, f"the total in {where} is more than {name} adds up to", hides)
    else:
        return None
    return None if is_explained else note


def _is_counted(spend: Spend) -> bool:
    return bool(spend.tokens and spend.tokens.input and spend.tokens.output is not None)


def _tokens(spend: Spend) -> int:
    return (spend.tokens.input or 0) + (spend.tokens.output or 0) if spend.tokens else 0


def _differs(stated: float, summed: float) -> bool:
    return abs(stated - summed) > _SAME_WITHIN * summed + 1e-12
