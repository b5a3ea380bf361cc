"""Links spawning calls to workers' logs, and gives each worker what was sent to it and said of it."""

import re
from collections import defaultdict
from math import inf

from msgspec.structs import replace

from supervise.base.secrets import mask
from supervise.readers.kit.agents import Agent, End, Instruction, version_of
from supervise.readers.sources.claude_code.files import SIDE_AGENTS
from supervise.readers.sources.claude_code.lines import AgentMeta, ToolInput, ToolResult
from supervise.readers.sources.claude_code.listener import POLLED_ENDINGS, SPAWN_TOOLS
from supervise.readers.sources.claude_code.logs import AgentLog, TrackedCall
from supervise.readers.sources.claude_code.workflows import add_workflows
from supervise.record.steps import Received

# A spawn that fails for any other reason was refused, and started nothing.
_STARTED_THEN_FAILED = re.compile("API Error|terminated|[Ii]nterrupted")
# Before this version, no worker had the tool that spawns.
_MAY_NEST_FROM = (2, 1, 100)


def _is_internal(agent: str, log: AgentLog) -> bool:
    """Warm-up, compaction and suggestion agents are the program's own doing."""
    # Some 2.0 versions write a warm-up's reply without its prompt.
    is_bare_reply = not log.agent.task and len(log.agent.calls) <= 1 and version_of(log.version)[:2] == (2, 0)
    return is_bare_reply or log.agent.task == "Warmup" or agent.startswith(SIDE_AGENTS)


def find_workers(root: str, logs: dict[str, AgentLog], metas: dict[str, AgentMeta]) -> dict[str, Agent]:
    """`logs` holds the root's too."""
    by_call = {note.call_id: note.agent for log in logs.values() for note in log.notifications}
    by_call |= {meta.tool_use_id: agent for agent, meta in metas.items()}
    calls = [(parent, call) for parent, log in logs.items() for call in log.worker_calls]
    spawns = [(parent, call) for parent, call in calls if call.tool.name in SPAWN_TOOLS and not call.input.resume]
    named_in_result = {call.id: call.result.agent_id for _, call in spawns if call.result}
    linked = {call.id: agent for _, call in spawns if (agent := by_call.get(call.id) or named_in_result.get(call.id))}
    if unlinked := [call for _, call in spawns if call.id not in linked]:
        _link_by_name(unlinked, linked, logs, metas)
        _link_by_prompt([call for call in unlinked if call.id not in linked], linked, logs, root)

    workers: dict[str, Agent] = {}
    spawned_by: dict[str, Agent] = {}
    seen: set[str] = set()
    for parent, call in spawns:
        agent = linked.get(call.id)
        is_refused = agent is None and call.failed and not _STARTED_THEN_FAILED.search(call.result_text or "")
        if call.id not in seen and not is_refused and agent != root:
            seen.add(call.id)
            key = agent or call.id
            if key not in workers:
                workers[key] = _worker(key, parent, logs.get(key), metas, call)
                spawned_by[call.id] = workers[key]
    for agent, log in logs.items():
        if agent != root and agent not in workers and not _is_internal(agent, log):
            workers[agent] = _worker(agent, metas.get(agent, AgentMeta()).parent_agent_id or root, log, metas)
    for agent, meta in metas.items():
        # Its parent's file is gone as well as its own.
        if agent not in logs and meta.parent_agent_id in workers and meta.parent_agent_id not in logs:
            workers.setdefault(agent, _worker(agent, meta.parent_agent_id or root, None, metas))
    if workers and () < version_of(logs[root].version) < _MAY_NEST_FROM:
        for worker in workers.values():
            worker.may_spawn = False
    for note in (note for log in logs.values() for note in log.notifications):
        if note.agent in workers:
            workers[note.agent].told.append(note.end)
    _deliver(calls, logs, spawned_by, workers, root)
    _note_idle_teammates(logs, spawned_by)
    _name_senders(logs, spawned_by)
    add_workflows(logs, workers)
    return workers


def _worker(
    key: str, parent: str, log: AgentLog | None, metas: dict[str, AgentMeta], spawn: TrackedCall | None = None
) -> Agent:
    meta = metas.get(key, AgentMeta())
    own, given = log.agent if log else Agent(transcript_missing=True), spawn.input if spawn else ToolInput()
    return replace(
        own,
        id=key,
        parent=parent,
        label=given.description or meta.description,
        task=given.prompt or own.task,
        agent_type=given.subagent_type or meta.agent_type,
        call_id=spawn.id if spawn else None,
        started_at=spawn.at if spawn else own.started_at,
        is_finished=bool(log and meta.finished),
    )


def teammate_of(call: TrackedCall) -> str | None:
    """The name of the teammate that a call started."""
    result = call.result
    return (result.name or call.input.name) if result and result.status == "teammate_spawned" else None


def _link_by_name(
    calls: list[TrackedCall], linked: dict[str, str], logs: dict[str, AgentLog], metas: dict[str, AgentMeta]
) -> None:
    waiting: dict[str | None, list[str]] = defaultdict(list)
    for agent in sorted(logs.keys() - set(linked.values()), key=lambda key: (logs[key].agent.started_at or 0, key)):
        waiting[logs[agent].name or metas.get(agent, AgentMeta()).name].append(agent)
    for call in sorted(calls, key=lambda call: call.at or 0):
        if (name := teammate_of(call)) and waiting[name]:
            linked[call.id] = waiting[name].pop(0)


def _note_idle_teammates(logs: dict[str, AgentLog], spawned_by: dict[str, Agent]) -> None:
    for log in logs.values():
        hires: dict[str | None, list[TrackedCall]] = defaultdict(list)
        for call in log.worker_calls if log.idle else ():
            hires[teammate_of(call)] += [call] if call.id in spawned_by else []
        for name, at in log.idle:
            if earlier := [call for call in hires[name] if (call.at or 0) <= (at or 0)]:
                spawned_by[earlier[-1].id].told.append(End(at, "done"))


def _name_senders(logs: dict[str, AgentLog], spawned_by: dict[str, Agent]) -> None:
    """Mail has a teammate's name where its id is needed."""
    for log in logs.values():
        hires = (call for call in log.worker_calls if call.id in spawned_by)
        if ids := {name: spawned_by[call.id].id for call in hires if (name := teammate_of(call))}:
            for index, step in enumerate(log.agent.steps):
                if type(step) is Received and step.sender in ids:
                    log.agent.steps[index] = replace(step, sender=ids[step.sender])


def _link_by_prompt(calls: list[TrackedCall], linked: dict[str, str], logs: dict[str, AgentLog], root: str) -> None:
    started = {agent: logs[agent].agent.started_at or 0 for agent in logs.keys() - {root, *linked.values()}}
    waiting: dict[str | None, list[str]] = defaultdict(list)
    for agent in sorted(started, key=lambda agent: (started[agent], agent), reverse=True):
        if not logs[agent].workflow and (logs[agent].agent.task or not _is_internal(agent, logs[agent])):
            waiting[logs[agent].agent.task].append(agent)
    for call in sorted(calls, key=lambda call: call.at or 0):
        # A file that has lost its first line has no prompt.
        candidates = waiting[call.input.prompt] or waiting[None]
        # A refused call has its result before the log of its retry begins.
        if candidates and not (call.failed and (call.ended_at or inf) < started[candidates[-1]]):
            linked[call.id] = candidates.pop()


def _deliver(
    calls: list[tuple[str, TrackedCall]],
    logs: dict[str, AgentLog],
    spawned_by: dict[str, Agent],
    workers: dict[str, Agent],
    root: str,
) -> None:
    """Gives each worker the messages sent to it and the ends that tool results report of it."""
    unread = {agent: list(log.inbox) for agent, log in logs.items()}
    named = dict(workers)
    teammates: set[str] = set()
    for sender, call in sorted(calls, key=lambda pair: pair[1].at or 0):
        result, given = call.result or ToolResult(), call.input
        target = result.resumed_agent_id or (result.pin and result.pin.id) or given.to or given.task_id or given.resume
        worker = spawned_by.get(call.id) or named.get((target or "").partition("@")[0])
        if worker is None:
            continue
        if call.id in spawned_by and (name := teammate_of(call) or given.name):
            named[name] = worker
            teammates.update([worker.id] if teammate_of(call) else [])
        is_refused = call.failed or result.success is False
        if (given.resume or call.tool.name == "SendMessage") and not is_refused and sender in (worker.parent, root):
            resumes = True if result.resumed_agent_id or given.resume else False if result.queued_for_agent else None
            delivered = None if resumes else _take(unread.get(worker.id), given.message or "")
            # Mail lies unread once a worker has finished. An idle teammate still reads it.
            wakes = resumes or not result.routing or (worker.id in teammates if delivered is None else delivered)
            worker.instructions.append(Instruction(call.at, given.message, delivered, resumes, wakes))
        if call.result and (end := reported_end(call, result)):
            worker.told.append(end)


def reported_end(call: TrackedCall, result: ToolResult) -> End | None:
    text, at = call.result_text or "", call.ended_at
    if call.tool.name == "TaskStop":
        return None if call.failed else End(at, "cancelled")
    if call.tool.name == "TaskOutput":
        how = POLLED_ENDINGS.get(result.task.status) if result.task else None
        return End(at, how) if how else None
    is_launch = result.status == "async_launched" or text.startswith("Async agent launched")
    if call.tool.name not in SPAWN_TOOLS or is_launch:
        return None
    if call.failed:
        return End(at, "cancelled" if "interrupted" in text.lower() else "down", text)
    return End(at, "done", text) if result.status in (None, "completed") else None


def _take(inbox: list[str] | None, message: str) -> bool | None:
    """Whether the worker's transcript shows the message; None without a transcript."""
    if inbox is None:
        return None
    found = next((text for text in inbox if message[:200] in mask(text)), None)
    if found is not None:
        inbox.remove(found)
    return found is not None
