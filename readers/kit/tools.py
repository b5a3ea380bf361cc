"""What is kept of a tool call's input: what it was aimed at, what it does, and a digest to tell it from other calls."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import TypeAlias

import msgspec

from supervise.base.text import excerpt
from supervise.readers.kit.shell import command_of, only_sleeps, tags_of
from supervise.record.steps import Stamp, ToolUse

# The arguments that say most about a call, in any harness's spelling. The first that it has is taken.
_TARGETS = (
    *("command", "cmd", "file_path", "filePath", "notebook_path", "pattern", "query", "url", "path"),
    *("description", "task_name", "skill", "to", "target", "task_id", "message", "prompt"),
)
# Copying it takes a third less time than making another.
_NO_BYTES = blake2b(digest_size=8)
_canonical = msgspec.json.Encoder(order="sorted").encode

# A call's target, digest, tags and wait.
_Description: TypeAlias = tuple[str | None, str, tuple[str, ...], str | None]
# Agents run the same commands and read the same files over and over, so short inputs are described once.
_known: dict[tuple[str, bytes], _Description] = {}
_SHORT_INPUT = 500
_INPUTS_KEPT = 4096


def tool_use(name: str, at: Stamp, given: object, patched: Sequence[str] = ()) -> ToolUse:
    """`given` is the call's whole input, decoded. The order of its keys does not matter.

    `patched` are the paths in its patch, which say more than the patch's first lines.
    """
    tool = ToolUse(name, at)
    if whole := _whole(given):
        known = _known.get((name, whole)) if not patched else None
        if known is None:
            known = _describe(name, given, whole, patched)
            if len(whole) <= _SHORT_INPUT and not patched:
                if len(_known) >= _INPUTS_KEPT:
                    _known.clear()
                _known[name, whole] = known
        tool.target, tool.digest, tool.does, tool.wait = known
        tool.input_chars = len(whole)
    return tool


def _describe(name: str, given: object, whole: bytes, patched: Sequence[str]) -> _Description:
    wait = "pending" if only_sleeps(command_of(name, given)) else None
    return excerpt(", ".join(patched) or _target(given, whole)), _digest(whole), tags_of(name, given), wait


def input_text(given: object) -> str | None:
    if given is None or isinstance(given, str):
        return given
    try:
        return msgspec.json.encode(given).decode()
    except RecursionError:
        return None


def _whole(given: object) -> bytes:
    """Empty for an input that is nested too deeply."""
    try:
        return _canonical(given)
    except RecursionError:
        return b""


def _digest(whole: bytes) -> str:
    hashed = _NO_BYTES.copy()
    hashed.update(whole)
    return hashed.hexdigest()


def _target(given: object, whole: bytes) -> str | None:
    if isinstance(given, dict):
        for key in _TARGETS:
            if value := given.get(key):
                if isinstance(value, str):
                    return value
                if isinstance(value, list):
                    return " ".join(map(str, value)) or whole.decode()
    if isinstance(given, str):
        return given
    return whole.decode() if given else None
