"""Each cause in plain words."""

from typing import NamedTuple

from supervise.base.causes import Cause


class CauseWords(NamedTuple):
    name: str
    meaning: str


CAUSES: dict[Cause, CauseWords] = {
    "startup": CauseWords("Start-up", "system prompt, tools and task"),
    "replies": CauseWords("Earlier replies", "the agent's own, read again"),
    "tool-results": CauseWords("Tool results", "read again by each later call"),
    "worker-results": CauseWords("Workers' results", "what workers handed back"),
    "prompts": CauseWords("Later prompts", "messages after the first"),
    "unseen": CauseWords("Unrecorded text", "such as what the harness adds"),
    "summaries": CauseWords("Summaries", "what compactions left"),
    "output": CauseWords("Writing replies", "output tokens"),
    "other": CauseWords("Other spend", "side calls, fees, bare totals"),
}
