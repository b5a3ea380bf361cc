"""Which spans are agents, and which calls and tools each one made."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field

from supervise.readers.sources.otel.calls import find_calls
from supervise.readers.sources.otel.forest import Node, ancestors_of, by_start, nearest_above


@dataclass
class Work:
    """By start."""

    calls: list[Node] = field(default_factory=list)
    tools: list[Node] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.calls or self.tools)


def share_out(nodes: list[Node]) -> tuple[dict[Node, Work], Work]:
    """The agents' spans by start, each with its work, and the work that is outside them all."""
    agents = {node for node in nodes if node.kind == "agent" or _is_graph(node)}
    delegating = ancestors_of(agents)
    agents |= {node for node in nodes if node.span.coworker and node.children and node not in delegating}
    calls = find_calls(nodes, agents)
    tools = sorted((node for node in nodes if node.kind == "tool"), key=by_start)
    # A missing span above work that no agent owns was an agent.
    owners = nearest_above(nodes, agents | {node for node in nodes if node.is_missing})
    work: dict[Node | None, Work] = defaultdict(Work)
    for call in calls:
        work[owners[call]].calls.append(call)
    for tool in tools:
        work[owners[tool]].tools.append(tool)
    outside = work.pop(None, Work())
    busy = {node for node in work if node}
    kept = busy | _idle_agents(agents - busy, busy, ancestors_of(agents))
    return {node: work[node] for node in sorted(kept, key=by_start)}, outside


def _is_graph(node: Node) -> bool:
    """LangGraph's agents are not declared, but each runs its nodes in namespaces of their own."""
    if node.kind or node.is_missing:
        return False
    return any(child.span.namespace not in (None, node.span.namespace) for child in node.children)


def _idle_agents(idle: set[Node], busy: set[Node], above_agents: set[Node]) -> set[Node]:
    """Those with no work that are not just a wrapper around other agents, or a second span beside one."""
    starts: dict[tuple[Node | None, str], list[int]] = defaultdict(list)
    for node in sorted(busy, key=by_start):
        starts[node.parent, node.span.label].append(node.start)

    def has_twin(node: Node) -> bool:
        twins = starts[node.parent, node.span.label]
        first = bisect_left(twins, node.start)
        return first < len(twins) and twins[first] <= node.end

    return {node for node in idle if not (node in above_agents or has_twin(node))}
