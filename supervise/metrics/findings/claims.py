"""Finds turns that end by saying that tests pass, where no test passed after the last edit of code.

An agent answers for its workers too. Their steps are ordered against its own by time.
"""

from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from supervise.base.findings import Note
from supervise.base.text import one_line, tool_words
from supervise.base.times import instant
from supervise.metrics.facts import Facts
from supervise.metrics.findings.steps import agent_name
from supervise.metrics.steps.commands_read import shows_its_commands
from supervise.record.journal import JournalStep
from supervise.record.steps import EDIT_CODE, TEST, TEST_STATUS_HIDDEN, Compaction, ToolUse
from supervise.record.tree import Node

_EDITED, _PASSED, _FAILED, _CLAIMED = range(4)


class _Fact(NamedTuple):
    # When the agent could know of it, and when it happened. Each is a time and a place among the steps of that time.
    known: tuple[int, float]
    happened: tuple[int, float]
    kind: int
    row: JournalStep


def unbacked_claims(facts: Facts) -> Iterator[Note]:
    """One for each agent, at its last such claim."""
    if facts.lost_workers:
        return
    for agent in facts.avoidable.agents.values():
        node, rows = agent.node, agent.scan.rows
        claims = [index for index, row in enumerate(rows) if _claim_of(row) and not row.internal]
        if not claims:
            continue
        status = node.status if node.parent_id else facts.tree.account.status
        ends_of_turns = {count for count, _ in node.received}
        claims = [index for index in claims if _ends_turn(rows, index, ends_of_turns, status)]
        workers = _below(node)
        if claims and all(map(shows_its_commands, [node, *workers])):
            yield from _unbacked(node, rows, {*claims}, workers)


def _claim_of(row: JournalStep) -> str | None:
    return None if type(row) is Compaction else row.claim


def _below(node: Node) -> list[Node]:
    workers = list(node.children)
    for worker in workers:
        workers.extend(worker.children)
    return workers


def _ends_turn(rows: list[JournalStep], index: int, ends_of_turns: set[int], status: object) -> bool:
    used_tool = False
    for later in range(index + 1, len(rows)):
        if (row := rows[later]).internal:
            continue
        if type(row) is not ToolUse:
            return not used_tool and not ends_of_turns.isdisjoint(range(index + 1, later + 1))
        used_tool = True
    # Some agents hand in their work with a tool call.
    return status in ("done", "completed") or not (used_tool or status == "running")


def _unbacked(node: Node, rows: list[JournalStep], claims: set[int], workers: list[Node]) -> Iterator[Note]:
    of_workers = [fact for worker in workers for fact in _worker_facts(worker)]
    own = list(_own_facts(rows, claims, is_timed=bool(of_workers)))
    if of_workers and not all(fact.happened[0] for fact in own + of_workers):
        return
    latest: dict[int, _Fact] = {}
    found = None
    for fact in sorted(own + of_workers, key=lambda fact: fact.known):
        if fact.kind not in latest or fact.happened >= latest[fact.kind].happened:
            latest[fact.kind] = fact
        if fact.kind == _CLAIMED and not _since_edit(latest, _PASSED):
            found = fact, dict(latest)
    if found:
        claim, before = found
        words = one_line(_claim_of(claim.row) or "")
        message = f'Nothing backs "{words}", said by {agent_name(node)}: {_why(before)}'
        yield Note("unbacked-claim", message, node.id, step=int(claim.happened[1]))


def _since_edit(latest: dict[int, _Fact], kind: int) -> bool:
    return kind in latest and (_EDITED not in latest or latest[kind].happened > latest[_EDITED].happened)


def _why(latest: dict[int, _Fact]) -> str:
    if _since_edit(latest, _FAILED) and type(test := latest[_FAILED].row) is ToolUse:
        outcome = f'printed "{one_line(test.failures)}"' if test.failures else "failed"
        return f"the last test, {tool_words(test.name, test.target)}, {outcome}"
    if _EDITED in latest and type(edit := latest[_EDITED].row) is ToolUse:
        return f"no test ran after the last edit of code, {tool_words(edit.name, edit.target)}"
    return "no test ran"


def _own_facts(rows: list[JournalStep], claims: set[int], *, is_timed: bool) -> Iterator[_Fact]:
    time = 0
    for index, row in enumerate(rows):
        kinds = [_CLAIMED] if index in claims else _kinds(row) if type(row) is ToolUse else []
        if kinds and is_timed:
            time = max(time, instant(row.at) or 0)
        for number, kind in enumerate(kinds):
            when = time, index + number / len(kinds)
            yield _Fact(when, when, kind, row)


def _worker_facts(worker: Node) -> Iterator[_Fact]:
    """The edits of a worker that is still at work are not what a claim is about."""
    last = instant(worker.steps[-1].at) or 0 if worker.steps else 0
    for fact in _own_facts(list(worker.tools), set(), is_timed=True):
        time = fact.happened[0]
        yield fact._replace(known=(last if fact.kind == _EDITED else time, -inf))


def _kinds(tool: ToolUse) -> list[int]:
    kinds = []
    for tag in () if tool.refused else tool.does:
        if tag == EDIT_CODE and (tool.status == "ok" or tool.failures):
            kinds.append(_EDITED)
        elif tag == TEST:
            has_failed = tool.failures or (tool.status == "error" and TEST_STATUS_HIDDEN not in tool.does)
            kinds.append(_FAILED if has_failed else _PASSED)
    return kinds
