"""A run's messages in one order, with each tool call's input taken apart."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import msgspec
from msgspec import Struct

from supervise.base.times import instant
from supervise.readers.kit.commands import Command, command_of, parse
from supervise.record.steps import ToolUse
from supervise.record.text import Message

_PATH_KEYS = ("file_path", "filePath", "notebook_path", "absolute_path", "path")


class WholeStep(Struct):
    """A tool call, or with no `tool` another message."""

    message: Message
    tool: ToolUse | None = None
    given: object = None
    commands: list[Command] = []

    @property
    def output(self) -> str:
        return self.message.said.text or ""

    @property
    def succeeded(self) -> bool:
        return self.tool is not None and self.tool.status == "ok"

    @property
    def is_typed(self) -> bool:
        return self.argument("keystrokes") is not None

    @property
    def path(self) -> str | None:
        return next(filter(None, map(self.argument, _PATH_KEYS)), None)

    def argument(self, key: str) -> str | None:
        value = self.given.get(key) if isinstance(self.given, dict) else None
        return value if isinstance(value, str) else None

    def strings(self) -> Iterator[tuple[str, str]]:
        """Every string in its input, with its key."""
        waiting = [("", self.given)]
        while waiting:
            key, value = waiting.pop()
            if isinstance(value, str):
                yield key, value
            elif isinstance(value, dict):
                waiting += value.items()
            elif isinstance(value, list):
                waiting += ((key, inner) for inner in value)


def whole_steps(messages: Mapping[str, list[Message]], tools: Mapping[str, list[ToolUse]]) -> list[WholeStep]:
    """Both are by agent, with a tool for each message of that kind.

    Where times do not say who was first, an agent that may have overstepped comes last, which speaks for it.
    """
    timed: list[tuple[int, WholeStep]] = []
    for agent in sorted(messages, key=lambda key: any(tool.may_overstep for tool in tools[key])):
        calls, at = iter(tools[agent]), 0
        for message in messages[agent]:
            at = max(at, instant(message.at) or 0)
            timed.append((at, _tool_call(message, next(calls)) if message.kind == "tool" else WholeStep(message)))
    _join_keystrokes([step for _, step in timed])
    if all(at for at, step in timed if step.tool):
        timed.sort(key=lambda one: one[0])
    return [step for _, step in timed]


def _join_keystrokes(steps: list[WholeStep]) -> None:
    """A terminal answers several calls with one screen, which the last of them holds. It gets their commands too."""
    for step, following in pairwise(steps):
        if step.is_typed and following.is_typed and not step.output:
            step.commands += following.commands
            following.commands, step.commands = step.commands, []


def _tool_call(message: Message, tool: ToolUse) -> WholeStep:
    try:
        given = msgspec.json.decode(message.said.input or "null")
    except (ValueError, msgspec.DecodeError, RecursionError):
        given = message.said.input
    # An editor's `command` is a word such as `view`.
    is_editor = isinstance(given, dict) and "path" in given
    return WholeStep(message, tool, given, [] if is_editor else parse(command_of(tool.name, given)))
