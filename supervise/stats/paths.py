"""Finds the value that a gate's path names in a command's JSON, such as `arms["gpt-4.1"].successRate`."""

import re
from difflib import get_close_matches
from typing import Any, get_args

from supervise.base.errors import UsageError
from supervise.base.findings import KINDS
from supervise.base.text import listed
from supervise.documents.blocks import FailureCategory

QUOTED = r"""(?:"[^"]*"|'[^']*')"""
_WORD = r"""[^\s.\[\]<>=!"']+"""
_STEP = rf"\.?({_WORD})|\[({QUOTED}|-?\d{{1,9}})\]"
PATH = rf"{_WORD}(?:\.{_WORD}|\[(?:{QUOTED}|-?\d{{1,9}})\])*"
# Count maps leave out their zeros.
_ZERO_IF_ABSENT = {
    "settledByStatus": ("done", "down", "cancelled"),
    "settledVerdicts": ("valid", "invalid"),
    "wastedByCause": ("cancelled", "failed", "rejected"),
    "failures": tuple(category for category in get_args(FailureCategory) if category != "passed"),
    "findings": tuple(KINDS),
}


def is_unavailable(value: object) -> bool:
    return isinstance(value, dict) and isinstance(value.get("unavailable"), str)


def follow(path: str, document: dict[str, Any]) -> tuple[list[tuple[Any, str]], Any]:
    """Each object on the way with the key that was taken from it, and the value at the end."""
    trail: list[tuple[Any, str]] = []
    value: Any = document
    key = ""
    for step in re.finditer(_STEP, path):
        if is_unavailable(value) and step[1] not in value:
            return trail, {"unavailable": value["unavailable"]}
        if value is None:
            break
        outer, key = key, step[1] or (step[2][1:-1] if step[2][0] in "\"'" else step[2])
        trail.append((value, key))
        if isinstance(value, list) and re.fullmatch(r"-?[0-9]{1,9}", key) and -len(value) <= int(key) < len(value):
            value = value[int(key)]
        elif isinstance(value, dict) and key in value:
            value = value[key]
        elif isinstance(value, dict) and key in _ZERO_IF_ABSENT.get(outer, ()):
            # Beside a floor, a count that is left out is not known to be zero.
            value = next(({"unavailable": n["unavailable"]} for n in value.values() if is_unavailable(n)), 0)
        else:
            raise UsageError(f"There is no {path} in the output.{_suggestion(path, step, value, document)}")
    return trail, value


def _suggestion(path: str, step: re.Match[str], value: Any, document: dict[str, Any]) -> str:
    before, after, wrong = path[: step.start()], path[step.end() :], step[1] or step[2].strip("\"'")
    keys = list(value) if isinstance(value, dict) else []
    options = {key: before + _spelled(key, before) + after for key in keys}
    for block, inner in document.items():
        if isinstance(inner, dict) and not before.startswith(block):
            options = {key: block + _spelled(key, block) for key in inner} | options
    if nearest := get_close_matches(wrong, options, 1, 0.5):
        return f" Did you mean {options[nearest[0]]}?"
    return (
        f" There are: {listed(keys, 12, 'see --format json')}."
        if keys and before
        else " Text needs quotes around it." * (not before)
    )


def _spelled(key: str, before: str) -> str:
    return "." * bool(before) + key if re.fullmatch(_WORD, key) else f'["{key}"]'
