"""A run as one ATIF trajectory, with each worker embedded in its parent. Our own keys may only go in `extra`."""

from collections.abc import Mapping

from supervise.base.measured import NEVER_HAS, Unavailable, or_none
from supervise.base.prices import Prices
from supervise.base.times import iso_or_none
from supervise.export.atif_steps import Json, atif_steps, present
from supervise.metrics.facts import Facts
from supervise.metrics.spend import tally as sums
from supervise.metrics.spend.tally import Tally
from supervise.record.conversation import AgentEntries
from supervise.record.tree import Node, Tree

_ENDINGS = {"done": "done", "completed": "done", "down": "down", "failed": "down", "cancelled": "cancelled"}


def trajectory(tree: Tree, root: Node, prices: Prices, agents: Mapping[str, AgentEntries]) -> Json:
    facts = Facts(tree, prices)
    nodes = [root]
    for node in nodes:
        nodes += node.children
    written: dict[str, Json] = {}
    totals: dict[str, Tally] = {}
    for node in reversed(nodes):
        below = [facts.spending.by_node[node.id], *(totals[child.id] for child in node.children)]
        totals[node.id] = facts.spending.run if node is root else sums.add_up(below)
        own = _own(facts, node, root, totals[node.id], agents[node.id])
        written[node.id] = own | present(subagent_trajectories=[written[child.id] for child in node.children] or None)
    return written[root.id]


def _own(facts: Facts, node: Node, root: Node, total: Tally, agent: AgentEntries) -> Json:
    bundle, closing = facts.tree.bundle, facts.tree.account.state.result
    steps = atif_steps(node, [] if agent.gap else agent.entries, facts.spending)
    recorded = closing.spent_usd if node is root and closing and closing.covers_every_call else None
    figures = {
        "total_prompt_tokens": total.count(sums.TOKENS_IN, total.tokens_in),
        "total_completion_tokens": total.count(sums.TOKENS_OUT, total.tokens_out),
        "total_cached_tokens": total.count(sums.CACHE_READ, total.cache_read),
        "total_cost_usd": recorded or total.amount(sums.USD, total.usd),
    }
    notes = [f"Messages are left out: {agent.gap}."] if agent.gap else []
    notes += [_left_out(name, value) for name, value in figures.items() if isinstance(value, Unavailable)]
    if node is root:
        notes += [f"The totals are floors: {reason}." for reason in facts.why_unrecorded]
    harness = node.transcripts[0].partition(":")[0] if node.transcripts else None
    return present(
        schema_version="ATIF-v1.7",
        session_id=root.id,
        trajectory_id=node.id,
        agent=present(
            name=bundle.harness or harness or "unknown",
            version=bundle.harness_version or "unknown",
            model_name=node.model,
        ),
        notes="\n".join(notes) or None,
        final_metrics=present(**{name: or_none(value) for name, value in figures.items()}, total_steps=len(steps)),
        extra={"supervise": _life(facts, node, is_root=node is root)},
        steps=steps,
    )


def _left_out(name: str, value: Unavailable) -> str:
    floor = f" It is at least {value.at_least}." if value.at_least else ""
    return f"{name} is left out: {value.unavailable.removeprefix(NEVER_HAS)}.{floor}"


def _life(facts: Facts, node: Node, *, is_root: bool) -> Json:
    """What ATIF has no field for."""
    own, wall = facts.spending.by_node[node.id], or_none(facts.wall) if is_root else None
    status = or_none(facts.tree.account.status) if is_root else node.status
    spent = own.count(sums.TOKENS_IN | sums.TOKENS_OUT, 0)
    return {
        "label": node.label,
        "status": _ENDINGS.get(status or ""),
        "spawned_at": iso_or_none(wall.start if wall else node.spawned_at),
        "ended_at": iso_or_none(wall.end if wall and wall.source == "stamps" else node.ended_at),
        "agent_type": node.spawn.agent_type,
        "partial": spent.unavailable if isinstance(spent, Unavailable) else None,
    }
