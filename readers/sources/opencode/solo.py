"""A solo arm: one agent, whose `opencode run --format json` stream is in oc.jsonl."""

import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct

from supervise.base.errors import SuperviseError
from supervise.base.findings import Note
from supervise.base.lines import Damage, as_text, read_lines
from supervise.base.measured import Unavailable
from supervise.base.times import instant
from supervise.readers.kit.agents import UNFINISHED_REPLY, Agent, Item, ModelCall, Session, latest
from supervise.readers.kit.artifacts import join
from supervise.readers.kit.journal import session_journal, session_notes
from supervise.readers.kit.streaming import FileFaults, stream_rows
from supervise.readers.sources.opencode.chat import reply_turns
from supervise.readers.sources.opencode.records import OpencodeMessage, Part
from supervise.readers.sources.opencode.tools import tool_of
from supervise.readers.sources.opencode.usage import Meter
from supervise.readers.stores.base import Store
from supervise.record.bundle import Artifact
from supervise.record.chat import ChatMessage
from supervise.record.steps import Stamp, ToolUse

_NAME = "oc.jsonl"


class _StreamLine(Struct):
    timestamp: float | str | None = None
    part: Part | None = None


def solo_artifacts(stream: Artifact, run_ref: str, model: str | None, notes: list[Note]) -> dict[str, Any]:
    lines = read_lines(b"" if isinstance(stream, Unavailable) else stream, _NAME, _StreamLine)
    parts = [(row.timestamp, row.part) for row in lines.rows if row.part]
    # A part is sent again whenever it changes.
    current = list({part.id or object(): (at, part) for at, part in parts}.values())
    steps = [(at, part) for at, part in current if part.tokens]
    # Unique within a round, as rollout rows need.
    agent = Agent(f"solo-{zlib.crc32(run_ref.encode()):08x}", label="solo", model=model)
    if parts:
        agent.started_at, agent.transcript = instant(parts[0][0]), f"opencode:{run_ref}#"
    meter = Meter()
    agent.steps, agent.last_at = list(_steps(current, model, meter)), latest(*(instant(at) for at, _ in steps))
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


def _steps(parts: list[tuple[Stamp, Part]], model: str | None, meter: Meter) -> Iterator[Item]:
    """A call's usage comes last, after the tool calls that it made."""
    began: Stamp = None
    tools: list[ToolUse] = []
    for at, part in parts:
        if part.tokens:
            call = meter.call(ModelCall(began or at, None, model), part.tokens, part.cost, None)
            call.cut_off = part.reason == "length"
            call.ended_at = began and (latest(*(instant(tool.at) for tool in tools)) or at)
            yield call
            yield from tools
            began, tools = None, []
        elif part.type == "step-start":
            yield from tools
            began, tools = at, []
        elif part.type == "tool" and part.state:
            tools.append(tool_of(part, part.state))
    yield from tools


def turns(store: Store, run: str, agent: str) -> Iterator[ChatMessage]:
    with suppress(FileNotFoundError):
        yield ChatMessage("user", as_text(store.read(join(run, "prompt.txt"))))
    damage, step = Damage(_NAME), OpencodeMessage()
    for row in stream_rows(store, join(run, _NAME), _StreamLine, damage):
        if row.part and row.part.tokens:
            yield from reply_turns(step) if step.parts else ()
            step = OpencodeMessage()
        elif row.part and row.part.type != "step-start":
            step.parts.append(row.part)
    yield from reply_turns(step) if step.parts else ()
    if damage.reason:
        raise SuperviseError(damage.reason)
