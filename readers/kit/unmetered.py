"""Replies that have no usage of their own. They are in a transcript, and are no steps of a report."""

from supervise.readers.kit.agents import ModelCall
from supervise.readers.kit.scribe import Scribe


def unmetered_reply(
    scribe: Scribe, text: str | None, reasoning: str | None = None, *, error: str | None = None
) -> list[ModelCall]:
    """Empty unless text is kept. A failed one that said nothing shows its error."""
    call = ModelCall(None, error=error)
    scribe.reply(call, text or error, reasoning)
    return [call] if scribe.keeps_text else []
