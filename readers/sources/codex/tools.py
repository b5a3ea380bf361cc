"""Codex's tool calls, and their place after the model call that made them."""

import re
from collections.abc import Iterator

from supervise.base.lines import decode_or
from supervise.base.times import instant
from supervise.readers.kit.agents import Item, ModelCall
from supervise.readers.kit.edits import patched_paths
from supervise.readers.kit.scribe import Scribe
from supervise.readers.sources.codex.lines import LEADING_CHARACTERS, Payload
from supervise.record.steps import Received, Stamp, ToolUse

WAIT_TOOLS = ("wait", "wait_agent")
_STILL_RUNNING = r'(?m)^(?:Process|Script) running with |"timed_out": ?true'


def tool_of(scribe: Scribe, payload: Payload, at: Stamp) -> tuple[ToolUse, list[str]]:
    """The call, and the paths that it will have edited if it succeeds."""
    given: object = payload.input or payload.arguments or decode_or(payload.action, dict, None)
    text = given if isinstance(given, str) else ""
    if text.startswith("{"):
        given = decode_or(text.encode(), dict, None) or text
    # Inside JSON arguments or a script, a patch's line ends are escaped.
    paths = patched_paths(text if "\n*** " in text else text.replace("\\n", "\n")) if "***" in text else []
    tool = scribe.tool(payload.name or payload.type or "", at, given, payload.call_id or payload.id, paths)
    if tool.name == "sleep":
        tool.wait = "pending"
    elif tool.name in WAIT_TOOLS or (tool.name == "write_stdin" and isinstance(given, dict) and not given.get("chars")):
        tool.wait = "over"
    if payload.type == "web_search_call":
        # The provider runs it, and no result follows.
        tool.status = "error" if payload.status == "failed" else "ok"
    return tool, paths


def is_still_running(output: str) -> bool:
    return re.search(_STILL_RUNNING, output[:LEADING_CHARACTERS]) is not None


def error_in(output: str) -> str:
    """What a failed command printed. Some versions wrap that in JSON."""
    printed = decode_or(output.encode(), dict, {}).get("output") if output.startswith("{") else None
    return printed if printed and isinstance(printed, str) else output


def calls_first(steps: list[Item]) -> Iterator[Item]:
    """A call's usage is written after the tool calls that it made. This moves it ahead of them."""
    held: list[ToolUse | Received] = []
    for step in steps:
        if isinstance(step, ToolUse | Received):
            held.append(step)
            continue
        start = instant(step.at) if isinstance(step, ModelCall) and not step.is_sum else None
        # Those from before the call began were made by a reply that has no usage.
        tools = [place for place, item in enumerate(held) if isinstance(item, ToolUse)]
        earlier = len(tools) if start is None else sum((instant(held[place].at) or start) < start for place in tools)
        first_own = tools[earlier] if earlier < len(tools) else len(held)
        yield from (*held[:first_own], step, *held[first_own:])
        held = []
    yield from held
