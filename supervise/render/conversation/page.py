"""One agent's conversation in the viewer. It is indexed once, so a piece costs the same however long the whole is.

An entry's *place* is its index among all entries. Only steps have a step number as well.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from supervise.base.errors import SuperviseError
from supervise.base.measured import or_none
from supervise.base.text import counted, duration
from supervise.documents.report import Report
from supervise.documents.rows import Finding
from supervise.record.conversation import Entry, PricedEntries
from supervise.record.tree import Node, Tree
from supervise.render.conversation.cells import EntryPart, gap_sentence, title_of, workers_without_call
from supervise.render.conversation.entries import (
    ShownPart,
    gist_of,
    heading_of,
    is_wrapped,
    shown_part,
    size_shown,
    starts_open,
    whole_parts,
)
from supervise.render.kit.addresses import address, run_address
from supervise.render.kit.findings import shown_findings
from supervise.render.run.agents import Agent, agents_of, glance

# From an entry, a start and a size, to a copy that may be shown.
Excerpt: TypeAlias = Callable[[Entry, int, int], Entry]

# A piece has so many entries before and after the one that was asked for.
_BEFORE, _AFTER = 50, 110
_MARKS_SHOWN, _WORKERS_SHOWN = 60, 200
_MORE_CHARACTERS = 100_000
# These parts are an entry's `text`, which an excerpt has already cut.
_EXCERPTED = ("text", "result")


class WorkerLink(NamedTuple):
    name: str
    address: str
    # None beyond the agents that a page draws.
    agent: Agent | None


class ConversationPage:
    def __init__(self, key: str, agent: PricedEntries, tree: Tree, report: Report) -> None:
        self._key, self._agent, self._node = key, agent, agent.node
        root = or_none(tree.root)
        self._agents = {one.node_id if one.row else root and root.id: one for one in agents_of(report, None)}
        self._cwd = self._node.cwd or report.cwd
        self._nodes = {node.id: node for node in tree.known_workers}
        if root:
            self._nodes[root.id] = root
        self._places = {entry.step: place for place, entry in enumerate(agent.entries) if entry.step is not None}
        self._findings: dict[int | None, list[Finding]] = defaultdict(list)
        for finding in shown_findings(report):
            if finding.node_id == self._node.id:
                self._findings[finding.step].append(finding)
        self._most_usd = max((step.all_in_usd or 0 for step in agent.steps), default=0)
        replies = (place for place, entry in enumerate(agent.entries) if entry.kind == "reply" and entry.text)
        self._last_reply = max(replies, default=None)
        self._marks = [place for place, entry in enumerate(agent.entries) if self._is_mark(place, entry)]
        self._other_workers = workers_without_call(self._node)

    def place_of(self, step: int) -> int:
        if step not in self._places:
            has = f"Its steps are 0 to {max(self._places)}." if self._places else "No steps of it are recorded."
            raise SuperviseError(f"This agent has no step {step}. {has}")
        return self._places[step]

    def place_of_call(self, call: str) -> int | None:
        calls = (place for place in self._marks if self._agent.entries[place].id == call)
        return next(calls, None)

    def piece(self, chosen: int | None, excerpt: Excerpt) -> dict[str, Any]:
        count, agent = len(self._agent.entries), self._agents.get(self._node.id)
        chosen = None if chosen is None or not count else min(chosen, count - 1)
        stop = min(count, max((chosen or 0) + _AFTER, _BEFORE + _AFTER))
        start = max(0, stop - _BEFORE - _AFTER)
        first_mark = max(
            0, min(bisect_left(self._marks, chosen or 0) - _MARKS_SHOWN // 2, len(self._marks) - _MARKS_SHOWN)
        )
        return {
            "path": run_address(self._key),
            "node_id": self._node.id,
            "agent": self._name_in_address(self._node),
            "name": self._name(self._node),
            "glance": glance(agent) if agent else [],
            "is_live": bool(agent and agent.fate == "unfinished"),
            "ancestors": self._ancestors(),
            "findings": self._findings.get(None, []),
            "gap": gap_sentence(self._agent),
            "size": counted(len(self._places), "step"),
            "last_step": max(self._places, default=None),
            "count": count,
            "chosen": chosen,
            "entries": [self._entry(place, excerpt) for place in range(start, stop)],
            "first": self._address(0) if count else None,
            "earlier": self._address(max(0, start - _AFTER)) if start else None,
            "later": self._address(stop) if stop < count else None,
            "last": self._address(count - 1) if count else None,
            "marks": [self._mark(place, excerpt) for place in self._marks[first_mark : first_mark + _MARKS_SHOWN]],
            "has_more_marks": len(self._marks) > _MARKS_SHOWN,
            "other_workers": list(map(self._worker, self._other_workers[:_WORKERS_SHOWN])),
            "unlisted_workers": max(0, len(self._other_workers) - _WORKERS_SHOWN),
        }

    def more_text(self, place: int, kind: str, start: int, excerpt: Excerpt) -> dict[str, Any]:
        if place >= len(self._agent.entries):
            raise SuperviseError("This conversation has no such entry.")
        entry = excerpt(self._agent.entries[place], start if kind in _EXCERPTED else 0, _MORE_CHARACTERS)
        if (part := next((part for part in whole_parts(entry) if part.kind == kind), None)) is None:
            raise SuperviseError("This entry has no more text.")
        title = title_of(entry) if entry.step is None else f"{title_of(entry)}, step {entry.step}"
        shown = self._cut(place, entry, part, start, _MORE_CHARACTERS)
        return {"title": title, "back": self._address(place), "start": start, "part": shown._replace(html=None)}

    def _entry(self, place: int, excerpt: Excerpt) -> dict[str, Any]:
        whole, began = self._agent.entries[place], self._agent.started_at
        entry, step = excerpt(whole, 0, size_shown(whole)), self._agent.step_of(whole)
        parts = [self._cut(place, entry, part, 0, size_shown(whole)) for part in whole_parts(entry)]
        return {
            "place": place,
            "step": entry.step,
            "kind": entry.kind,
            "address": self._address(place),
            "at": duration(max(0, entry.at - began)) if entry.at and began else "",
            "heading": heading_of(entry, step, parts, self._cwd),
            "has_failed": entry.status == "error",
            "is_open": starts_open(entry, parts),
            "share": round(100 * step.all_in_usd / self._most_usd) if step and step.all_in_usd else 0,
            "parts": parts,
            "workers": list(map(self._worker, entry.workers)),
            "findings": [] if entry.step is None else self._findings.get(entry.step, []),
        }

    def _cut(self, place: int, entry: Entry, part: EntryPart, start: int, size: int) -> ShownPart:
        stop, rest = start + size, entry.folded
        if part.kind not in _EXCERPTED:
            # At a line's end, so that each line of a diff keeps its sign.
            stop = stop if len(part.text) <= stop else part.text.rfind("\n", start + size // 2, stop) + 1 or stop
            part, rest = part._replace(text=part.text[start:stop].removesuffix("\n")), max(0, len(part.text) - stop)
        agent = self._name_in_address(self._node)
        more = address(f"{run_address(self._key)}/text", agent=agent, entry=place, part=part.kind, start=stop)
        return shown_part(entry, part, rest, more)

    def _is_mark(self, place: int, entry: Entry) -> bool:
        has_finding = entry.step is not None and entry.step in self._findings
        is_turn = entry.kind == "compaction" or (entry.kind == "prompt" and not is_wrapped(entry))
        return bool(is_turn or entry.workers or has_finding or place == self._last_reply)

    def _mark(self, place: int, excerpt: Excerpt) -> dict[str, Any]:
        """A line of the outline."""
        entry = self._agent.entries[place]
        mark = {"place": place, "address": self._address(place), "kind": entry.kind, "agent": None}
        if entry.workers:
            worker = self._worker(entry.workers[0])
            more = f" and {len(entry.workers) - 1:,} more" if entry.workers[1:] else ""
            return mark | {"kind": "worker", "words": worker.name + more, "agent": None if more else worker.agent}
        if entry.step is not None and entry.step in self._findings:
            return mark | {"kind": "found", "words": self._findings[entry.step][0].code}
        gist = "" if entry.kind == "compaction" else gist_of(excerpt(entry, 0, 400).text or "")
        return mark | {"words": gist or title_of(entry)}

    def _ancestors(self) -> list[tuple[str, str]]:
        """From the supervisor down, each with the address of its call that started the next."""
        found, node = list[tuple[str, str]](), self._node
        while node.depth and (parent := self._nodes.get(node.parent_id or "")) and parent.depth < node.depth:
            call = node.spawn.call_id
            found.append((self._name(parent), address(run_address(self._key), agent=parent.id, call=call)))
            node = parent
        return found[::-1]

    def _worker(self, node: Node) -> WorkerLink:
        return WorkerLink(self._name(node), run_address(self._key, node.id), self._agents.get(node.id))

    def _name(self, node: Node) -> str:
        agent = self._agents.get(node.id)
        return agent.name if agent else node.name if node.depth or node.files else "Supervisor"

    def _name_in_address(self, node: Node) -> str:
        """A log that matches no worker has no id."""
        return node.id or node.name

    def _address(self, place: int) -> str:
        step, agent = self._agent.entries[place].step, self._name_in_address(self._node)
        return address(run_address(self._key), agent=agent, step=step, entry=place if step is None else None)
