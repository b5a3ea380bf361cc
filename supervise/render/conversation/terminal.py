"""A conversation as plain text. Only our own lines start at the left edge, so none of a run's can pass for one."""

import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING

from supervise.base.text import one_line
from supervise.record.conversation import PricedEntries
from supervise.render.conversation.cells import Block, EntryPart, Pointer, blocks, gap_sentence, other_workers, overview
from supervise.render.kit.legend import marks_in

if TYPE_CHECKING:
    from supervise.render.kit.screen import Terminal

# Colours are written directly, since rich takes seconds to lay out a long conversation.
_BOLD, _DIM, _RED, _YELLOW = "1", "2", "31", "33"
_TITLE_STYLES = {"prompt": "1;36", "system": "1;35", "reply": "1;32", "tool": "1;34", "compaction": "1;33"}
_MARGINS = {"text": "    ", "reasoning": "    (reasoning) ", "input": "    ", "result": "    │ ", "error": "    "}
_PART_STYLES = {"reasoning": _DIM, "result": _DIM, "error": _RED}
_LONGEST_WRAPPED = 20_000


def conversation_text(agent: PricedEntries, terminal: "Terminal | None") -> str:
    """With no terminal, nothing is wrapped or coloured."""
    shown, about = list(blocks(agent)), " · ".join(overview(agent))
    lines = [styled(one_line(agent.label), _BOLD, terminal), styled(about, _DIM, terminal)]
    if gap := gap_sentence(agent):
        lines.append(styled(gap, _YELLOW, terminal))
    for before, block in zip([None, *shown], shown, strict=False):
        # A harness's messages come in rows, which one heading covers.
        if not (before and before.entry.kind == block.entry.kind == "system"):
            lines += [""] * (before is None or bool(before.parts or before.pointers or block.parts))
            lines.append(_heading(block, terminal))
        for part in block.parts:
            lines += _part(part, terminal)
        lines += ("    " + _pointer(pointer, terminal) for pointer in block.pointers)
    if others := other_workers(agent):
        lines += "", *(_pointer(pointer, terminal) for pointer in others)
    if marks := marks_in(" ".join([about, *(figure for block in shown for figure in block.figures)])):
        lines += "", styled("  ".join(marks), _DIM, terminal)
    return "\n".join(lines) + "\n"


def styled(text: str, style: str | None, terminal: "Terminal | None") -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if style and terminal and terminal.colour else text


def _heading(block: Block, terminal: "Terminal | None") -> str:
    entry = block.entry
    title = block.title if entry.step is None else f"[{entry.step}] {block.title}"
    style = f"{_BOLD};{_RED}" if entry.status == "error" else _TITLE_STYLES[entry.kind]
    figures = "  " + styled(" · ".join(block.figures), _DIM, terminal) if block.figures else ""
    return styled(title, style, terminal) + figures


def _part(part: EntryPart, terminal: "Terminal | None") -> Iterator[str]:
    margin = _MARGINS[part.kind]
    for whole in part.text.split("\n"):
        is_wrapped = terminal and terminal.width - len(margin) < len(whole) <= _LONGEST_WRAPPED
        for line in textwrap.wrap(whole, terminal.width - len(margin)) if terminal and is_wrapped else [whole]:
            yield styled((margin + line).rstrip(), _PART_STYLES.get(part.kind), terminal)
            margin = "      " if part.kind == "reasoning" else margin


def _pointer(pointer: Pointer, terminal: "Terminal | None") -> str:
    """Never wrapped, so that the command can be copied."""
    return f"{styled(pointer.words + ':', _YELLOW, terminal)} {pointer.command}"
