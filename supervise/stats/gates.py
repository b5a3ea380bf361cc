"""Checks that fail a CI job. Nothing passes on a value that was not measured."""

import operator
import re
from collections.abc import Callable
from math import inf
from typing import Any, NamedTuple

from supervise.base.errors import UsageError
from supervise.base.findings import KINDS
from supervise.base.measured import Unavailable, known_part
from supervise.base.text import counted, listed
from supervise.documents.comparison import Comparison, Comparisons
from supervise.documents.report import Report
from supervise.documents.rollup import NO_ARM, Rollup
from supervise.stats.paths import PATH, QUOTED, follow, is_unavailable

_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,3})?"
_REQUIREMENT = rf"({PATH})\s*(==|!=|<=|>=|<|>)\s*({_NUMBER}|{QUOTED}|{PATH})"
_PARTIAL_FIELDS = ("tokensIn", "tokensOut", "usd", "allInUsd", "estimatedUsd")
# An arm's figures that leave ungraded attempts out, and the fields that say how far those could move them.
_BOUNDS = {
    "successRate": "rateBounds",
    "meanReward": "rewardBounds",
    "passAtK": "passAtKBounds",
    "passAllK": "passAllKBounds",
}
# An arm's and a comparison's figures that leave them out too, with no such field.
_UNBOUNDED = ("interval95", "usdPerSuccess", "delta", "verdict")


class _Operator(NamedTuple):
    holds: Callable[[Any, Any], bool]
    words: str
    opposite: str


_OPERATORS = {
    "==": _Operator(operator.eq, "equal to", "!="),
    "!=": _Operator(operator.ne, "different from", "=="),
    "<": _Operator(operator.lt, "below", ">="),
    "<=": _Operator(operator.le, "at most", ">"),
    ">": _Operator(operator.gt, "above", "<="),
    ">=": _Operator(operator.ge, "at least", "<"),
}


class Check(NamedTuple):
    # What was required.
    name: str
    passed: bool
    # What is true, as a sentence, if the check failed.
    detail: str = ""


class Requirement(NamedTuple):
    left: str
    comparison: str
    right: str

    def __str__(self) -> str:
        return " ".join(self)


class _Side(NamedTuple):
    shown: str
    # The least and the most it can be; None if nothing is known.
    span: tuple[Any, Any] | None


def parse_requirement(text: str) -> Requirement:
    """Parsed, never evaluated."""
    if not (match := re.fullmatch(_REQUIREMENT, text.strip())):
        raise UsageError(
            f"--require {text!r} is not 'PATH OP VALUE', with OP one of {' '.join(_OPERATORS)}. "
            "For example: 'economics.allInUsd < 5'."
        )
    return Requirement(*match.groups())


def check_requirement(requirement: Requirement, document: dict[str, Any], *, allow_ungraded: bool) -> Check:
    left, right = (_side(text, document, allow_ungraded) for text in (requirement.left, requirement.right))
    name, asked = str(requirement), _OPERATORS[requirement.comparison]
    fact = f"{requirement.left} is {left.shown}"
    other = right.shown if right.shown == requirement.right else f"{requirement.right} ({right.shown})"
    if left.span and right.span:
        kinds = {type(side[0]) if isinstance(side[0], str | bool) else float for side in (left.span, right.span)}
        if len(kinds) > 1 or (kinds != {float} and requirement.comparison not in ("==", "!=")):
            raise UsageError(
                f"--require '{requirement}' cannot compare {left.shown} with {right.shown}. "
                "Both sides must be of one type, and only numbers have an order."
            )
        if _is_certain(requirement.comparison, left.span, right.span):
            return Check(name, True)
        if _is_certain(asked.opposite, left.span, right.span):
            return Check(name, False, f"{fact}, which is not {asked.words} {other}.")
    return Check(name, False, f"{fact}, so it is not known to be {asked.words} {other}.")


def _is_certain(comparison: str, left: tuple[Any, Any], right: tuple[Any, Any]) -> bool:
    """Whether it holds wherever in their spans the two sides lie."""
    if comparison == "!=":
        return bool(left[1] < right[0] or right[1] < left[0])
    return all(_OPERATORS[comparison].holds(one, other) for one in left for other in right)


def _side(text: str, document: dict[str, Any], allow_ungraded: bool) -> _Side:
    if text[0] in "\"'":
        return _Side(text, (text[1:-1],) * 2)
    if text in ("true", "false"):
        return _Side(text, (text == "true",) * 2)
    if re.fullmatch(_NUMBER, text):
        return _Side(text, (float(text),) * 2)
    trail, value = follow(text, document)
    parent, key = trail[-1]
    if is_unavailable(value):
        floor, why = value.get("atLeast"), value["unavailable"]
        return _Side(f"at least {floor} ({why})", (floor, inf)) if floor else _Side(f"unavailable ({why})", None)
    if value is None:
        return _Side("null (not recorded)", None)
    if isinstance(value, dict | list):
        inside = (
            f"one of {listed(list(value), 10, 'see --format json')}"
            if isinstance(value, dict)
            else "an index, such as [0]"
        )
        raise UsageError(f"{text} is not a single value. Add {inside}.")
    is_floor = key in _PARTIAL_FIELDS and parent.get("partial")
    if is_floor and not (key == "allInUsd" and parent.get("onlyTokensPartial")):
        return _Side(f"at least {value} (its spend is partial)", (value, inf))
    if parent is document and (covered := document.get("coverage", {}).get(key, inf)) < document.get("cells", 0):
        shown = f"{value} (over only {covered} of {document['cells']} runs)"
        return _Side(shown, None if key.endswith("Mean") else (value, inf))
    if not allow_ungraded and (bounded := _over_unreadable(trail, value) or _over_ungraded(trail, value)):
        return bounded
    return _Side(f'"{value}"' if isinstance(value, str) else str(value).lower(), (value, value))


def _over_unreadable(trail: list[tuple[Any, str]], value: Any) -> _Side | None:
    """An unreadable run that names no arm may hold any number of any arm's attempts."""
    document, top = trail[0]
    armless = document["arms"].get(NO_ARM, {}) if top in ("arms", "comparisons") else {}
    if "unreadable-run" not in armless.get("findings", ()):
        return None
    return _Side(f"{value} without unreadable runs that may belong to any arm (see --allow-ungraded)", None)


def _over_ungraded(trail: list[tuple[Any, str]], value: Any) -> _Side | None:
    """The span of an arm's figure, if the arm has ungraded attempts that could move it."""
    keys = [key for _, key in trail]
    if keys[0] not in ("arms", "comparisons") or keys[2] not in (*_BOUNDS, *_UNBOUNDED, "successes"):
        return None
    row = trail[2][0]
    sides = [row] if keys[0] == "arms" else [trail[0][0]["arms"][row[side]] for side in ("baseline", "candidate")]
    if not (count := sum(arm["attempts"] - arm["graded"] for arm in sides)):
        return None
    ungraded = f"{counted(count, 'ungraded attempt')} (see --allow-ungraded)"
    bounds: Any = (value, value + count) if keys[2] == "successes" else row.get(_BOUNDS.get(keys[2]))
    if bounds is None or is_unavailable(bounds):
        return _Side(f"{value} without {ungraded}", None)
    low, high = bounds[keys[3]] if keys[3:] else bounds
    return _Side(f"between {low} and {high}, depending on {ungraded}", (low, high))


def regression_checks(comparisons: list[Comparison], *, allow_ungraded: bool) -> list[Check]:
    if not comparisons:
        return [Check("no regression", False, "There is no arm to compare with the baseline.")]
    found = {
        f"{one.candidate} is no worse than {one.baseline}": _regression(one, allow_ungraded) for one in comparisons
    }
    return [Check(name, not detail, detail) for name, detail in found.items()]


def _regression(one: Comparison, allow_ungraded: bool) -> str:
    """Why the candidate fails the gate; empty if it passes."""
    if isinstance(one.delta, Unavailable):
        return f"{one.candidate} cannot be compared with {one.baseline}: {one.delta.unavailable}."
    if one.verdict == "worse":
        return f"{one.candidate} is {-100 * one.delta:.3g} points worse than {one.baseline}."
    if one.could_be_worse is True and not allow_ungraded:
        return (
            f"{one.candidate} would be worse than {one.baseline} if it failed what it left ungraded or never ran "
            f"(see --allow-ungraded). They are both graded on {counted(one.pairs, 'instance')}."
        )
    return ""


def strict_check(document: Report | Rollup | Comparisons) -> Check:
    name, unchecked = "no finding of severity error", []
    if isinstance(document, Report):
        codes = {finding.code for finding in document.findings}
    else:
        codes = {code for arm in document.arms.values() if isinstance(arm.findings, dict) for code in arm.findings}
        unchecked = [key for key, arm in document.arms.items() if isinstance(arm.findings, Unavailable)]
    if errors := sorted(code for code in codes if code in KINDS and KINDS[code].severity == "error"):
        return Check(name, False, f"There are findings of severity error: {', '.join(errors)}.")
    if not isinstance(document, Report) and (pending := sum(known_part(arm.pending) for arm in document.arms.values())):
        return Check(
            name, False, f"--strict cannot check {counted(int(pending), 'attempt')} that did not start or end."
        )
    if unchecked:
        return Check(name, False, f"--strict cannot check {listed(unchecked)}: a table of results has no findings.")
    return Check(name, True)
