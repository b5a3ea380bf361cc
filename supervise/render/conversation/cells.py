"""What each entry shows, in words that the terminal, Markdown and the viewer share."""

import json
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from supervise.base.command_lines import show_command
from supervise.base.text import CONTROLS, counted, duration, one_line
from supervise.record.conversation import Entry, PricedEntries
from supervise.record.detail import PricedStep
from supervise.record.tree import Node
from supervise.render.run.steps import fold_steps

_TITLES = {"system": "System", "prompt": "Prompt", "reply": "Reply", "compaction": "Context compacted"}
_COLOUR_CODE = r"\x1b\[[\d;]{0,40}[mK]"
_CONTROL = f"[{CONTROLS}\ud800-\udfff]"


class EntryPart(NamedTuple):
    kind: Literal["text", "reasoning", "input", "diff", "result", "error"]
    text: str


class Pointer(NamedTuple):
    """Where there is more, and the command that opens it."""

    words: str
    command: str


class Block(NamedTuple):
    entry: Entry
    title: str
    # Its time, and what it took and cost.
    figures: list[str]
    parts: list[EntryPart]
    pointers: list[Pointer]


def overview(agent: PricedEntries) -> list[str]:
    """Of all the agent's steps, whichever are shown."""
    return [one_line(agent.run_ref), *([counted(len(agent.steps), "step")] if agent.steps else [])]


def gap_sentence(agent: PricedEntries) -> str | None:
    return agent.gap and f"Text is missing or cut short: {one_line(agent.gap).removesuffix('.')}."


def blocks(agent: PricedEntries) -> Iterator[Block]:
    for entry in agent.entries:
        at = [f"at {duration(max(0, entry.at - agent.started_at))}"] if entry.at and agent.started_at else []
        pointers = [_to_worker(agent, worker) for worker in entry.workers]
        if entry.folded:
            whose = agent.node.id if agent.node.depth else None
            rest = show_command(agent.run_ref, whose, entry.step)
            rest += " --full" * (entry.step is None)
            pointers.insert(0, Pointer(f"… {counted(entry.folded, 'more character')}", rest))
        yield Block(entry, title_of(entry), at + _figures(entry, agent.step_of(entry)), parts_of(entry), pointers)


def title_of(entry: Entry) -> str:
    return _TITLES.get(entry.kind) or one_line(entry.name or "Result with no call")


def other_workers(agent: PricedEntries) -> list[Pointer]:
    return [_to_worker(agent, worker) for worker in workers_without_call(agent.node)]


def workers_without_call(node: Node) -> list[Node]:
    """Those that no tool call is known to have started."""
    calls = {tool.id for tool in node.tools if tool.id}
    return [worker for worker in node.children if worker.spawn.call_id not in calls]


def _to_worker(agent: PricedEntries, worker: Node) -> Pointer:
    return Pointer(f"Started {one_line(worker.name)}", show_command(agent.run_ref, worker.id))


def _figures(entry: Entry, step: PricedStep | None) -> list[str]:
    if step is None:
        return ["failed"] * (entry.status == "error")
    (row,) = fold_steps([step], [], None)
    took = "" if step.duration_ms is None else f"took {duration(step.duration_ms)}"
    words = (entry.name, row.what, took, row.cost, row.ending) if entry.kind == "reply" else (took, row.ending)
    return [one_line(word) for word in words if word]


def parts_of(entry: Entry) -> list[EntryPart]:
    parts = [
        EntryPart("reasoning", entry.reasoning or ""),
        EntryPart("input", _arguments(entry.input or "")),
        EntryPart("result" if entry.kind == "tool" else "text", entry.text or ""),
        EntryPart("error", entry.error or ""),
    ]
    return [EntryPart(kind, shown) for kind, text in parts if (shown := harmless(text).rstrip().lstrip("\n"))]


def _arguments(given: str) -> str:
    """A line for each, so that a command or a file's content reads as it was written."""
    try:
        named = json.loads(given)
        return argument_lines(named) if isinstance(named, dict) else given
    except (ValueError, RecursionError):
        return given


def argument_lines(named: dict[str, object]) -> str:
    return "\n".join(_argument(*pair) for pair in named.items())


def _argument(name: str, value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return f"{name}:\n{text}".replace("\n", "\n  ") if "\n" in text else f"{name}: {text}"


def harmless(text: str) -> str:
    return re.sub(_CONTROL, " ", re.sub(_COLOUR_CODE, "", text.replace("\r\n", "\n")))
