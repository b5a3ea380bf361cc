"""A conversation as Markdown. A run's text is fenced, so that none of it becomes a link, an image or HTML."""

from supervise.record.conversation import PricedEntries
from supervise.render.conversation.cells import Pointer, blocks, gap_sentence, other_workers, overview
from supervise.render.kit.legend import FIGURES_LEGEND
from supervise.render.kit.markdown_text import code_block, code_span, escape

_CAPTIONS = {"reasoning": "Reasoning:", "input": "Input:", "result": "Result:", "error": "Error:"}


def conversation_markdown(agent: PricedEntries) -> str:
    pieces = [f"# {escape(agent.label)}", " · ".join(map(escape, overview(agent)))]
    if gap := gap_sentence(agent):
        pieces.append(f"> {escape(gap)}")
    for block in blocks(agent):
        number = "" if block.entry.step is None else f"Step {block.entry.step}: "
        pieces += f"## {number}{escape(block.title)}", " · ".join(map(escape, block.figures))
        for part in block.parts:
            said = "Said:" if block.entry.reasoning else ""
            pieces += _CAPTIONS.get(part.kind, said), code_block(part.text)
        pieces += map(_pointer, block.pointers)
    if others := other_workers(agent):
        pieces += "## Workers", *map(_pointer, others)
    return "\n\n".join(filter(None, [*pieces, FIGURES_LEGEND])) + "\n"


def _pointer(pointer: Pointer) -> str:
    return f"{escape(pointer.words)}: {code_span(pointer.command)}"
