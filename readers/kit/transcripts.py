"""An agent that was scanned with its text, as a transcript."""

from collections.abc import Iterable

from supervise.readers.kit.agents import Agent, Item, ModelCall
from supervise.readers.kit.scribe import Scribe
from supervise.record.steps import Received, ToolUse
from supervise.record.text import Message, Said, Transcript


def transcript_of(agent: Agent | None, losses: Iterable[str | None] = ()) -> Transcript:
    """`losses` say why lines may be missing, beyond what the agent knows itself."""
    if agent is None:
        return Transcript(gap=next(filter(None, losses), "its transcript no longer has this agent"))
    messages = [message for item in agent.steps if (message := _message(item))]
    return Transcript(messages, next(filter(None, (*losses, *agent.lost_lines, agent.hidden_steps)), None))


def text_only(call: ModelCall) -> list[ModelCall]:
    """What stands in a transcript for a reply that is no step of the report. Nothing, unless its text was kept."""
    return [ModelCall(call.at, model=call.model, is_sum=True, error=call.error, said=call.said)] if call.said else []


def unmetered_reply(
    scribe: Scribe, call: ModelCall, text: str | None = None, reasoning: str | None = None
) -> list[ModelCall]:
    """`text_only` of a reply with these words. A failed one that said nothing shows its error."""
    scribe.reply(call, text or call.error, reasoning)
    return text_only(call)


def _message(item: Item) -> Message | None:
    said = item.said or Said()
    if isinstance(item, Received):
        return Message(item.kind, said, item.at)
    if isinstance(item, ModelCall):
        if item.is_internal or (item.is_marker and not item.said):
            return None
        status = None if item.error is None else "error"
        return Message("reply", said, item.at, not item.is_marker, item.id, item.model, item.ended_at, status)
    if item.internal:
        return None
    if isinstance(item, ToolUse):
        return Message("tool", said, item.at, True, item.id, item.name, item.until, item.status)
    return Message("compaction", said, item.at, True)
