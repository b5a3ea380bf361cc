"""mini-swe-agent 1.x: a reply's command is a fenced block in its text, and the result is the next user message."""

import re

from supervise.readers.kit.rejections import is_rejection
from supervise.readers.sources.swe_agent.records import Message

_OPENING = re.compile(r"```(?:bash|mswea_bash_command)[^\S\n]*\n")
_EXIT_CODE = re.compile(r"\s*<returncode>(-?\d{1,9})</returncode>\s*(?:<output>)?")
_TIMED_OUT = re.compile(r"\s*The last command <command>.*</command> timed out", re.DOTALL)
_DECLINED = "Command not executed"


def commands_in(reply: Message, following: Message | None) -> list[str]:
    """Nothing is run unless there is exactly one."""
    text, position, blocks = reply.text or "", 0, []
    while (opening := _OPENING.search(text, position)) and (end := text.find("\n```", opening.end())) >= 0:
        blocks.append(text[opening.end() : end].strip())
        position = end + len("\n```")
    if following and exit_code_in(following) is not None:
        # It did run, even if the agent was set up to look for another kind of block.
        return blocks[:1] or [text]
    answer = (following and following.text) or ""
    return blocks if len(blocks) == 1 and not is_rejection(answer) and not answer.startswith(_DECLINED) else []


def exit_code_in(message: Message) -> int | None:
    """None if it is no command's result."""
    text = message.text or ""
    return int(found[1]) if (found := _EXIT_CODE.match(text)) else -1 if _TIMED_OUT.match(text) else None


def output_in(message: Message) -> str | None:
    """Without the tags around it."""
    text = message.text or ""
    return text[found.end() :].rstrip().removesuffix("</output>") if (found := _EXIT_CODE.match(text)) else text
