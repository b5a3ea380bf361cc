"""The table of workers."""

from math import ceil

from supervise.base.measured import Measured, Number, Unavailable, dollars, missing, not_applicable, or_none, unless
from supervise.base.text import counted, error_excerpt, excerpt
from supervise.base.times import iso_or_none
from supervise.documents.rows import Distribution, WorkerRow
from supervise.metrics.facts import Facts
from supervise.metrics.spend.tally import ALL_IN, EVERYTHING, TOKENS_IN, TOKENS_OUT, USD, Tally
from supervise.metrics.time.concurrency import worker_wall_ms
from supervise.record.journal import Event
from supervise.record.tree import Node

_ROOT_STATUS: dict[str | None, str] = {"completed": "done", "failed": "down", "cancelled": "cancelled"}


def per_worker(facts: Facts) -> Measured[list[WorkerRow]]:
    tree = facts.tree
    rows = [_row(worker, facts.spending.by_node[worker.id], facts) for worker in tree.known_workers]
    for files in tree.unmatched_files:
        rows.append(_row(Node("", "", Event(), passed=files.passed, files=files), Tally(partial=EVERYTHING), facts))
    if not rows and tree.account.state.worker_counts:
        return unless(facts.lost_workers, rows)
    return tree.journal if isinstance(tree.journal, Unavailable) and not rows else rows


def root_row(root: Node, facts: Facts) -> WorkerRow:
    """The supervisor, described as a worker is."""
    account, wall = facts.tree.account, or_none(facts.wall)
    own = {
        "worker": "supervisor",
        "label": None,
        "status": _ROOT_STATUS.get(or_none(account.status)),
        "ended_at": iso_or_none(wall.end if wall and account.has_ended else None),
        "wall_ms": or_none(facts.wall_ms),
        "agent_type": "supervisor",
        "task": excerpt(root.task or account.state.task),
    }
    return _row(root, facts.spending.brain, facts).model_copy(update=own)


def _row(worker: Node, tally: Tally, facts: Facts) -> WorkerRow:
    agent = facts.avoidable.agents.get(worker.id)
    files, changed, partial = worker.files, worker.changed, tally.partial
    tokens_in = _recorded(tally.tokens_in, partial & TOKENS_IN)
    tokens_out = _recorded(tally.tokens_out, partial & TOKENS_OUT)
    all_in_usd = _recorded(dollars(tally.all_in_usd), partial & ALL_IN)
    floors = partial and (
        (tokens_in and partial & TOKENS_IN)
        or (tokens_out and partial & TOKENS_OUT)
        or (all_in_usd and partial & ALL_IN)
        or (tally.usd and partial & USD)
    )
    is_whole = worker.has_steps and not worker.lacks_activity
    return WorkerRow(
        worker=worker.name,
        worker_id=worker.id or None,
        parent_id=worker.parent_id,
        label=worker.label or None,
        status=worker.status,
        passed=worker.passed,
        model=worker.model,
        spawned_at=iso_or_none(worker.spawned_at),
        ended_at=iso_or_none(worker.ended_at),
        wall_ms=worker_wall_ms(worker),
        tokens_in=tokens_in,
        tokens_out=tokens_out,
        usd=_recorded(dollars(tally.usd), partial & USD),
        all_in_usd=all_in_usd,
        estimated_usd=None if all_in_usd is None else dollars(tally.estimated_usd),
        partial=bool(floors),
        only_tokens_partial=bool(floors) and not partial & ALL_IN,
        patch_bytes=files.patch_bytes if files else None,
        tool_calls=None if worker.lacks_activity else worker.tool_calls,
        tool_errors=None if worker.lacks_activity else worker.tool_errors,
        files_changed=None if changed is None else sorted(set(changed)),
        task=excerpt(worker.task),
        result=excerpt(worker.result) if worker.result or not files else files.evidence,
        error=error_excerpt(worker.error),
        agent_type=worker.spawn.agent_type,
        calls=tally.calls if is_whole and not worker.lacks_calls else None,
        peak_context=agent.scan.peak_context or None if agent and is_whole else None,
        stuck=agent.was_stuck(tally.all_in_usd) if agent else None,
        status_unknown=worker.lacks_outcome and worker.status is None,
    )


def _recorded(known: Number, is_floor: int) -> Number | None:
    """A floor of zero says nothing, so it is "not recorded"."""
    return None if is_floor and not known else known


def worker_wall_ms_distribution(workers: list[Node]) -> Measured[Distribution]:
    settled = [worker_wall_ms(worker) for worker in workers if worker.settled]
    if not settled:
        return not_applicable("no worker finished")
    times = sorted([ms for ms in settled if ms is not None])
    if len(times) < len(settled):
        return missing(f"the times of {counted(len(settled) - len(times), 'finished worker')} are unreadable")
    n = len(times)
    p50, p90 = times[ceil(50 * n / 100) - 1], times[ceil(90 * n / 100) - 1]
    return Distribution(n=n, min=times[0], p50=p50, p90=p90, max=times[-1], sum=sum(times))
