"""Each agent's steps in time order, every call with its own dollars."""

from supervise.base.measured import NEVER_HAS, Measured, Unavailable, dollars, floored, missing, or_none
from supervise.base.text import error_excerpt, excerpt
from supervise.base.times import instant
from supervise.metrics.facts import Facts
from supervise.metrics.spend.spending import Spending
from supervise.metrics.spend.tally import ALL_IN, TOKENS_IN, TOKENS_OUT, Tally
from supervise.metrics.steps.avoidable import NO_STEPS, AgentWaste
from supervise.metrics.steps.scan import tokens_of
from supervise.metrics.worker_rows import root_row
from supervise.record.detail import PricedStep, RunDetail, Turn
from supervise.record.journal import Event
from supervise.record.steps import Compaction, ToolUse
from supervise.record.tree import Node


def run_detail(facts: Facts) -> RunDetail:
    journal, files = or_none(facts.tree.journal), or_none(facts.tree.bundle.worker_files) or {}
    nodes = journal.nodes.values() if journal else ()
    patches = {node.id: files.get(f"{node.name}.patch") for node in nodes if node.files}
    return RunDetail(
        journal.root.id if journal else None,
        {node.id: steps_of(node, facts) for node in nodes},
        {key: patch for key, patch in patches.items() if isinstance(patch, bytes)},
        root_row(journal.root, facts) if journal else None,
        {node.id: _turns(node) for node in facts.tree.known_workers if node.follow_ups},
        {node.id: gap for node in nodes if (gap := _spend_gap(node, facts))},
    )


def _turns(worker: Node) -> list[Turn]:
    ends = [*worker.closes, Event()]
    return [
        Turn(excerpt(task), excerpt(end.result), error_excerpt(end.reason))
        for task, end in zip([worker.task, *worker.later_tasks], ends, strict=False)
    ]


def _spend_gap(node: Node, facts: Facts) -> str | None:
    tally = facts.spending.by_node[node.id] if node.parent_id else facts.spending.brain
    known = floored(0, tally.why_partial(TOKENS_IN | TOKENS_OUT | ALL_IN))
    return known.unavailable.removeprefix(NEVER_HAS) if isinstance(known, Unavailable) else None


def steps_of(node: Node, facts: Facts) -> Measured[list[PricedStep]]:
    if (agent := facts.avoidable.agents.get(node.id)) is None:
        return missing("this agent's steps are not recorded") if facts.avoidable.agents else NO_STEPS
    return [
        _call(index, agent, facts.spending) if isinstance(row, Event) else _tool(row)
        for index, row in enumerate(agent.scan.rows)
    ]


def _known_usd(tally: Tally) -> float | None:
    return None if tally.partial & ALL_IN and not tally.all_in_usd else dollars(tally.all_in_usd)


def _call(index: int, agent: AgentWaste, spending: Spending) -> PricedStep:
    row = agent.scan.call(index)
    tally, tokens = spending.of_call(row, agent.node), tokens_of(row)
    cause, avoidable = agent.by_call.get(index, (None, None))
    return PricedStep(
        "call",
        row.model,
        *_start_and_duration(row),
        status="error" if row.status == "error" else None,
        error=error_excerpt(row.error),
        tokens_in=tokens.input,
        tokens_out=tokens.output,
        cache_read=tokens.cache_read,
        cache_write=tokens.cache_write,
        all_in_usd=_known_usd(tally),
        is_estimate=bool(tally.estimated_usd),
        is_partial=bool(tally.partial & (ALL_IN | TOKENS_OUT)),
        is_output_partial=bool(tally.partial & TOKENS_OUT),
        is_side=bool(row.internal),
        avoidable_cause=cause,
        avoidable_usd=_known_usd(avoidable) if avoidable else 0.0,
    )


def _start_and_duration(row: Event | ToolUse) -> tuple[int | None, int | None]:
    start, end = instant(row.at), instant(row.until)
    return start, end - start if start is not None and end is not None and start <= end else None


def _tool(row: ToolUse | Compaction) -> PricedStep:
    if isinstance(row, Compaction):
        return PricedStep("compacted", started_at=instant(row.at))
    start, took = _start_and_duration(row)
    return PricedStep("tool", row.name, start, took, row.status, row.target, row.error, row.digest, bool(row.edited))
