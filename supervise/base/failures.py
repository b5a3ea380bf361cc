"""Why a run failed or has no grade. A run gets the first cause that fits."""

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
