"""What one opencode session says, gathered message by message."""

import re

from msgspec import Struct

from supervise.base.text import error_excerpt, excerpt, paragraphs
from supervise.readers.kit.agents import Agent, End, Ending, Instruction, ModelCall, Turn, latest
from supervise.readers.kit.scribe import Scribe
from supervise.readers.kit.transcripts import unmetered_reply
from supervise.readers.sources.opencode.records import (
    OpencodeMessage,
    OpencodeSession,
    Part,
    Sessions,
    ToolState,
    binary_parts,
    own_messages,
    text_in,
)
from supervise.readers.sources.opencode.tools import tool_of
from supervise.readers.sources.opencode.usage import DAMAGED_MESSAGE, Meter, calls_of

_DELEGATION_TOOLS = ("task", "subagent")
# How a background worker's answer begins.
_ANSWER = re.compile(r'<(?:task|subagent) (?:id|sessionID)="([^"]+)"')
_IDLE_OUTCOMES: dict[str | None, Ending] = {"succeeded": "done", "failed": "down", "interrupted": "cancelled"}


class Delegation(Struct):
    parent: str
    child: str
    call_id: str | None
    at: int | None
    label: str | None
    task: str | None
    agent_type: str | None
    is_resume: bool
    # What the parent was told. A background call is complete as soon as it is launched, and tells nothing.
    end: End | None


class Family(Struct):
    """A root session and its descendants as their own messages describe them."""

    agents: list[Agent]
    delegations: list[Delegation]
    meter: Meter


def read_family(
    sessions: Sessions, root: OpencodeSession, children: dict[str | None, list[OpencodeSession]], ref: str
) -> Family:
    rows, family = [root], Family([], [], Meter())
    for row in rows:
        rows += [child for child in children.get(row.id, []) if child is not root]
        family.agents.append(read_agent(sessions, row, ref, family, Scribe()))
    return family


def read_agent(sessions: Sessions, row: OpencodeSession, ref: str, family: Family, scribe: Scribe) -> Agent:
    agent = Agent(row.id, row.parent_id, cwd=row.directory, started_at=row.created_at)
    agent.transcript, model = f"opencode:{ref}#{row.id}", None
    if sessions.has_lost_messages(row.id):
        agent.lost_lines.append("the opencode store has the parts of a message that is missing")
    for message in own_messages(sessions, row):
        if (loss := _loss_in(message)) and loss not in agent.lost_lines:
            agent.lost_lines.append(loss)
        for call in (calls := calls_of(message, row.version, family.meter)):
            # A compaction row need not name its model.
            model = call.model = call.model or model
            agent.steps.append(call)
        if message.role == "compaction" or message.summary is True:
            summary = message.summary if isinstance(message.summary, str) else message.said
            agent.steps.append(scribe.compaction(message.time.created, summary or None))
        elif message.role == "assistant":
            _add_words(scribe, agent, message, calls)
        else:
            _add_received(scribe, agent, message)
        if message.is_prompt:
            _prompt(agent, message)
        elif message.role in ("assistant", "idle"):
            _reply(agent, message)
            for part in message.parts:
                if part.type == "tool" and part.state:
                    _tool(scribe, agent, part, part.state, family.delegations)
        else:
            continue
        agent.last_at = latest(agent.last_at, message.time.created, message.time.completed)
    return agent


def _add_words(scribe: Scribe, agent: Agent, message: OpencodeMessage, calls: list[ModelCall]) -> None:
    """A message of several calls has a `step-finish` part after each one's words."""
    error = message.error.text if message.error and message.error.has_failed else None
    if not calls:
        refused = ModelCall(message.time.created, model=message.model_name, error=error)
        agent.steps += unmetered_reply(scribe, refused) if error else []
        return
    shares: list[list[Part]] = [[]]
    for part in message.parts:
        shares[-1].append(part)
        if part.type == "step-finish" and part.tokens and len(shares) < len(calls):
            shares.append([])
    for call, parts in zip(calls, shares, strict=True):
        scribe.reply(call, text_in(parts, "text") or message.text, text_in(parts, "reasoning"))
    calls[-1].error = error
    if scribe.keeps_text:
        # An unfinished call names no model in a report.
        calls[-1].model = message.model_name or calls[-1].model


def _add_received(scribe: Scribe, agent: Agent, message: OpencodeMessage) -> None:
    binary = binary_parts(message.parts)
    if text := paragraphs(message.said, *binary):
        answer = None if message.is_prompt else _ANSWER.match(text)
        agent.steps.append(
            scribe.received(
                message.time.created,
                text,
                "prompt" if message.is_prompt or answer else "system",
                sender=answer[1] if answer else None,
                is_sized=not binary,
            )
        )


def _loss_in(message: OpencodeMessage) -> str | None:
    if message.is_damaged:
        return DAMAGED_MESSAGE
    if any(part.is_damaged for part in message.parts):
        return "the opencode store has a part that is not JSON"
    if message.finish == "tool-calls":
        kinds = {part.type for part in message.parts}
        if "step-start" in kinds and "tool" not in kinds:
            return "the opencode store lacks a tool call that a reply made"
    return None


def _prompt(agent: Agent, message: OpencodeMessage) -> None:
    at, text = message.time.created, excerpt(message.said)
    agent.task = agent.task or text
    if agent.turns and not (agent.end and (agent.end.at or 0) <= (at or 0)):
        # After a lost message, which may have ended the turn, it could as well be a follow-up.
        agent.instructions += [] if agent.lost_lines else [Instruction(at, text, delivered=True)]
        if agent.parent is None and not agent.end and (agent.last_at or 0) < (at or 0):
            # No message of the root was open, so the program had been killed, and a person has come back to it.
            agent.waits.append((agent.last_at, at))
        agent.turns[-1].end = None
    else:
        agent.turns.append(Turn(at))


def _reply(agent: Agent, message: OpencodeMessage) -> None:
    if not agent.turns:
        agent.turns.append(Turn(message.time.created))
    turn, error = agent.turns[-1], message.error
    at = message.time.completed or message.time.created
    if message.role == "idle":
        how = _IDLE_OUTCOMES.get(message.outcome, "done")
        if not (turn.end and turn.end.how != "done"):
            turn.end = End(at, how, error.text if error else turn.end.text if turn.end else None)
    elif error and error.name != "MessageOutputLengthError":
        turn.end = End(at, "cancelled" if error.is_abort else "down", error.text)
    elif message.time.completed and message.finish != "tool-calls":
        turn.end = turn.end if message.summary is True and turn.end else End(at, "done", excerpt(message.said))
    else:
        turn.end = None


def _tool(scribe: Scribe, agent: Agent, part: Part, state: ToolState, delegations: list[Delegation]) -> None:
    agent.steps.append(tool := tool_of(scribe, agent, part, state))
    agent.last_at = latest(agent.last_at, part.started_at, part.ended_at)
    resumed = state.argument("task_id", "sessionID")
    child = state.metadata.session_id_1 or state.metadata.session_id_2
    if part.tool_name == "question":
        agent.waits.append((part.started_at, part.ended_at))
    elif part.tool_name in _DELEGATION_TOOLS and child:
        end = None
        if state.status == "error":
            end = End(
                part.ended_at, "cancelled" if "abort" in state.text.lower() else "down", error_excerpt(state.text)
            )
        elif state.status == "completed" and not state.input.get("background"):
            end = End(part.ended_at, "done", excerpt(state.text))
        tool.sender = child if end else None
        label, kind = state.argument("description"), state.argument("subagent_type")
        task = excerpt(state.argument("prompt"))
        delegations.append(
            Delegation(agent.id, child, tool.id, part.started_at, label, task, kind, resumed == child, end)
        )
