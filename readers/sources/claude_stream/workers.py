"""A stream's workers, from their tasks' messages, the calls that began them and their own lines."""

from msgspec.structs import replace

from supervise.readers.kit.agents import Agent, End, Instruction, ModelCall, Turn
from supervise.readers.sources.claude_code.calls import call_of
from supervise.readers.sources.claude_code.lines import ClaudeMessage, ToolInput, ToolResult
from supervise.readers.sources.claude_code.listener import SPAWN_TOOLS
from supervise.readers.sources.claude_code.logs import AgentLog, TrackedCall
from supervise.readers.sources.claude_code.workers import reported_end
from supervise.readers.sources.claude_stream.scanner import Printed
from supervise.record.steps import ToolUse

MISSING_LINES = "lines are missing from the stream"


def other_agents(printed: Printed) -> list[Agent]:
    """The workers, and as internal agents those that other tools ran, such as a skill."""
    called, root = printed.owners.called, printed.root.id
    calls = [(owner or root, call) for owner, log in printed.logs.items() for call in log.worker_calls]
    spawns: dict[str, list[tuple[str, TrackedCall]]] = {}
    for owner, call in calls:
        if call.tool.name in SPAWN_TOOLS:
            named = call.input.resume or (call.result and call.result.agent_id)
            key = called(call.id)
            is_seen = key in printed.tasks or key in printed.logs or key in printed.other_ends
            # With no sign of a worker, the call was refused or has not been run yet.
            if is_seen or named:
                spawns.setdefault(key if is_seen else called(named or ""), []).append((owner, call))
    callers = {called(key or ""): owner or root for owner, log in printed.logs.items() for key in log.tool_ids}
    agents = {}
    for key in dict.fromkeys([*printed.tasks, *spawns, *filter(None, printed.logs)]):
        if key in printed.tasks or key in spawns or key not in callers:
            agents[key] = _worker(key, printed, spawns.get(key, []))
        else:
            agents[key] = Agent(key, callers[key], steps=list(printed.logs[key].agent.steps), is_internal=True)
    for agent in agents.values():
        parent = agents.get(agent.parent or "")
        if parent is None or parent.is_internal:
            agent.parent = root
    for _, call in calls:
        if call.tool.name == "SendMessage" and (result := call.result):
            target = result.resumed_agent_id or (result.pin and result.pin.id) or call.input.to
            if worker := agents.get(called(target or "")):
                _note_message(worker, call, result, printed)
    return list(agents.values())


def _worker(key: str, printed: Printed, spawns: list[tuple[str, TrackedCall]]) -> Agent:
    log, task = printed.logs.get(key), printed.tasks.get(key, Agent(key))
    parent, spawn = spawns[0] if spawns else (printed.owners.called(task.parent or ""), None)
    given = spawn.input if spawn else ToolInput()
    worker = replace(task.copy(), parent=parent, label=given.description or task.label, task=given.prompt or task.task)
    worker.agent_type = task.agent_type or given.subagent_type
    worker.call_id = spawn.id if spawn else None
    if log:
        worker.steps, worker.losses, worker.last_at = list(log.agent.steps), list(log.agent.losses), log.agent.last_at
    else:
        worker.hidden_steps = "the stream does not print a worker's lines"
    if not worker.turns:
        # Early versions have no tasks.
        worker.turns = [Turn(call.at) for _, call in spawns] or [Turn(log.agent.started_at if log else None)]
        worker.turns[-1].end = printed.other_ends.get(key)
        worker.lost_lines += [] if spawns else [MISSING_LINES]
    elif key in printed.other_ends:
        worker.lost_lines.append(MISSING_LINES)
    worker.started_at = (spawn and spawn.at) or worker.turns[0].started_at
    # The turns of a worker that `SendMessage` resumed have no call of their own.
    answered = [_take_result(worker, turn, call) for turn, (_, call) in zip(worker.turns, spawns, strict=False)]
    _note_gaps(worker, log, has_last_call=len(answered) == len(worker.turns) and answered[-1])
    return worker


def _take_result(worker: Agent, turn: Turn, spawn: TrackedCall) -> bool:
    """Takes what the parent was told. Returns whether that has the turn's last call."""
    result = spawn.result or ToolResult()
    worker.model = next((call.model for call in worker.calls if call.model), result.resolved_model or worker.model)
    last = call_of(ClaudeMessage(model=worker.model, stop_reason="end_turn", usage=result.usage), spawn.tool.until)
    if spawn.answer:
        last.chars, last.said = spawn.answer.chars, spawn.answer.said
    if spawn.result and (told := reported_end(spawn, result)):
        end = turn.end or told
        if not (last.tokens and last.tokens.output) and (told.text or "").startswith("API Error:"):
            # Older versions call a failed worker completed.
            end = End(end.at, "down", told.text)
        turn.end = replace(end, text=told.text) if end.how == told.how == "done" else end
    if not last.tokens or last.incomplete or last.tokens.input is None:
        return False
    for index, step in enumerate(worker.steps):
        if type(step) is ModelCall and step.tokens and _input_of(step) == _input_of(last):
            worker.steps[index] = step.merged_with(last)
            break
    else:
        worker.steps.append(last)
    return True


def _input_of(call: ModelCall) -> tuple[int | None, ...]:
    return (call.tokens.input, call.tokens.cache_read, call.tokens.cache_write) if call.tokens else ()


def _note_gaps(worker: Agent, log: AgentLog | None, *, has_last_call: bool) -> None:
    end = worker.end
    if end and end.how == "cancelled":
        worker.losses.append("a cancelled worker's last call is not printed")
    elif end and end.how == "done" and not has_last_call and log and log.agent.awaits_reply:
        worker.losses.append("a worker's last call is not printed")
    # A worker that was stopped in a tool call and then resumed never printed that call's result.
    has_gap = (log and log.has_stray_result) or (len(worker.turns) == 1 and lacks_a_result(worker))
    if has_gap or not all(turn.end for turn in worker.turns[:-1]):
        worker.lost_lines.append(MISSING_LINES)


def lacks_a_result(agent: Agent) -> bool:
    """Whether it replied again after a tool call whose result is not in the stream."""
    is_waiting = False
    for step in agent.steps:
        if type(step) is ToolUse and step.status is None:
            is_waiting = True
        elif is_waiting and type(step) is ModelCall and not step.is_internal:
            return True
    return False


def _note_message(worker: Agent, call: TrackedCall, result: ToolResult, printed: Printed) -> None:
    if result.queued_for_agent:
        worker.instructions.append(Instruction(call.at, call.input.message, resumes=False))
    elif result.resumed_agent_id and call.id not in printed.starts:
        worker.lost_lines.append(MISSING_LINES)
