"""A `tool` part as a step."""

from supervise.base.text import paragraphs
from supervise.readers.kit.agents import Agent
from supervise.readers.kit.edits import patched_paths
from supervise.readers.kit.scribe import Scribe
from supervise.readers.sources.opencode.records import Part, ToolState, binary_parts
from supervise.record.steps import ToolUse

_EDIT_TOOLS = ("edit", "write", "multiedit", "patch", "apply_patch")


def tool_of(scribe: Scribe, agent: Agent, part: Part, state: ToolState) -> ToolUse:
    paths: list[str] = []
    # Edits are taken from tool calls: `patch` parts describe the whole working tree, siblings' edits included.
    if part.tool_name in _EDIT_TOOLS:
        path = state.argument("filePath", "path")
        paths = [path] if path else patched_paths(state.argument("patchText", "patch") or "")
    tool = scribe.tool(part.tool_name, part.started_at, state.input, part.call_id or part.id, paths)
    tool.until = part.ended_at
    if state.failed or state.status == "completed":
        binary = binary_parts(state.content + state.attachments)
        text = paragraphs(state.text, *binary) or ""
        scribe.result(agent, tool, part.ended_at, text, failed=state.failed, is_sized=not binary)
        tool.edited = () if state.failed else tuple(paths)
    return tool
