"""What the rows of `usage` can be grouped by."""

from typing import Literal, TypeAlias

UsageKey: TypeAlias = Literal["day", "week", "month", "project", "model", "agent_type", "harness", "machine", "session"]
