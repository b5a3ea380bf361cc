"""A listener for `usage` and `sessions`, which show no tool call. It leaves most inputs and all errors unread.

An input still matters for finding stuck loops, in which a call fails again and again until the same call works. So a
call gets its digest unless it worked and no earlier call of its tool can have failed.
"""

from msgspec import Raw

from supervise.parse.lines import decode_or
from supervise.readers.kit.agents import Stamp, ToolUse
from supervise.readers.kit.tools import digest_of
from supervise.readers.sources.claude_code.lines import Block
from supervise.readers.sources.claude_code.listener import Listener
from supervise.readers.sources.claude_code.logs import AgentLog

# Each keeps its whole line in memory.
_INPUTS_HELD = 64


class SpendListener(Listener):
    def __init__(self) -> None:
        super().__init__()
        self._inputs: list[tuple[ToolUse, Raw]] = []
        self._may_have_failed: set[str | None] = set()

    def finish(self) -> AgentLog:
        self._digest_inputs()
        return super().finish()

    def _tool_use(self, block: Block, at: Stamp) -> ToolUse:
        if len(self._inputs) == _INPUTS_HELD:
            self._digest_inputs()
        tool = ToolUse(block.name or "", at)
        self._inputs.append((tool, block.input))
        return tool

    def _error_text(self, block: Block) -> str:
        return ""

    def _digest_inputs(self) -> None:
        for tool, given in self._inputs:
            if tool.status != "ok" or tool.name in self._may_have_failed:
                self._may_have_failed.add(tool.name)
                tool.digest = digest_of(decode_or(given, dict, None))
        self._inputs.clear()
