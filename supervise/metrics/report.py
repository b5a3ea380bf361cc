"""From a bundle to a report. Nothing here or below touches a file, a clock or the environment."""

import shlex
from datetime import datetime
from functools import partial

from supervise.base.errors import require_type
from supervise.base.findings import Note
from supervise.base.lines import as_utf8
from supervise.base.measured import Measured, derive, or_none
from supervise.base.prices import Prices
from supervise.base.times import iso_or_none
from supervise.documents.blocks import Decision, Diagnosis, Economics, Orchestration, Outcome
from supervise.documents.report import Report
from supervise.documents.rows import PatchStats
from supervise.metrics.facts import Facts
from supervise.metrics.findings.behaviour import behaviour
from supervise.metrics.findings.caveats import findings, gaps
from supervise.metrics.findings.unchecked import unchecked_findings
from supervise.metrics.outcome.decision import measure_decision
from supervise.metrics.outcome.diagnosis import measure_diagnosis
from supervise.metrics.outcome.verdict import measure_outcome, patch_stats
from supervise.metrics.overview import ended_at, supervisor_id, title
from supervise.metrics.spend.economics import measure_economics
from supervise.metrics.time.live import live_agents
from supervise.metrics.time.orchestration import measure_orchestration
from supervise.metrics.time.timeline import timeline
from supervise.metrics.time.wall import started_at
from supervise.parse.run import parse_tree
from supervise.record.bundle import Bundle
from supervise.record.tree import Tree


def analyze(bundle: Bundle, *, prices: Prices | None = None, now: datetime | None = None) -> Report:
    """The report on a bundle: always the same for the same arguments.

    `prices` outrank the bundle's own, and `now` defaults to the time the bundle was read.
    """
    require_type(now, datetime | None, "now", "a datetime")
    tree = parse_tree(bundle)
    generated_at = round(now.timestamp() * 1000) if now else bundle.read_at
    return analyze_tree(tree, {**(bundle.prices or {}), **(prices or {})}, generated_at)


def parse_patch(text: str | bytes) -> Measured[PatchStats]:
    """Files and lines of a unified diff, as `git apply --numstat` counts them."""
    require_type(text, str | bytes | bytearray, "text", "a diff")
    return patch_stats(text.encode(errors="replace") if isinstance(text, str) else as_utf8(text), "the patch")


def analyze_tree(tree: Tree, prices: Prices, generated_at: int | None) -> Report:
    return analyze_facts([Facts(tree, prices)], generated_at)[0]


def analyze_facts(facts: list[Facts], generated_at: int | None) -> list[Report]:
    """Each block is measured for all runs before the next, which keeps its code in the processor's cache."""
    trees, notes = [one.tree for one in facts], [list(one.tree.notes) for one in facts]
    orchestrations = list(map(measure_orchestration, facts))
    decisions = list(map(measure_decision, facts))
    outcomes = list(map(measure_outcome, trees))
    economics = list(map(measure_economics, facts, decisions, notes))
    diagnoses = list(map(measure_diagnosis, facts, decisions, economics, outcomes))
    report = partial(_report, generated_at=generated_at)
    return list(map(report, facts, orchestrations, decisions, economics, outcomes, diagnoses, notes))


def _report(
    facts: Facts,
    orchestration: Orchestration,
    decision: Decision,
    economics: Economics,
    outcome: Outcome,
    diagnosis: Diagnosis,
    notes: list[Note],
    generated_at: int | None,
) -> Report:
    tree = facts.tree
    live = live_agents(facts)
    notes += behaviour(facts, outcome, diagnosis, or_none(live) or [])
    bundle, state = tree.bundle, tree.account.state
    roles = [("brain.", economics.brain), ("workers.", economics.workers)]
    found_gaps = gaps([("", orchestration), *roles, ("", economics), ("", decision), ("", outcome)], notes)
    raised = {note.code for note in notes}
    return Report(
        run_ref=bundle.run_ref,
        instance_id=tree.account.instance_id,
        arm=tree.account.arm,
        rep=bundle.rep,
        tag=bundle.tag,
        supervisor_id=supervisor_id(facts),
        harness=bundle.harness,
        models=_models(tree),
        title=title(tree),
        cwd=state.workspace_dir,
        started_at=iso_or_none(started_at(tree)),
        ended_at=iso_or_none(ended_at(facts)),
        generated_at=iso_or_none(generated_at),
        orchestration=orchestration,
        decision=decision,
        economics=economics,
        outcome=outcome,
        diagnosis=diagnosis,
        timeline=derive(facts.concurrency, lambda _: derive(facts.wall, partial(timeline, tree.known_workers))),
        findings=findings(notes),
        gaps=list(map(str, found_gaps)),
        trace_command=f"supervise export {shlex.quote(bundle.run_ref)} --to rollout -o rollouts.jsonl",
        live=live,
        unchecked_findings=unchecked_findings(facts, orchestration, decision, economics, outcome, diagnosis, raised),
    )


def _models(tree: Tree) -> list[str]:
    state, journal = tree.account.state, or_none(tree.journal)
    if journal is None:
        return sorted({model for model in (state.driver_model, state.worker_model) if model})
    nodes = journal.nodes.values()
    models = {node.model for node in nodes} | {record.model for node in nodes for record in node.records}
    return sorted(filter(None, models))
