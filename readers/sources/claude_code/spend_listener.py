"""A listener for `usage` and `sessions`, which show no tool call. It leaves most inputs unread, and keeps no errors.

An input still matters for finding stuck loops, in which a call fails again and again until the same call works. So a
call gets its digest unless it worked and no earlier call of its tool can have failed. One with no digest
is left out altogether, unless it may have edited a file, which ends every loop.
"""

from msgspec import Raw

from supervise.base.lines import decode_or
from supervise.readers.kit.refusals import is_refusal
from supervise.readers.kit.shell import tags_of
from supervise.readers.kit.tools import digest_of
from supervise.readers.sources.claude_code.lines import Block, text_of
from supervise.readers.sources.claude_code.listener import Listener
from supervise.readers.sources.claude_code.logs import AgentLog
from supervise.record.steps import ToolUse

_NO_COMMANDS = ("Read", "Edit", "Write", "Grep", "Glob")


class SpendListener(Listener):
    def __init__(self) -> None:
        super().__init__()
        self._may_have_failed: set[str | None] = set()

    def finish(self) -> AgentLog:
        log = super().finish()
        log.agent.steps = [
            step
            for step in log.agent.steps
            if type(step) is not ToolUse or step.digest or step.edited or step.does or step.status != "ok"
        ]
        return log

    def _error_text(self, block: Block) -> str:
        return text if is_refusal(text := text_of(block.content)) else ""

    def _describe(self, tools: list[ToolUse], inputs: list[Raw]) -> None:
        for tool, given in zip(tools, inputs, strict=True):
            if tool.status != "ok" or tool.name in self._may_have_failed:
                self._may_have_failed.add(tool.name)
                whole = decode_or(given, dict, None)
                tool.digest, tool.does = digest_of(whole), tags_of(tool.name, whole)
            elif self._may_have_failed and tool.name not in _NO_COMMANDS:
                tool.does = tags_of(tool.name, decode_or(given, dict, None))
