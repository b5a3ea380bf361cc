"""What is kept of a tool call's input: what it was aimed at, what it does, and a digest to tell it from other calls."""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b

import msgspec

from supervise.base.secrets import mask
from supervise.base.text import excerpt
from supervise.readers.kit.checks import check_tags
from supervise.readers.kit.claims import claim_handed_in
from supervise.readers.kit.commands import command_of, parse
from supervise.readers.kit.overstepping import may_overstep
from supervise.readers.kit.shell import only_sleeps, tags_of
from supervise.record.steps import Stamp, ToolUse

# The arguments that say most about a call, in any harness's spelling. The first that it has is taken.
_TARGETS = (
    *("command", "cmd", "file_path", "filePath", "notebook_path", "pattern", "query", "url", "path"),
    *("description", "task_name", "skill", "to", "target", "task_id", "message", "prompt"),
)
# Copying it takes a third less time than making another.
_NO_BYTES = blake2b(digest_size=8)
# A model that gets a call wrong may put anything into the name.
_masked_name = lru_cache(maxsize=256)(mask)
_canonical = msgspec.json.Encoder(order="sorted").encode


def tool_without_input(name: str, target: str | None = None, key: str | None = None) -> ToolUse:
    """It has no digest, or all such calls would pass for repeats."""
    return ToolUse(_masked_name(name), target=excerpt(target), id=key)


def tool_use(name: str, at: Stamp, given: object, patched: Sequence[str] = ()) -> ToolUse:
    """`given` is the call's whole input, decoded. The order of its keys does not matter.

    `patched` are the paths in its patch, which say more than the patch's first lines.
    """
    tool = ToolUse(name and _masked_name(name), at)
    if whole := _whole(given):
        tool.target, tool.digest = excerpt(", ".join(patched) or _target(given, whole)), _digest(whole)
        script = command_of(name, given)
        commands = parse(script) if script else []
        tool.does, tool.input_chars = tags_of(given, commands), len(whole)
        tool.does += check_tags(name, given, commands, script)
        tool.claim = claim_handed_in(name, given)
        tool.may_overstep = may_overstep(script or tool.target or "", given)
        if only_sleeps(script):
            tool.wait = "pending"
    return tool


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
