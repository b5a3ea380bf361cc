"""Makes steps from whole texts, the same way for every format.

A scanner always hands over the whole text. The scribe works out what reports and rules need of it, such as its size and
an excerpt, and keeps the text itself only if that was asked for.
"""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from supervise.base.text import error_excerpt, paragraphs
from supervise.readers.kit.agents import Agent, ModelCall
from supervise.readers.kit.checks import note_outcome
from supervise.readers.kit.claims import claim_after
from supervise.readers.kit.errors import error_digest
from supervise.readers.kit.refusals import is_refusal
from supervise.readers.kit.tools import input_text, tool_use
from supervise.record.steps import Compaction, Received, Stamp, ToolUse
from supervise.record.text import Said


class Scribe(Struct, frozen=True):
    keeps_text: bool = False

    def reply(self, call: ModelCall, text: str | None, reasoning: str | None = None) -> None:
        """Adds to what a model call said. Its tool calls are steps of their own, which follow it."""
        call.chars = (call.chars or 0) + len(text or "") + len(reasoning or "")
        if text:
            call.claim = claim_after(call.claim, text)
        if self.keeps_text:
            said = call.said or Said()
            call.said = Said(paragraphs(said.text, text), paragraphs(said.reasoning, reasoning))

    def tool(self, name: str, at: Stamp, given: object, key: str | None, patched: Sequence[str] = ()) -> ToolUse:
        """`given` is its whole input, decoded, and `key` its id. `patched` are the paths in its patch."""
        tool = tool_use(name, at, given, patched)
        tool.id = key
        if self.keeps_text:
            tool.said = Said(input=input_text(given))
        return tool

    def result(
        self, agent: Agent, tool: ToolUse | None, at: Stamp, text: str | None, *, failed: bool, is_sized: bool = True
    ) -> ToolUse:
        """Ends a tool call. A result with no call is a step of its own.

        A result is not sized if its characters say nothing of its tokens, as with a picture.
        """
        if tool is None or tool.status:
            agent.steps.append(tool := ToolUse(None))
        tool.until, tool.status = at, "error" if failed else "ok"
        if text is not None and is_sized:
            tool.chars = len(text)
        if failed:
            note_error(tool, text)
        if tool.does and text:
            note_outcome(tool, text)
        if self.keeps_text:
            tool.said = Said(text, input=tool.said.input if tool.said else None)
        return tool

    def received(
        self,
        at: Stamp,
        text: str,
        kind: Literal["system", "prompt"] = "prompt",
        *,
        sender: str | None = None,
        is_sized: bool = True,
    ) -> Received:
        """`sender` is the worker whose answer it is."""
        return Received(at, len(text) if is_sized else None, sender, kind, Said(text) if self.keeps_text else None)

    def compaction(self, at: Stamp, summary: str | None = None) -> Compaction:
        return Compaction(at, said=Said(summary) if self.keeps_text else None)


def note_error(tool: ToolUse, text: str | None) -> None:
    """Call it again where the error is only a part of the result."""
    tool.error, tool.error_digest = error_excerpt(text), error_digest(text)
    tool.refused = is_refusal(tool.error or "")


def binary_part(media_type: str | None, base64: str | None = None, size: int | None = None) -> str:
    """What stands in a text for a picture or another binary part. `size` is for one whose data is not at hand."""
    size = len(base64.rstrip("=")) * 3 // 4 if base64 else size
    return f"[{media_type or 'binary data'}" + ("]" if size is None else f", {size:,} bytes]")
