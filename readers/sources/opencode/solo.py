"""A solo arm: one agent, whose `opencode run --format json` stream is in oc.jsonl."""

import zlib
from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from supervise.base.findings import Note
from supervise.base.lines import as_text, read_lines
from supervise.base.measured import Unavailable
from supervise.base.times import instant
from supervise.readers.kit.agents import UNFINISHED_REPLY, Agent, ModelCall, Session, latest
from supervise.readers.kit.artifacts import join, read_artifact
from supervise.readers.kit.journal import session_journal, session_notes
from supervise.readers.kit.scribe import Scribe
from supervise.readers.kit.streaming import FileFaults
from supervise.readers.kit.transcripts import transcript_of, unmetered_reply
from supervise.readers.sources.opencode.records import Part, text_in
from supervise.readers.sources.opencode.tools import tool_of
from supervise.readers.sources.opencode.usage import Meter
from supervise.readers.stores.base import Store
from supervise.record.bundle import Artifact
from supervise.record.steps import Stamp
from supervise.record.text import Transcript

_NAME = "oc.jsonl"


class _StreamLine(Struct):
    timestamp: float | str | None = None
    part: Part | None = None


def solo_artifacts(stream: Artifact, run_ref: str, model: str | None, notes: list[Note]) -> dict[str, Any]:
    lines = read_lines(b"" if isinstance(stream, Unavailable) else stream, _NAME, _StreamLine)
    parts = [(row.timestamp, row.part) for row in lines.rows if row.part]
    current = _current(lines.rows)
    steps = [(at, part) for at, part in current if part.tokens]
    # Unique within a round, as rollout rows need.
    agent = Agent(f"solo-{zlib.crc32(run_ref.encode()):08x}", label="solo", model=model)
    if parts:
        agent.started_at, agent.transcript = instant(parts[0][0]), f"opencode:{run_ref}#"
    meter = Meter()
    _add_steps(Scribe(), agent, current, meter)
    agent.last_at = latest(*(instant(at) for at, _ in steps))
    if not steps:
        reason = stream.unavailable if isinstance(stream, Unavailable) else f"{_NAME} has no usage"
        agent.steps.append(ModelCall(None, incomplete=reason))
    elif sum(part.type == "step-start" for _, part in parts) > len(steps):
        agent.losses.append(UNFINISHED_REPLY)
    session = Session("opencode", [agent])
    session.faults += [(agent.id, FileFaults(lines.damage))] if lines.damage else []
    session.records_cut_offs = any(part.reason for _, part in steps)
    notes += session_notes(session) + meter.notes()
    return {
        "kind": "solo",
        "harness": "opencode",
        "journal": session_journal(session),
        "journal_name": _NAME,
        "transcripts": ((agent.id, agent.transcript),) if parts else (),
    }


def read_transcript(store: Store, run: str) -> Transcript:
    scribe, agent = Scribe(keeps_text=True), Agent()
    prompt, stream = (read_artifact(store, join(run, name), name) for name in ("prompt.txt", _NAME))
    if not isinstance(prompt, Unavailable):
        agent.steps.append(scribe.received(None, as_text(prompt)))
    if isinstance(stream, Unavailable):
        return transcript_of(agent, [stream.unavailable])
    lines = read_lines(stream, _NAME, _StreamLine)
    _add_steps(scribe, agent, _current(lines.rows), Meter())
    return transcript_of(agent, [FileFaults(lines.damage).loss] if lines.damage else [])


def _current(rows: Iterable[_StreamLine]) -> list[tuple[Stamp, Part]]:
    """A part is sent again whenever it changes."""
    return list({row.part.id or object(): (row.timestamp, row.part) for row in rows if row.part}.values())


def _add_steps(scribe: Scribe, agent: Agent, parts: list[tuple[Stamp, Part]], meter: Meter) -> None:
    """A call's usage comes last, after its words and the tool calls that it made."""
    began: Stamp = None
    held: list[Part] = []
    # The last start is made up, to close a reply that the stream leaves open.
    for at, part in (*parts, (None, Part("step-start"))):
        if not part.tokens and part.type != "step-start":
            held.append(part)
            continue
        text, reasoning = text_in(held, "text"), text_in(held, "reasoning")
        tools = [tool_of(scribe, agent, one, one.state) for one in held if one.type == "tool" and one.state]
        if part.tokens:
            call = meter.call(ModelCall(began or at, None, agent.model, id=part.id), part.tokens, part.cost, None)
            call.cut_off = part.reason == "length"
            call.ended_at = began and (latest(*(instant(tool.at) for tool in tools)) or at)
            scribe.reply(call, text, reasoning)
            agent.steps.append(call)
        elif text or reasoning or tools:
            agent.steps += unmetered_reply(scribe, ModelCall(began), text, reasoning)
        agent.steps += tools
        began, held = None if part.tokens else at, []
