"""A run as one trace: a span for each agent, under its parent's, with its steps below it."""

from collections.abc import Iterator, Sequence

import msgspec

from supervise.base.measured import Reason, Unavailable, or_none
from supervise.base.text import error_excerpt, excerpt
from supervise.base.times import instant
from supervise.export.spans import ExportedSpan, derived_id, new_span, usable
from supervise.export.step_spans import is_call, step_spans, unmeasured_span, why_incomplete
from supervise.metrics.facts import Facts
from supervise.metrics.outcome.verdict import failure, measure_outcome
from supervise.metrics.time.wall import started_at
from supervise.record.exported import AGENT, AgentAttributes, EventAttributes, RunAttributes, Status
from supervise.record.journal import Event
from supervise.record.run_files import error_text
from supervise.record.tree import Journal, Node

_RUN_STATUS: dict[str | None, Status] = {"completed": "done", "failed": "down", "cancelled": "cancelled"}
_WORKER_STATUS: dict[str | None, Status] = {None: "running", "down": "down", "cancelled": "cancelled"}


def trace_of(facts: Facts) -> tuple[bytes, list[ExportedSpan]]:
    """The trace's id and its spans, the root first."""
    tree, journal = facts.tree, or_none(facts.tree.journal)
    node = journal.root if journal else Node("", "", Event())
    trace_id = derived_id(16, tree.bundle.run_ref, node.id, started_at(tree))
    root = _root(derived_id(8, trace_id, node.id), node, facts)
    agents = {node.id: root}
    # A worker may be stamped before its parent.
    for worker in sorted(tree.known_workers, key=lambda worker: worker.depth):
        parent = agents[worker.parent_id or node.id]
        agents[worker.id] = _worker(derived_id(8, trace_id, worker.id), parent, worker, root, facts)
    spans = []
    for one in (node, *tree.known_workers):
        agent = agents[one.id]
        spans += [agent, *step_spans(one, agent, tree, facts.spending)]
        if not ("supervise.no_calls" in agent.attributes or any(is_call(row, one) for row in one.records)):
            spans.append(unmeasured_span(one, agent))
        for steer in one.steers.values():
            sent = EventAttributes(message=excerpt(steer.message), delivered=steer.delivered)
            agent.add_event("steer", instant(steer.at), sent)
    if journal:
        for owner, reason, hides in _losses(journal, facts):
            text = reason.unavailable if isinstance(reason, Unavailable) else reason
            agents[owner.id].add_event(
                "lost", agents[owner.id].end, EventAttributes(reason=excerpt(text), hides=[hides])
            )
    root.attributes |= msgspec.to_builtins(_run(facts, len(spans)))
    return trace_id, spans


def _agent(node: Node, status: Status, facts: Facts) -> AgentAttributes:
    incomplete = why_incomplete(node, facts.spending) if node.spend_source else None
    return AgentAttributes(
        label=node.label,
        status=status,
        task=excerpt(node.task),
        result=excerpt(node.result or (node.files.evidence if node.files else None)),
        passed=node.passed,
        agent_type=node.spawn.agent_type,
        model=node.model,
        cwd=node.cwd,
        incomplete=incomplete,
        no_calls=bool(node.spend_source) and not incomplete and not any(is_call(row, node) for row in node.records),
        has_steps=node.has_steps,
        tool_calls=node.tool_calls,
        tool_errors=node.tool_errors,
        lacks_tools=node.lacks_activity,
        files_changed=node.changed,
    )


def _root(key: bytes, node: Node, facts: Facts) -> ExportedSpan:
    account, wall = facts.tree.account, or_none(facts.wall)
    word = or_none(account.status)
    if word in _RUN_STATUS:
        status = _RUN_STATUS[word]
    else:
        status = "running" if word == "running" or not account.has_ended else "down" if account.fault else "done"
    own = _agent(node, status, facts)
    own.recorded_status, own.task = word, own.task or excerpt(account.state.task or account.state.title)
    if node.label in (node.id, "root"):
        own.label = "supervisor" if facts.tree.traits.has_supervisor else "agent"
    is_over = wall and wall.source == "stamps"
    span = new_span(key, None, AGENT, own.label, started_at(facts.tree), wall.end if wall and is_over else None, own)
    if not is_over:
        # Drawn up to when it was last seen, or for as long as its runner timed it.
        span.end = usable(wall.end if wall else span.start + (or_none(facts.wall_ms) or 0)) or span.end
    if status == "down":
        span.error = error_excerpt(error_text(account.state.error) or node.error or account.fault) or ""
    journal = or_none(facts.tree.journal)
    if journal:
        for start, end in journal.away:
            span.add_event("away", start, EventAttributes(duration_ms=end - start))
    return span


def _worker(key: bytes, parent: ExportedSpan, node: Node, root: ExportedSpan, facts: Facts) -> ExportedSpan:
    own = _agent(node, _WORKER_STATUS.get(node.status, "done"), facts)
    own.recorded_status = None if node.status == own.status else node.status
    # Turns are put in order by their times, so either all have one or none has.
    end = None if node.follow_ups and node.periods is None else node.ended_at
    span = new_span(key, parent, AGENT, node.label, node.spawned_at, end, own)
    if node.outcome is None:
        span.end = max(span.start, root.end)
    if node.status == "down":
        span.error = error_excerpt(node.error) or ""
    for index, close in enumerate(node.closes[: node.follow_ups]):
        ended, resumed = (node.periods[index][1], node.periods[index + 1][0]) if node.periods else (None, None)
        span.add_event(close.kind or "settled", ended, EventAttributes(status=close.status))
        span.add_event("follow-up", resumed)
    return span


def _losses(journal: Journal, facts: Facts) -> Iterator[tuple[Node, Reason, str]]:
    """Whose rows are missing, why, and what they may have held, as a journal's `lost` rows say it."""
    root, workers, steering, wall = journal.root, journal.workers, facts.tree.steering, or_none(facts.wall)
    # Workers that the root's own record hides make floors of both sides' spend. Those that a worker's hides do not.
    for reason in dict.fromkeys(journal.lost_workers):
        yield root if reason in journal.lost_spend or not workers else workers[0], reason, "workers"
    for reason in dict.fromkeys(journal.lost_spend):
        if reason not in journal.lost_workers:
            yield from ((node, reason, "spend" if workers else "workers") for node in journal.nodes.values())
    steers, times = list(steering.why_partial), list(journal.lost_time)
    if len(steering.steers) > sum(len(worker.steers) for worker in workers):
        steers.append("a steer was sent to no known worker")
    if wall and not (usable(wall.start) and usable(wall.end)):
        times.append("the run's times do not fit in a trace")
    elif not times and isinstance(facts.wall_ms, Unavailable) and facts.wall_ms.at_least is None:
        times.append(facts.wall_ms.unavailable)
    lists: dict[str, Sequence[Reason]] = {
        "ends": journal.lost_ends,
        "steers": steers,
        "time": times,
        "start": journal.lost_start,
        "failures": journal.lost_failures,
        "follow-ups": journal.lost_follow_ups,
        "cancels": journal.lost_cancels,
        "edits": journal.lost_edits,
        "side-calls": journal.unrecorded_calls,
    }
    for hides, reasons in lists.items():
        yield from ((root, reason, hides) for reason in dict.fromkeys(reasons))


def _run(facts: Facts, spans: int) -> RunAttributes:
    tree, root = facts.tree, or_none(facts.tree.root)
    bundle, account, outcome = tree.bundle, tree.account, measure_outcome(tree)
    category, reason = failure(tree, outcome.patch)
    recovered = account.worker_total if facts.spending.workers_source == account.worker_total_source else None
    return RunAttributes(
        spans=spans,
        run=bundle.run_ref,
        session=root.id if root else None,
        harness=bundle.harness,
        title=excerpt(account.state.title),
        instance=account.instance_id,
        arm=account.arm,
        rep=bundle.rep,
        tag=bundle.tag,
        resolved=or_none(outcome.judge_resolved),
        score=or_none(outcome.judge_score),
        needs_score=bundle.needs_score,
        category=or_none(category),
        category_reason=error_excerpt(or_none(reason)),
        solo=not tree.traits.has_supervisor,
        runner_wall_ms=None if tree.traits.has_supervisor else or_none(account.runner_wall_ms),
        records_cut_offs=bool(root and "truncations" in (root.spawn.records or ())),
        records_commands=bool(root and "commands" in (root.spawn.records or ())),
        closing=msgspec.json.encode(account.state.result).decode() if account.state.result else None,
        workers_input_tokens=recovered.tokens_in if recovered else None,
        workers_output_tokens=recovered.tokens_out if recovered else None,
        unreadable=excerpt(tree.journal.unavailable) if isinstance(tree.journal, Unavailable) else None,
    )
