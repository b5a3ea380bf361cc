"""What is kept of a tool call's input: what it was aimed at, and a digest to tell it from other calls."""

from collections.abc import Sequence
from hashlib import blake2b

import msgspec

from supervise.base.text import excerpt
from supervise.readers.kit.agents import Stamp, ToolUse

# The arguments that say most about a call, in any harness's spelling. The first that it has is taken.
_TARGETS = (
    *("command", "cmd", "file_path", "filePath", "notebook_path", "pattern", "query", "url", "path"),
    *("description", "task_name", "skill", "to", "target", "task_id", "message", "prompt"),
)
_canonical = msgspec.json.Encoder(order="sorted").encode


def tool_use(name: str, at: Stamp, given: object, patched: Sequence[str] = ()) -> ToolUse:
    """`given` is the call's whole input, decoded. The order of its keys does not matter.

    `patched` are the paths in its patch, which say more than the patch's first lines.
    """
    try:
        whole = _canonical(given)
    except RecursionError:
        return ToolUse(name, at)
    tool = ToolUse(name, at)
    tool.target = excerpt(", ".join(patched) or _target(given) or (whole.decode() if given else None))
    tool.digest = _digest(whole)
    return tool


def digest_of(given: object) -> str | None:
    """The one that `tool_use` gives."""
    try:
        return _digest(_canonical(given))
    except RecursionError:
        return None


def _digest(whole: bytes) -> str:
    return blake2b(whole, digest_size=8).hexdigest()


def _target(given: object) -> str | None:
    if isinstance(given, dict):
        for key in _TARGETS:
            if value := given.get(key):
                if isinstance(value, str):
                    return value
                if isinstance(value, list):
                    return " ".join(map(str, value))
    return given if isinstance(given, str) else None
