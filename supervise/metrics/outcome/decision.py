"""What came back from the workers, and what the supervisor did with it."""

from supervise.base.measured import Reason, derive, floored, not_applicable, reasons_of, unless
from supervise.base.text import counted, shorten
from supervise.documents.blocks import Decision
from supervise.metrics.facts import Facts
from supervise.record.journal import Verdict
from supervise.record.tree import Node


def measure_decision(facts: Facts) -> Decision:
    tree, steering = facts.tree, facts.tree.steering
    settled = [worker for worker in tree.known_workers if worker.settled]
    verdicts = [worker.passed for worker in settled]
    sizes = [worker.files.patch_bytes if worker.files else None for worker in settled if worker.passed]
    unjudged = [*facts.lost_lives, *_missing_verdicts(facts, settled)]
    no_size: list[Reason] = [*reasons_of(tree.bundle.worker_files)] or ["a worker that passed has no patch size"]
    unsized = [*unjudged, *no_size] if None in sizes else unjudged
    with_fates = unless(facts.lost_fates, tree.workers)
    by_status = derive(with_fates, lambda workers: _counts([worker.status for worker in workers]))
    if (counts := tree.account.state.worker_counts) and None not in (counts.done, counts.down, counts.cancelled):
        stated = {"done": counts.done, "down": counts.down, "cancelled": counts.cancelled}
        by_status = {status: count for status, count in stated.items() if count}
    return Decision(
        settled_by_status=by_status,
        settled_verdicts=derive(with_fates, lambda workers: _counts(list(map(_verdict_word, workers)))),
        accepted=floored(sum(map(bool, sizes)), unsized),
        empty_pass=floored(sizes.count(0), unsized),
        rejected=floored(verdicts.count(False), unjudged),
        observe_then_respawn=derive(facts.exact_concurrency, lambda found: found.respawns_with_evidence),
        respawn_without_evidence=derive(facts.exact_concurrency, lambda found: found.respawns_without_evidence),
        review_actions=floored(len(steering.steers) + steering.messages_up, steering.why_partial),
        worker_evidence_bytes=tree.evidence_bytes,
    )


def _counts(words: list[str | None]) -> dict[str, int]:
    counts: dict[str, int] = {}
    for word in words:
        if word is not None:
            counts[word] = counts.get(word, 0) + 1
    return counts


def _verdict_word(worker: Node) -> str | None:
    close = worker.outcome
    if close is None:
        return None
    if close.kind == "cancelled":
        return shorten(close.reason or "cancelled", 80)
    if isinstance(close.verdict, Verdict):
        return None if close.verdict.valid is None else "valid" if close.verdict.valid else "invalid"
    return shorten(close.verdict, 80) if close.verdict else None


def _missing_verdicts(facts: Facts, settled: list[Node]) -> list[Reason]:
    count = len([worker for worker in settled if worker.passed is None and worker.status in ("done", "unknown")])
    if not count:
        return []
    if not facts.tree.traits.gives_verdicts:
        return [not_applicable("a session's workers get no verdict")]
    return [f"{facts.tree.bundle.journal_name} has no verdict for {counted(count, 'worker')} that finished"]
