"""Who worked for whom in a trace."""

from collections import defaultdict, deque
from dataclasses import dataclass, field

from supervise.readers.sources.otel.forest import Node, ancestors_of, nearest_above
from supervise.readers.sources.otel.ownership import Work

_HANDOFFS = ("handoff to ", "transfer_to_")


@dataclass(eq=False)
class Member:
    """One agent. It has a further span each time that control comes back to it."""

    spans: list[Node] = field(default_factory=list)
    parent: "Member | None" = None
    # The tool call that asked for it.
    asked_by: Node | None = None
    # The way from it to its parent is lost, so it counts as the supervisor's worker.
    is_adopted: bool = False


@dataclass
class Team:
    # It has no span if it is the application's code.
    supervisor: Member
    workers: list[Member]
    # The span whose end is the run's.
    last_word: Node


def team_of(nodes: list[Node], agents: dict[Node, Work], outside: Work) -> Team:
    above = nearest_above(nodes, {*agents, *(node for node in nodes if node.kind == "tool")})
    owners = nearest_above(nodes, agents)
    groups: dict[Node | None, list[Node]] = defaultdict(list)
    for node in agents:
        groups[above[node]].append(node)
    members: dict[Node, Member] = {}
    for group in groups.values():
        members |= _follow_handoffs(group, agents)
    everyone = list(dict.fromkeys(members[node] for node in agents))
    for member in everyone:
        first = member.spans[0]
        if member.parent is None:
            member.parent = members[owner] if (owner := owners[first]) else None
            member.asked_by = first if first.kind == "tool" else tool if (tool := above[first]) != owner else None
    supervisor = _supervisor([member for member in everyone if member.parent is None], nodes, outside)
    workers = [member for member in everyone if member is not supervisor]
    for worker in workers:
        worker.parent = worker.parent or supervisor
    if supervisor.spans:
        peers = groups[above[supervisor.spans[0]]]
        last = [node for node in peers if members[node] is supervisor or _was_handed(members[node])]
    else:
        last = [node for node in nodes if not node.is_missing and (node.parent is None or node.parent.is_missing)]
    is_open = bool(supervisor.spans) and supervisor.spans[0].is_missing
    return Team(supervisor, workers, supervisor.spans[0] if is_open else max(last, key=lambda node: node.end))


def _was_handed(member: Member) -> bool:
    return not member.is_adopted and member.asked_by is None


def _follow_handoffs(group: list[Node], agents: dict[Node, Work]) -> dict[Node, Member]:
    """Agents side by side, by start. One that hands off waits, and the next to start is its worker, or itself again."""
    members: dict[Node, Member] = {}
    waiting: dict[str, tuple[int, Member]] = {}
    handed: deque[tuple[int, Member]] = deque()
    for node in group:
        if node.is_missing:
            members[node] = Member([node])
            continue
        giver = handed.popleft()[1] if handed and handed[0][0] <= node.start else None
        label = label_of(node)
        is_back = label in waiting and waiting[label][0] <= node.start
        member = members[node] = waiting.pop(label)[1] if is_back else Member(parent=giver)
        member.spans.append(node)
        for tool in _closing_handoffs(agents[node]):
            waiting[label] = tool.start, member
            handed.append(waiting[label])
    return members


def _closing_handoffs(work: Work) -> list[Node]:
    """Its last tool if that is a handoff, and any other handoffs of the same reply."""
    if not (work.tools and _is_handoff(last := work.tools[-1])):
        return []
    asked_at = max((call.start for call in work.calls if call.start <= last.start), default=last.start)
    return [tool for tool in work.tools if tool.start >= asked_at and _is_handoff(tool)]


def _is_handoff(node: Node) -> bool:
    return bool(node.span.tool and (node.span.tool.name or "").startswith(_HANDOFFS))


def label_of(node: Node) -> str:
    return node.span.coworker or node.span.label


def _supervisor(unparented: list[Member], nodes: list[Node], outside: Work) -> Member:
    """The one agent that is left without a parent, or else the application's code."""
    if not unparented:
        return Member()
    first, *others = unparented
    lead = first.spans[0]
    lost = nearest_above(nodes, {node for node in nodes if node.is_missing})
    above_lead = ancestors_of([lead])
    for member in others:
        node = member.spans[0]
        is_cut_off = lost[node] is not None and lost[node] not in above_lead
        is_meanwhile = lead.is_missing or node.start <= first.spans[-1].end
        member.is_adopted = node.is_missing or (is_cut_off and is_meanwhile)
    is_alone = not outside.calls and all(member.is_adopted for member in others)
    if lead.is_missing or (is_alone and not lead.span.is_worker):
        return first
    return Member()
