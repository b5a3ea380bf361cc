"""One run's profile. What it leaves of the run's cost is `other`, and no agent's."""

from heapq import nlargest

from msgspec.structs import replace

from supervise.base.causes import Cause
from supervise.metrics.facts import Facts
from supervise.metrics.overview import ended_at, scale_to_total
from supervise.metrics.profile.calls import ALL_TIME, AgentCalls, context_calls, is_within, known_usd
from supervise.metrics.profile.pieces import carried_pieces
from supervise.metrics.profile.polling import polling_calls
from supervise.metrics.profile.stack import Carried
from supervise.metrics.profile.what_if import savings
from supervise.metrics.steps.avoidable import NO_STEPS
from supervise.metrics.time.wall import started_at
from supervise.record.profile import TOP, Changes, Period, Piece, RunProfile, Saving, Slice, ToolCost
from supervise.record.slices import Slices
from supervise.record.tree import Node

_SLICES = 1000
_NO_CHANGES = Changes()


def run_profile(facts: Facts, changes: Changes = _NO_CHANGES, period: Period = ALL_TIME) -> RunProfile:
    tree, spending = facts.tree, facts.spending
    period = replace(period, run_end=ended_at(facts) or started_at(tree)) if period.cuts else ALL_TIME
    agents = context_calls(tree, spending, period)
    is_idle = bool(facts.avoidable.agents) and not (spending.run.all_in_usd or spending.run.partial)
    profile, slices = RunProfile(has_steps=bool(agents) or is_idle), Slices()
    carried: list[tuple[Carried, Node]] = []
    for agent in agents:
        carried += [(piece, agent.node) for piece in _add_agent(profile, slices, agent) if piece.cause != "startup"]
    _add_other(profile, slices, facts, agents, period)
    # Without a price, the longest carried come first.
    top = nlargest(TOP, carried, key=lambda one: (one[0].usd, one[0].tokens * one[0].carried_calls))
    profile.top = [_piece(piece, node, tree.bundle.run_ref) for piece, node in top]
    profile.run_ref, profile.slices = tree.bundle.run_ref, slices.at_most(_SLICES)
    for one in profile.slices:
        profile.by_cause[one.cause] = profile.by_cause.get(one.cause, 0.0) + one.usd
    profile.savings = savings(tree, spending, agents, changes, period)
    if not profile.has_steps:
        stepwise = Changes(changes.compact_at).names
        profile.savings |= {name: Saving(0.0, NO_STEPS.unavailable) for name in stepwise}
    # A harness's own total outranks the estimates of its calls.
    if (scale := scale_to_total(facts)) < 1:
        profile.scale(scale)
    return profile


def _name(node: Node) -> str:
    return "supervisor" if node.parent_id is None else node.name


def _piece(piece: Carried, node: Node, run_ref: str) -> Piece:
    what = piece.step, piece.cause, piece.tool, piece.target
    return Piece(run_ref, node.id, _name(node), *what, piece.tokens, piece.carried_calls, piece.usd)


def _add_agent(profile: RunProfile, slices: Slices, agent: AgentCalls) -> list[Carried]:
    """Returns the pieces that a counted call carried."""
    node, output_before = agent.node, profile.by_token_kind.output
    pieces = [piece for piece in carried_pieces(agent, profile.by_token_kind) if piece.carried_calls]
    name, kind = _name(node), node.agent_type
    for piece in pieces:
        usd = piece.usd
        slices.add(Slice(name, kind, piece.cause, piece.tool, piece.target, usd, node.id, piece.step, usd))
        if piece.tool:
            tool = profile.by_tool.get(piece.tool) or profile.by_tool.setdefault(piece.tool, ToolCost())
            tool.calls, tool.tokens, tool.usd = tool.calls + 1, tool.tokens + piece.tokens, tool.usd + usd
        elif piece.cause == "startup" and node.parent_id is not None:
            profile.worker_startup_usd += usd
    slices.add(_of_agent(node, "output", profile.by_token_kind.output - output_before))
    profile.peak_tokens = max([profile.peak_tokens, *(call.size for call in agent.calls if call.is_counted)])
    for call in polling_calls(agent):
        profile.polling_calls += 1
        profile.polling_usd += call.usd
    return pieces


def _of_agent(node: Node, cause: Cause, usd: float) -> Slice:
    return Slice(_name(node), node.agent_type, cause, None, None, usd, node.id, None, usd)


def _add_other(profile: RunProfile, slices: Slices, facts: Facts, agents: list[AgentCalls], period: Period) -> None:
    """Each agent's fees, side calls and sums."""
    with_calls = {agent.node for agent in agents}
    fees = {id(call.record): call.fees for agent in agents for call in agent.calls}
    for node, shares in facts.spending.shares.items():
        if node.id not in facts.spending.by_node:
            continue
        calls = (call for share in shares for call in share.calls if is_within(period, call.record, node))
        usd = sum(fees[key] if (key := id(call.record)) in fees else known_usd(call) for call in calls)
        profile.by_token_kind.other += usd
        profile.lacks_agents |= usd > 0 and node not in with_calls
        slices.add(_of_agent(node, "other", usd))
