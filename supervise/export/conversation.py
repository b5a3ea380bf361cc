"""An agent's entries as the document that `show` prints."""

from supervise.base.times import iso_or_none
from supervise.documents.conversation import Conversation, MessageEntry, ReplyEntry, ToolEntry
from supervise.record.conversation import Entry, PricedEntries
from supervise.record.detail import PricedStep


def conversation_document(agent: PricedEntries) -> Conversation:
    entries = [_entry(entry, agent.step_of(entry) or PricedStep("call")) for entry in agent.entries]
    return Conversation(run_ref=agent.run_ref, node_id=agent.node.id, label=agent.label, entries=entries, gap=agent.gap)


def _entry(entry: Entry, step: PricedStep) -> MessageEntry | ReplyEntry | ToolEntry:
    at, text = iso_or_none(entry.at), entry.text
    # A reply that only calls tools said nothing, which is not the same as its text being lost.
    if text is None and entry.is_in_transcript and (entry.kind != "tool" or entry.status):
        text = ""
    if entry.kind == "reply":
        return ReplyEntry(
            kind="reply",
            at=at,
            step=entry.step,
            text=text,
            reasoning=entry.reasoning,
            model=entry.name,
            tokens_in=step.tokens_in,
            tokens_out=step.measured_tokens_out,
            all_in_usd=step.measured_usd,
            error=(entry.error or "") if entry.status == "error" else None,
        )
    if entry.kind == "tool":
        workers = [worker.id for worker in entry.workers]
        return ToolEntry(
            kind="tool",
            at=at,
            step=entry.step,
            text=text,
            name=entry.name,
            input=entry.input,
            status=entry.status,
            worker=workers[0] if workers else None,
            workers=workers,
        )
    return MessageEntry(kind=entry.kind, at=at, step=entry.step, text=text)
