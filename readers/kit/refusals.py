"""How harnesses say that a person would not let a tool call run. Their words reach runners' logs and traces too."""

import re

_REFUSAL = re.compile(
    r"(?:Error: |<tool_use_error>|\[Operation Cancelled\] Reason: )?(?:"
    # Claude Code
    r"The user doesn't want to (?:proceed|take this action)|\[Request interrupted by user"
    # opencode, Copilot CLI and Gemini CLI
    r"|(?:The u|U)ser (?:rejected|denied|dismissed|declined|did not allow)"
    # Codex
    r"|(?:exec command |patch )?(?:rejected|aborted) by user)"
)


def is_refusal(error: str) -> bool:
    return bool(_REFUSAL.match(error))
