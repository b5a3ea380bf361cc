"""Codex's tool calls, and their place after the model call that made them."""

from collections.abc import Iterator

from supervise.base.lines import decode_or
from supervise.base.times import instant
from supervise.readers.kit.agents import Item, ModelCall
from supervise.readers.kit.edits import patched_paths
from supervise.readers.kit.tools import tool_use
from supervise.readers.sources.codex.lines import Payload
from supervise.record.steps import Stamp, ToolUse


def tool_of(payload: Payload, at: Stamp) -> tuple[ToolUse, list[str]]:
    """The call, and the paths that it will have edited if it succeeds."""
    given: object = payload.input or payload.arguments or decode_or(payload.action, dict, None)
    text = given if isinstance(given, str) else ""
    if text.startswith("{"):
        given = decode_or(text.encode(), dict, None) or text
    # Inside JSON arguments or a script, a patch's line ends are escaped.
    paths = patched_paths(text if "\n*** " in text else text.replace("\\n", "\n")) if "***" in text else []
    tool = tool_use(payload.name or payload.type or "", at, given, paths)
    if payload.type == "web_search_call":
        # The provider runs it, and no result follows.
        tool.status = "error" if payload.status == "failed" else "ok"
    return tool, paths


def error_in(output: str) -> str:
    """What a failed command printed. Some versions wrap that in JSON."""
    printed = decode_or(output.encode(), dict, {}).get("output") if output.startswith("{") else None
    return printed if printed and isinstance(printed, str) else output


def calls_first(steps: list[Item]) -> Iterator[Item]:
    """A call's usage is written after the tool calls that it made. This moves it ahead of them."""
    held: list[ToolUse] = []
    for step in steps:
        if isinstance(step, ToolUse):
            held.append(step)
            continue
        start = instant(step.at) if isinstance(step, ModelCall) else None
        # Those from before the call began were made by a reply that has no usage.
        earlier = len(held) if start is None else sum((instant(tool.at) or start) < start for tool in held)
        yield from (*held[:earlier], step, *held[earlier:])
        held = []
    yield from held
