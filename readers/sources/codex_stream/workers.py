"""The root's workers, from its calls. Version 1 of the tools prints their states, and version 2 only their ids."""

from supervise.readers.kit.agents import Agent, End, Instruction, Turn
from supervise.readers.sources.codex_stream.lines import Item, WorkerState


def workers_of(root: str, calls: list[Item]) -> list[Agent]:
    workers: dict[str, Agent] = {}
    for call in calls:
        for key in dict.fromkeys((*call.receiver_thread_ids, *call.agents_states)):
            state = call.agents_states.get(key, WorkerState())
            if not key or key == root or (key not in workers and state.status == "not_found"):
                continue
            # One that is addressed and was never spawned comes from a turn before the stream.
            worker = workers.setdefault(key, Agent(key, root, turns=[Turn(None)]))
            if call.tool == "spawn_agent":
                worker.task, worker.call_id = call.prompt, call.id
            _follow(worker, call, state)
    return list(workers.values())


def has_silent_tools(calls: list[Item]) -> bool:
    """Whether they are version 2's, which print no message to a worker and no cancel."""
    return any(not call.agents_states for call in calls if call.tool == "spawn_agent")


def _follow(worker: Agent, call: Item, state: WorkerState) -> None:
    """A call prints the state in which it found the worker."""
    is_live, end = state.is_live, _end(state)
    if end and not (worker.end and worker.end.how == "cancelled"):
        worker.turns[-1].end = end
    if call.tool == "send_input" and (is_live or end):
        resumes = worker.end is not None
        worker.instructions.append(Instruction(None, call.prompt, resumes=resumes))
        if resumes:
            worker.turns.append(Turn(None))
    elif call.tool == "close_agent" and is_live:
        worker.turns[-1].end = End(None, "cancelled")


def _end(state: WorkerState) -> End | None:
    if state.status == "completed" and state.message is not None:
        return End(None, "done", state.message)
    # 0.128.0 prints a failed worker as completed, with no message.
    return End(None, "down", state.message) if state.status in ("completed", "errored") else None
