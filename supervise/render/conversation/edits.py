"""A tool call that changes a file, as a diff. It is known by its arguments, whatever a harness calls the tool."""

import json
import shlex
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any, NamedTuple

_PATHS = ("file_path", "filePath", "path", "notebook_path", "absolute_path")
_OLD = ("old_string", "oldString", "old_str", "oldText", "old_text")
_NEW = ("new_string", "newString", "new_str", "newText", "new_text", "new_source", "insert_text")
_WHOLE = ("content", "file_text", "contents")
_PATCH_STARTS = ("*** Begin Patch\n", "diff --git ", "--- ")
# Matching lines can take the square of their number.
_MOST_MATCHED_LINES = 500


class Edit(NamedTuple):
    diff: str
    # The arguments that the diff does not show.
    others: dict[str, Any]


def edit_in(given: str) -> Edit | None:
    try:
        named = json.loads(given)
    except (ValueError, RecursionError):
        named = given
    if isinstance(named, str):
        return Edit(named, {}) if _is_patch(named) else _replacement(_editor_arguments(named))
    if not isinstance(named, dict):
        return None
    return _replacement(named) or _patch(named) or _replacement(_editor_arguments(named.get("command")))


def line_style(line: str) -> str:
    if line.startswith(("diff --git ", "@@", "*** ", "+++ b/", "--- a/")):
        return "hunk"
    return {"+": "added", "-": "removed"}.get(line[:1], "")


def _is_patch(text: str) -> bool:
    return text.startswith(_PATCH_STARTS) or ("apply_patch" in text[:200] and "\n*** Begin Patch\n" in text[:300])


def _patch(named: dict[str, Any]) -> Edit | None:
    for key, value in named.items():
        # A command may be a list of words.
        *before, last = value if isinstance(value, list) and value else [value]
        if isinstance(last, str) and _is_patch(last):
            return Edit(last, _without(named, key) | ({key: before} if before else {}))
    return None


def _replacement(named: dict[str, Any]) -> Edit | None:
    if not any(key in named for key in _PATHS):
        return None
    edits = named.get("edits")
    if isinstance(edits, list) and edits and all(isinstance(one, dict) and _key(one, _NEW) for one in edits):
        return Edit("\n@@\n".join(map(_diff, edits)), _without(named, "edits"))
    if new := _key(named, _NEW + _WHOLE):
        return Edit(_diff(named), _without(named, new, _key(named, _OLD)))
    return None


def _editor_arguments(command: object) -> dict[str, Any]:
    """SWE-agent's editor is a shell command: `str_replace_editor create PATH --file_text TEXT`."""
    if not (isinstance(command, str) and command.startswith("str_replace_editor ")):
        return {}
    try:
        _, verb, path, *flags = shlex.split(command)
        pairs = zip(flags[::2], flags[1::2], strict=True)
        return {"command": verb, "path": path} | {flag.removeprefix("--"): value for flag, value in pairs}
    except ValueError:
        return {}


def _key(named: dict[str, Any], keys: tuple[str, ...]) -> str:
    return next((key for key in keys if isinstance(named.get(key), str)), "")


def _without(named: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in named.items() if key not in keys}


def _diff(named: dict[str, Any]) -> str:
    old, new = (str(named[key]) if (key := _key(named, keys)) else "" for keys in (_OLD, _NEW + _WHOLE))
    return "\n".join(_lines(old.splitlines(), new.splitlines()))


def _lines(old: list[str], new: list[str]) -> Iterator[str]:
    is_short = max(len(old), len(new)) <= _MOST_MATCHED_LINES
    changes = SequenceMatcher(None, old, new).get_opcodes() if is_short else [("replace", 0, len(old), 0, len(new))]
    for change, old_start, old_end, new_start, new_end in changes:
        if change == "equal":
            yield from (" " + line for line in old[old_start:old_end])
        else:
            yield from ("-" + line for line in old[old_start:old_end])
            yield from ("+" + line for line in new[new_start:new_end])
