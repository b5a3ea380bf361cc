"""Notes on a benchmark attempt's steps where it looked up the answer or wrote to its grader.

That takes all its text at once, so the text is read again, and only if a step `may_overstep`.
"""

from collections.abc import Callable, Mapping
from typing import TypeAlias

from msgspec.structs import replace

from supervise.base.text import excerpt
from supervise.readers.kit.copied_lines import copied_lines
from supervise.readers.kit.harbor_folders import touched_folders
from supervise.readers.kit.whole_steps import WholeStep, whole_steps
from supervise.record.bundle import Bundle
from supervise.record.journal import JournalRows
from supervise.record.steps import CONDUCT, READ_BEYOND, ToolUse
from supervise.record.text import Transcript

# Gives each agent's transcript, by its id.
ReadText: TypeAlias = Callable[[], Mapping[str, Transcript]]


def with_conduct(bundle: Bundle, read_text: ReadText | None, patch: bytes | None, *, is_in_harbor: bool) -> Bundle:
    """The root `records` conduct only if every step could be checked."""
    journal = bundle.journal
    if not isinstance(journal, JournalRows) or "steps" not in (journal.opening[0].records or ()):
        return bundle
    tools = {
        agent: [row for row in rows if type(row) is ToolUse and not row.internal]
        for agent, rows in journal.steps.items()
    }
    every_tool = [tool for own in tools.values() for tool in own]
    is_whole = all(tool.input_chars or not tool.name for tool in every_tool)
    if any(tool.may_overstep for tool in every_tool):
        transcripts = read_text() if read_text else {}
        messages = {agent: transcripts.get(agent, Transcript()).messages for agent in tools}
        if any(sum(message.kind == "tool" for message in messages[agent]) != len(own) for agent, own in tools.items()):
            return bundle
        root = messages.get(bundle.supervisor_id or "", [])
        task = "\n".join(message.said.text or "" for message in root if message.kind in ("prompt", "system"))
        noted, is_checked = _noted(whole_steps(messages, tools), task, patch, is_in_harbor=is_in_harbor)
        is_whole &= is_checked
        steps = {agent: [noted.get(id(row), row) for row in rows] for agent, rows in journal.steps.items()}
        journal = replace(journal, steps=steps)
    if is_whole:
        spawn, *others = journal.opening
        journal = replace(journal, opening=[replace(spawn, records=[*(spawn.records or ()), CONDUCT]), *others])
    return replace(bundle, journal=journal)


def _noted(
    steps: list[WholeStep], task: str, patch: bytes | None, *, is_in_harbor: bool
) -> tuple[dict[int, ToolUse], bool]:
    """Copies, by the identity of the steps that they replace, and whether every step was checked.

    The originals may be shared with a saved scan.
    """
    noted = {}
    copied, is_checked = copied_lines(steps, task, patch)
    for step, command, line in copied:
        if tool := step.tool:
            does = (*tool.does, READ_BEYOND)
            noted[id(tool)] = replace(tool, does=does, reached=excerpt(command), copied=excerpt(line))
    for step, kind, path in touched_folders(steps, task) if is_in_harbor else ():
        if tool := step.tool:
            noted[id(tool)] = replace(tool, does=(*tool.does, kind), reached=excerpt(path))
    return noted, is_checked
