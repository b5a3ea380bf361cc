"""An agent's steps and its transcript, as one list of entries."""

from collections import defaultdict
from heapq import merge

from supervise.base.text import error_excerpt
from supervise.base.times import instant
from supervise.metrics.steps.pairing import with_text
from supervise.metrics.steps.scan import step_rows
from supervise.record.conversation import Entry
from supervise.record.journal import Event, JournalStep
from supervise.record.steps import ToolUse
from supervise.record.text import Message
from supervise.record.tree import Node, Tree


def entries_of(node: Node, tree: Tree, messages: list[Message]) -> list[Entry]:
    """Every step once and in order, whether it has text or not. With no messages, the journal's words stand in."""
    rows = step_rows(node, tree) if node.has_steps else []
    entries = []
    for index, message in with_text(rows, messages):
        step = None if index is None else _from_row(index, rows[index])
        entries += [_from_message(message, step)] if message else [step] if step else []
    _name_workers(entries, node.children)
    return entries if messages else _with_journal_text(entries, node, tree)


def _from_row(index: int, row: JournalStep) -> Entry:
    entry = Entry("compaction", instant(row.at), step=index, row=row)
    if isinstance(row, Event):
        entry.kind, entry.id, entry.name, entry.until = "reply", row.call_id, row.model, instant(row.until)
        entry.status, entry.error = "error" if row.status == "error" else None, error_excerpt(row.error)
    elif isinstance(row, ToolUse):
        entry.kind, entry.id, entry.name, entry.until = "tool", row.id, row.name, instant(row.until)
        entry.status, entry.input, entry.text = row.status, row.target, row.error
    return entry


def _from_message(message: Message, step: Entry | None) -> Entry:
    entry = step or Entry(message.kind, instant(message.at), id=message.id, status=message.status)
    entry.name, entry.until = entry.name or message.name, entry.until or instant(message.until)
    entry.text = entry.text if message.said.text is None else message.said.text
    entry.input = entry.input if message.said.input is None else message.said.input
    entry.reasoning, entry.is_in_transcript = message.said.reasoning, True
    if entry.kind == "reply" and entry.status == "error" and (step is None or error_excerpt(entry.text) == entry.error):
        # The text is the whole error, which the model never said.
        entry.text, entry.error = None, entry.text
    return entry


def _name_workers(entries: list[Entry], workers: list[Node]) -> None:
    by_call: dict[str | None, list[Node]] = defaultdict(list)
    for worker in workers:
        by_call[worker.spawn.call_id].append(worker)
    for entry in entries:
        if entry.kind == "tool" and entry.id:
            entry.workers = tuple(by_call.pop(entry.id, ()))


def _with_journal_text(steps: list[Entry], node: Node, tree: Tree) -> list[Entry]:
    task = node.task or (tree.account.state.task if node is tree.root else None)
    answer = node.result or (node.files.evidence if node.files else None)
    steers = [Entry("prompt", instant(steer.at), steer.message) for steer in node.steers.values() if steer.message]
    steers.sort(key=_time)
    first = [Entry("prompt", node.spawned_at, task)] if task else []
    last = Entry("reply", node.ended_at, answer, error=node.error, status="error" if node.error else None)
    return [*first, *merge(steps, steers, key=_time), *([last] if answer or node.error else [])]


def _time(entry: Entry) -> int:
    return entry.at or 0
