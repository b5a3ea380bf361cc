"""A trace's spans as a run. docs/sources/traces.md gives the rules."""

from collections.abc import Collection, Iterator

from msgspec.structs import astuple, replace

from supervise.base.findings import Note
from supervise.base.lines import Damage
from supervise.readers.kit.agents import Agent, End, Session, Turn
from supervise.readers.kit.attempts import Attempt, graded
from supervise.readers.kit.journal import session_bundle
from supervise.readers.kit.scribe import Scribe
from supervise.readers.kit.streaming import FileFaults
from supervise.readers.source import ReadOptions
from supervise.readers.sources.otel.agents import AgentMaker
from supervise.readers.sources.otel.exported import exported_bundle
from supervise.readers.sources.otel.forest import Forest, Node, ancestors_of, forest_of, nearest_above
from supervise.readers.sources.otel.harnesses import with_tool_errors
from supervise.readers.sources.otel.lone_calls import LONE_CALLS
from supervise.readers.sources.otel.ownership import Work, share_out
from supervise.readers.sources.otel.spans import Cell, Span
from supervise.readers.sources.otel.team import Member, Team, team_of
from supervise.record.bundle import Bundle


def is_run(spans: Collection[Span]) -> bool:
    """A lone call is none, though it counts in totals."""
    if any(span.kind == "agent" for span in spans):
        return True
    agents, outside = share_out(forest_of([span for span in spans if not span.is_remark]).nodes)
    shares = [outside, *agents.values()]
    calls, tools = sum(len(work.calls) for work in shares), sum(len(work.tools) for work in shares)
    return any(not node.is_missing for node in agents) or calls > 1 or bool(calls and tools)


def trace_bundle(ref: str, spans: Collection[Span], faults: list[FileFaults], options: ReadOptions) -> Bundle:
    """Each span must be given once."""
    if exported := [span.exported for span in spans if span.exported]:
        # It counts its own spans, so damage elsewhere in the file costs it nothing.
        notes = tuple(note for file in faults for note in file.damage.notes())
        return replace(exported_bundle(ref, exported), notes=notes)
    remarks = [span for span in spans if span.is_remark]
    faults = [*faults, *_losses(remarks, spans)]
    forest = forest_of(with_tool_errors([span for span in spans if not span.is_remark]))
    if not forest.nodes:
        nobody = Agent(remarks[0].trace_id, turns=[Turn(None, End(None, "done"))], has_steps=True)
        return session_bundle(ref, Session("otel", [nobody], faults=[("", file) for file in faults]))
    team, work, outside, agents = _cast(forest, Scribe())
    root = agents[team.supervisor]
    if root.id != LONE_CALLS:
        for agent in agents.values():
            agent.transcript = f"otel:{ref}/{agent.id}"
    _doubt_stripped_spans(forest.nodes, agents)
    own_work = [work[node] for node in team.supervisor.spans] or [outside]
    session = Session("otel", list(agents.values()), title=root.task, records_steers=False, records_edits=False)
    session.records_cut_offs, session.records_cancels = _has_finish_reasons(own_work), False
    session.faults = [("", file) for file in faults]
    # Children are sent before their parents, so a torn last batch takes nothing from a trace that has its top.
    if root.end and any(node.is_missing for node in forest.nodes):
        root.lost_lines += [file.damage.cut_off for file in faults if file.damage.torn]
    if _lacks_spend(session):
        _doubt_cache_split(session.agents)
    bundle = session_bundle(ref, session)
    bundle = replace(bundle, journal_name="the trace", notes=(*bundle.notes, *_notes(forest, agents)))
    if (cell := _cell(forest.nodes, remarks)) == Cell():
        return bundle
    attempt = Attempt(instance_id=cell.instance, arm=cell.arm, rep=cell.rep, score=cell.resolved)
    attempt.why_ungraded, attempt.judge_source = "the trace has no supervise.resolved", "the trace"
    return graded(bundle, attempt, options)


def agents_with_text(spans: Collection[Span], faults: list[FileFaults]) -> tuple[dict[str, Agent], list[str | None]]:
    """By their ids, and why spans may be missing."""
    forest = forest_of(with_tool_errors([span for span in spans if not span.is_remark]))
    agents = _cast(forest, Scribe(keeps_text=True))[-1].values() if forest.nodes else ()
    faults = [*faults, *_losses([span for span in spans if span.is_remark], spans)]
    is_open = any(node.is_missing for node in forest.nodes)
    losses = [file.failure or file.damage.reason or (file.loss if is_open else None) for file in faults]
    for agent in agents:
        agent.lost_lines += agent.losses
    return {agent.id: agent for agent in agents}, losses


def _cast(forest: Forest, scribe: Scribe) -> tuple[Team, dict[Node, Work], Work, dict[Member, Agent]]:
    work, outside = share_out(forest.nodes)
    team = team_of(forest.nodes, work, outside)
    maker = AgentMaker(forest.nodes[0].span.trace_id, team, work, outside, scribe)
    agents = {team.supervisor: maker.supervisor()} | {member: maker.worker(member) for member in team.workers}
    return team, work, outside, agents


def _lacks_spend(session: Session) -> bool:
    return any(file.failure or file.damage.reason for _, file in session.faults) or any(
        agent.losses or agent.lost_lines or not agent.end or any(call.incomplete for call in agent.calls)
        for agent in session.agents
    )


def _doubt_cache_split(agents: list[Agent]) -> None:
    """An estimate takes input with no cache count as uncached. A floor cannot: it may all have been cached."""
    for agent in agents:
        for call in agent.calls:
            if call.tokens and call.tokens.cache_read is None:
                call.tokens = replace(call.tokens, cache_breakdown_known=False)


def _losses(remarks: list[Span], spans: Collection[Span]) -> list[FileFaults]:
    """Those that `collect` recorded."""
    held = {span.span_id for span in spans} if remarks else set()
    reasons = {remark.loss for remark in remarks if remark.loss and remark.unless_has not in held}
    return [FileFaults(Damage(""), failure=reason) for reason in sorted(reasons)]


def _has_finish_reasons(own_work: list[Work]) -> bool:
    calls = [call.span for work in own_work for call in work.calls]
    return bool(calls) and all(call.cut_off is not None or call.error for call in calls)


def _doubt_stripped_spans(nodes: list[Node], agents: dict[Member, Agent]) -> None:
    """An SDK keeps only so many attributes to a span, so a long call can lose all that shows it to be one."""
    stripped = [node for node in nodes if node.span.lost_attributes and node.kind is None]
    if not stripped:
        return
    of_span = {node: agent for member, agent in agents.items() for node in member.spans}
    owners, calls = nearest_above(nodes, of_span), {node for node in nodes if node.kind == "call"}
    in_calls, above_calls, root = nearest_above(nodes, calls), ancestors_of(calls), next(iter(agents.values()))
    for node in stripped:
        if node not in above_calls and node not in of_span and not in_calls[node]:
            agent = of_span[owner] if (owner := owners[node]) else root
            agent.losses.append("a span had too many attributes, and may have been a model call")


def _notes(forest: Forest, agents: dict[Member, Agent]) -> Iterator[Note]:
    for node in forest.cut:
        yield Note("parent-cycle", f"Span {node.span.span_id} is its own ancestor, and is read as having no parent")
    for member, agent in agents.items():
        if member.is_adopted:
            lost = "The span of" if member.spans[0].is_missing else "A span above"
            message = f'{lost} "{agent.label}" is missing, so it counts as a worker of the supervisor'
            yield Note("missing-parent", message, agent.id)


def _cell(nodes: list[Node], remarks: list[Span]) -> Cell:
    """Each part from the outermost span that has it, or else from a resource. A span's last log record is its own."""
    logged = {one.parent_id: one.cell for one in sorted(remarks, key=lambda one: one.ended_at or 0) if one.cell}
    own = [cell for node in nodes for cell in (node.span.cell, logged.get(node.span.span_id))]
    cells = filter(None, [*own, *logged.values(), *(node.span.resource_cell for node in nodes)])
    parts = zip(*map(astuple, cells), strict=True)
    return Cell(*(next((value for value in values if value is not None), None) for values in parts))
