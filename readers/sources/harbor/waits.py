"""The tools of Claude Code and Codex that only wait, as a trajectory has them."""

import re

from supervise.readers.sources.harbor.trajectory import Call

_TASK_RUNS = re.compile(r"<status>running</status>")
_TIMED_OUT = re.compile(r'"timed_out":\s*true')
# What each one's result says when everything is still running.
_STILL_RUNNING = {
    "TaskOutput": _TASK_RUNS,
    "BashOutput": _TASK_RUNS,
    "wait": _TIMED_OUT,
    "wait_agent": _TIMED_OUT,
    "write_stdin": re.compile(r"Process running with session ID"),
}


def wait_of(call: Call, result: str) -> str | None:
    """As `ToolUse.wait`. A `write_stdin` that types something is no wait."""
    sign = _STILL_RUNNING.get(call.function_name)
    if sign is None or call.argument("chars"):
        return None
    return "pending" if sign.search(result) else "over"
