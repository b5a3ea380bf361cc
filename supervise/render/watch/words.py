"""What a live agent is doing, in words."""

from itertools import pairwise

from supervise.base.measured import or_none
from supervise.base.text import one_line, shorten, tool_words
from supervise.base.times import instant
from supervise.documents.report import Report
from supervise.documents.rows import LiveAgent

_UNITS = (("d", 86_400), ("h", 3600), ("min", 60), ("s", 1))
WAITS = {"person": "waits for a person", "workers": "waits for its workers"}


def elapsed(ms: int) -> str:
    """In its two largest units, such as `2h 5min`."""
    seconds = ms // 1000
    for (name, size), (smaller, part) in pairwise(_UNITS):
        if seconds >= size:
            rest = seconds % size // part
            return f"{seconds // size:,}{name}" + (f" {rest}{smaller}" if rest else "")
    return f"{seconds}s"


def _name(agent: LiveAgent) -> str:
    return "The supervisor" if agent.parent_id is None else f'"{shorten(one_line(agent.label), 40)}"'


def silence_sentence(agent: LiveAgent, silent_ms: int) -> str:
    """Without its full stop."""
    where = f" in {tool_words(agent.tool, agent.target)}" if agent.tool else ""
    return f"{_name(agent)} has been silent for {elapsed(silent_ms)}{where}"


def live_sentences(report: Report) -> list[str]:
    """As of when the report was made, the longest silence first. One that only waits for its workers is left out."""
    now, sentences = instant(report.generated_at), []
    for agent in sorted(or_none(report.live) or [], key=lambda agent: agent.last_seen_at or ""):
        since, seen = instant(agent.tool_since), instant(agent.last_seen_at)
        if agent.waits_for == "person":
            sentences.append(f"{_name(agent)} {WAITS['person']}.")
        elif agent.waits_for is None and agent.tool:
            how_long = "" if now is None or since is None else f" for {elapsed(max(0, now - since))}"
            sentences.append(f"{_name(agent)} has been in {tool_words(agent.tool, agent.target)}{how_long}.")
        elif agent.waits_for is None and now is not None and seen is not None:
            sentences.append(f"{silence_sentence(agent, max(0, now - seen))}.")
    return sentences
