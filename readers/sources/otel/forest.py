"""A trace's spans, linked to their parents. Nothing here recurses, since a trace may be thousands of spans deep."""

from collections.abc import Collection
from dataclasses import dataclass, field

from supervise.readers.sources.otel.spans import Kind, Span


@dataclass(eq=False, slots=True)
class Node:
    span: Span
    # What it turns out to be, which the span may not declare.
    kind: Kind | None
    parent: "Node | None" = None
    children: "list[Node]" = field(default_factory=list)
    # Its span was never sent, and is only named as a parent.
    is_missing: bool = False

    @property
    def start(self) -> int:
        """For putting spans in order."""
        return self.span.started_at or self.span.ended_at or 0

    @property
    def end(self) -> int:
        return self.span.ended_at or self.start


@dataclass
class Forest:
    # Each parent comes before its children.
    nodes: list[Node]
    # The spans at which a circle of parents was cut.
    cut: list[Node]


def by_start(node: Node) -> tuple[int, int, str]:
    """The same order, however the spans arrived."""
    return node.start, -node.end, node.span.span_id


def forest_of(spans: Collection[Span]) -> Forest:
    nodes = {node.span.span_id: node for node in sorted((Node(span, span.kind) for span in spans), key=by_start)}
    elsewhere = {span.parent_id for span in spans if span.has_remote_parent}
    for node in list(nodes.values()):
        key = node.span.parent_id
        if key is None or (key not in nodes and key in elsewhere):
            continue
        if key not in nodes:
            # It starts with its first child.
            stand_in = Span(node.span.trace_id, key, None, node.span.started_at, None, None, "")
            nodes[key] = Node(stand_in, None, is_missing=True)
        node.parent = nodes[key]
        node.parent.children.append(node)
    ordered = _downwards(sorted((node for node in nodes.values() if node.parent is None), key=by_start))
    cut: list[Node] = []
    reached = set(ordered)
    for node in nodes.values():
        if node not in reached:
            cut.append(_cut_circle_above(node))
            ordered += (below := _downwards(cut[-1:]))
            reached.update(below)
    return Forest(ordered, cut)


def _downwards(tops: list[Node]) -> list[Node]:
    ordered = list(tops)
    for node in ordered:
        ordered += node.children
    return ordered


def _cut_circle_above(node: Node) -> Node:
    """Makes a top of the circle's first span."""
    path: dict[Node, int] = {}
    while node.parent and node not in path:
        path[node] = len(path)
        node = node.parent
    first = min(list(path)[path[node] :], key=by_start)
    if first.parent:
        first.parent.children.remove(first)
    first.parent = None
    return first


def nearest_above(nodes: list[Node], chosen: Collection[Node]) -> dict[Node, Node | None]:
    """For each node, its nearest ancestor among those chosen."""
    above: dict[Node, Node | None] = {}
    for node in nodes:
        above[node] = node.parent if node.parent is None or node.parent in chosen else above[node.parent]
    return above


def ancestors_of(chosen: Collection[Node]) -> set[Node]:
    found: set[Node] = set()
    for node in chosen:
        while node.parent and node.parent not in found:
            found.add(node := node.parent)
    return found
