"""Why a run failed or has no grade. A run gets the first cause that fits."""

import re
from typing import Literal, TypeAlias

# How an agent ended, when it did not finish of its own accord.
Ending: TypeAlias = Literal["timeout", "limit", "model_error", "crash"]
FailureCause: TypeAlias = Literal[
    Ending,
    "grader_error",
    "no_patch",
    "patch_not_applied",
    "none_fixed",
    "some_fixed",
    "broke_others",
    "tests_failed",
    "not_graded",
    "unexplained",
]

# An exception's class, SWE-agent's `exit_cost`, or a status that is one word, such as `LimitsExceeded`.
_NAME = re.compile(
    r"(?:submitted \()?(?:[a-z_]\w*\.)*"
    r"((?:[A-Z][A-Za-z]{0,60})?(?:Error|Exception|Exceeded|Interrupt|Interruption)|exit_[a-z_]{1,40})(?:$|[:()\n])"
)
_LIMIT = re.compile(r"it reached its (\w{1,20} limit)")
_PROVIDERS_ANSWER = re.compile(r"(?:API Error|Error code): (\d{3})\b")
_ENDINGS: dict[Ending, re.Pattern[str]] = {
    "model_error": re.compile(
        r"^(API|Api|HTTP \d|exit_api$|(BadRequest|RateLimit|Authentication|PermissionDenied|InternalServer|BadGateway"
        r"|ServiceUnavailable|Overloaded|UnprocessableEntity|ContextWindowExceeded|ContentPolicyViolation"
        r"|ModelGenerate)Error$)"
    ),
    "timeout": re.compile(r"Time(out|Exceeded|Limit)|_timeout$|_execution_time$|^(time|working) limit$"),
    "limit": re.compile(r"Limits?Exceeded|BudgetExceeded|^exit_(cost|context)$| limit$"),
}


def error_name(error: str) -> str | None:
    """What an error's text begins by calling itself. It holds none of the run's own words."""
    if answer := _PROVIDERS_ANSWER.match(error):
        return f"HTTP {answer[1]}"
    named = _LIMIT.match(error) or _NAME.match(error[:200])
    return named[1] if named else None


def ending_of(name: str | None) -> Ending:
    return next((ending for ending, names in _ENDINGS.items() if names.search(name or "")), "crash")
