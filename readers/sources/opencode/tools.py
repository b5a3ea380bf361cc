"""A `tool` part as a step."""

from supervise.base.text import error_excerpt
from supervise.readers.kit.edits import patched_paths
from supervise.readers.kit.tools import tool_use
from supervise.readers.sources.opencode.records import Part, ToolState
from supervise.record.steps import ToolUse

_EDIT_TOOLS = ("edit", "write", "multiedit", "patch", "apply_patch")


def tool_of(part: Part, state: ToolState) -> ToolUse:
    paths: list[str] = []
    # Edits are taken from tool calls: `patch` parts describe the whole working tree, siblings' edits included.
    if part.tool_name in _EDIT_TOOLS:
        path = state.argument("filePath", "path")
        paths = [path] if path else patched_paths(state.argument("patchText", "patch") or "")
    tool = tool_use(part.tool_name, part.started_at, state.input, paths)
    tool.until = part.ended_at
    if state.failed:
        tool.status, tool.error = "error", error_excerpt(state.text)
    elif state.status == "completed":
        tool.status, tool.edited = "ok", tuple(paths)
    return tool
