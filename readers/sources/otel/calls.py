"""Which spans are model calls. One call often has two spans, when both a framework and its client are instrumented."""

from bisect import bisect_right
from collections import defaultdict
from itertools import accumulate

from msgspec.structs import replace

from supervise.readers.sources.otel.forest import Node, ancestors_of, by_start, nearest_above

# What either of a call's two spans may be alone in telling.
_SHARED = ("model", "provider", "tier", "usd", "talk")


def find_calls(nodes: list[Node], agents: set[Node]) -> list[Node]:
    """Each call once, by start."""
    counted = [node for node in nodes if node.span.tokens]
    repeats_others = ancestors_of([*counted, *(node for node in nodes if node.kind == "call")])
    for node in counted:
        if node.kind is None and node not in agents and node not in repeats_others:
            node.kind = "call"
    calls = _innermost(nodes, agents)
    owners = nearest_above(nodes, agents)
    # A span with a namespace ran in a graph, even if the graph's own span is missing.
    inside = {call for call in calls if owners[call] or call.span.namespace}
    copies = copies_among([call for call in calls if call not in inside], inside)
    return sorted((call for call in calls if call not in copies), key=by_start)


def _innermost(nodes: list[Node], agents: set[Node]) -> list[Node]:
    """Of calls within calls, the innermost that have usage, or else the outer."""
    calls = [node for node in nodes if node.kind == "call"]
    above = nearest_above(nodes, {node for node in nodes if node.kind or node in agents})
    inner: dict[Node | None, list[Node]] = defaultdict(list)
    for call in reversed(calls):
        kept = inner.pop(call, [])
        if not any(one.span.tokens for one in kept):
            kept = [call]
        elif len(kept) == 1:
            own, outer = kept[0].span, call.span
            cut_off = outer.cut_off if own.cut_off is None else own.cut_off
            terms = {name: getattr(own, name) or getattr(outer, name) for name in _SHARED}
            kept[0].span = replace(own, cut_off=cut_off, **terms)
        around = above[call]
        inner[around if around and around.kind == "call" else None] += kept
    return inner[None]


def copies_among(outside: list[Node], inside: set[Node]) -> set[Node]:
    """The calls of `outside` that lie, in time, within one of `inside` with the same counts."""
    alike: dict[object, list[Node]] = defaultdict(list)
    for call in sorted(inside, key=by_start) if outside else ():
        alike[_counts(call)].append(call)
    latest_ends = {counts: list(accumulate((call.end for call in calls), max)) for counts, calls in alike.items()}
    copies = set()
    for call in outside:
        begun = bisect_right(alike[_counts(call)], call.start, key=lambda other: other.start)
        if begun and latest_ends[_counts(call)][begun - 1] >= call.end:
            copies.add(call)
    return copies


def _counts(call: Node) -> object:
    return (tokens.input, tokens.output) if (tokens := call.span.tokens) else None
