"""What a profile says that dollars paid for."""

from typing import Literal, TypeAlias

Cause: TypeAlias = Literal[
    "startup", "replies", "tool-results", "worker-results", "prompts", "unseen", "summaries", "output", "other"
]
