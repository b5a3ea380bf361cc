"""A stream as a bundle."""

from collections.abc import Iterator

from msgspec.structs import replace

from supervise.base.errors import SuperviseError
from supervise.base.times import iso_or_none
from supervise.readers.kit.agents import Agent, Session
from supervise.readers.kit.journal import session_bundle
from supervise.readers.kit.scribe import Scribe
from supervise.readers.kit.transcripts import transcript_of
from supervise.readers.sources.claude_code.replies import mark_reused_ids
from supervise.readers.sources.claude_stream.lines import WorkerStats
from supervise.readers.sources.claude_stream.results import Results, added
from supervise.readers.sources.claude_stream.scanner import Printed, StreamScanner, scan_stream
from supervise.readers.sources.claude_stream.totals import Doubts, rests
from supervise.readers.sources.claude_stream.workers import MISSING_LINES, lacks_a_result, other_agents
from supervise.readers.stores.base import Store
from supervise.readers.stores.watched import report_fault
from supervise.record.bundle import Bundle
from supervise.record.run_files import WorkerCounts
from supervise.record.text import Transcript


def read_stream(source: str, store: Store, path: str) -> Bundle:
    ref = store.ref(path)
    printed = scan_stream(store, path)
    if not printed.root.id:
        raise SuperviseError(f"Cannot read {ref}: {printed.faults.failure or 'it holds no message of Claude Code'}")
    if printed.faults.failure:
        report_fault(store)
    root, results = printed.root.copy(), printed.results
    session = Session("claude-code", [root], printed.version, records_cut_offs=False)
    session.faults.append((root.id, printed.faults))
    if printed.logs or printed.tasks or printed.has_init or not results.count:
        doubts = _describe_tree(session, printed, f"{source}:{ref}")
        has_workers = any(not agent.is_internal for agent in session.agents[1:]) or bool(_stats(results).spawned)
    else:
        doubts = _describe_result(session, results)
        has_workers = session.worker_counts is None or session.worker_counts.spawned != 0
    doubts.whole = doubts.whole or printed.faults.loss
    if results.has_crashed:
        doubts.whole = "a result's totals are zero, as after a crash"
    if results.lacks_usd:
        doubts.whole = doubts.whole or "a result's totals are unreadable"
    found = rests(results, session.agents, doubts, has_workers=has_workers)
    session.rests = [replace(rest, at=iso_or_none(root.last_at)) for rest in found]
    session.total_usd, session.total_is_floor = results.usd, bool(doubts.whole)
    session.model_totals = results.models or None
    return session_bundle(ref, session)


def read_transcripts(store: Store, path: str, agents: list[str]) -> Iterator[Transcript]:
    printed = StreamScanner(store.ref(path).rpartition("/")[2], Scribe(keeps_text=True)).read(store, path)
    session = Session("claude-code", [printed.root])
    _describe_tree(session, printed, "")
    found = {agent.id: agent for agent in session.agents} | {"": printed.root}
    return (transcript_of(found.get(key), [printed.faults.loss]) for key in agents)


def _stats(results: Results) -> WorkerStats:
    return results.stats or WorkerStats()


def _describe_tree(session: Session, printed: Printed, transcript: str) -> Doubts:
    root, results, log = session.agents[0], printed.results, printed.logs.get("")
    root.steps, root.transcript = list(log.agent.steps) if log else [], f"{transcript}#"
    session.agents += other_agents(printed)
    session.records_start = printed.has_init
    mark_reused_ids(session.agents)
    workers = [agent for agent in session.agents[1:] if not agent.is_internal]
    for worker in workers:
        worker.transcript = None if worker.hidden_steps else f"{transcript}#{worker.id}"
    stated = (results.root and results.root.input) or 0
    on_lines = added(call.tokens for call in root.calls if not call.is_internal).input or 0
    # A run that was stopped in a tool call and then resumed never printed that call's result.
    has_gap = (log and log.has_stray_result) or (len(root.turns) == 1 and lacks_a_result(root))
    if has_gap or stated > on_lines or _counts_more(_stats(results), workers):
        root.lost_lines.append(MISSING_LINES)
    doubts = Doubts()
    if not root.end or printed.goes_on:
        doubts.whole = "the stream stops before its result"
    elif printed.was_restarted or (on_lines > stated and not results.lacks_usage and _has_every_turn(results, printed)):
        doubts.whole = "a turn in the stream has no result"
    elif not all(worker.end for worker in workers):
        doubts.whole = "workers were still live at the stream's last result"
    if on_lines > stated and any(call.incomplete for call in root.calls):
        doubts.split = "the usage of one of the supervisor's replies is unreadable"
    if any(turn.end and turn.end.how == "cancelled" for worker in workers for turn in worker.turns):
        doubts.workers_output = "a cancelled worker's last reply never got its final count"
    return doubts


def _has_every_turn(results: Results, printed: Printed) -> bool:
    """Whether it should have a result for each. Older versions leave out those before a background task's end."""
    return results.tell_what_is_new or not (printed.tasks or printed.other_ends)


def _counts_more(stats: WorkerStats, workers: list[Agent]) -> bool:
    """Whether the last result counts more workers, or more ends, than the lines show."""
    ended = (stats.completed or 0) + (stats.failed or 0) + sum((stats.killed or {}).values())
    spawned = stats.spawned or 0
    return spawned > len(workers) or min(ended, spawned) > sum(bool(worker.end) for worker in workers)


def _describe_result(session: Session, results: Results) -> Doubts:
    """A result with no lines before it counts its workers, and says no more of them."""
    stats, doubts = _stats(results), Doubts()
    session.records_start = False
    # A result's time is when the run ended.
    session.agents[0].started_at = None
    session.worker_counts = WorkerCounts()
    # The counts start again in each process, and the results do not show where one began.
    if results.count == (results.index or 0) + 1 or results.count == 1:
        cancelled = None if stats.killed is None else sum(stats.killed.values())
        session.worker_counts = WorkerCounts(stats.spawned, stats.completed, stats.failed, cancelled, stats.max_depth)
    else:
        stats = WorkerStats(spawned=stats.spawned or None)
    total = added(spend.tokens for spend in results.models.values())
    if stats.spawned is None and total.input != (results.root and results.root.input):
        doubts.split = "this result does not say whether there were workers"
    elif (results.index or 0) >= results.count or (results.index is None and stats.started_in_background):
        doubts.split = "a result alone has only the last of the supervisor's turns"
    counts = stats.completed, stats.failed, sum((stats.killed or {}).values())
    if None not in counts and (stats.spawned or 0) > sum(filter(None, counts)):
        doubts.whole = "workers were still live at the result"
    if counts[-1]:
        doubts.workers_output = "a cancelled worker's last reply never got its final count"
    return doubts
