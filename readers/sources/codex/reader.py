"""A Codex session as a bundle. Outcomes and times come from each worker's own file; the parent's copy can be late."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from math import inf

from msgspec.structs import replace

from supervise.base.errors import SuperviseError
from supervise.readers.kit.agents import Agent, End, Instruction, Session, Turn
from supervise.readers.kit.artifacts import unreadable
from supervise.readers.kit.journal import session_bundle
from supervise.readers.kit.parallel import Scan, scan_all
from supervise.readers.kit.resuming import scan, scan_text
from supervise.readers.kit.scribe import Scribe
from supervise.readers.kit.transcripts import transcript_of
from supervise.readers.source import ReadOptions
from supervise.readers.sources.codex.delegation import MESSAGE_TOOLS, WorkerCall
from supervise.readers.sources.codex.family import Thread, thread_and_origin, threads_in
from supervise.readers.sources.codex.header import read_meta
from supervise.readers.sources.codex.ownership import History, may_hold_a_copy
from supervise.readers.sources.codex.scanner import CodexScanner, Rollout
from supervise.readers.stores.base import Store
from supervise.readers.stores.watched import report_fault
from supervise.record.bundle import Bundle
from supervise.record.text import Transcript


def read_session(store: Store, path: str, members: tuple[str, ...], options: ReadOptions) -> Bundle:
    return session_bundle(store.ref(path), _describe(_rollouts(store, _threads(store, path, members), options)))


def read_transcript(store: Store, path: str) -> Transcript:
    try:
        meta = read_meta(store, path)
        threads = thread_and_origin(store, path, meta) if meta else {}
    except OSError as error:
        return Transcript(gap=unreadable(store.ref(path), error).unavailable)
    if meta is None or meta.id not in threads:
        return Transcript(gap=f"{store.ref(path)} is no longer a Codex rollout")
    history = None
    if may_hold_a_copy(meta) and meta.forked_from_id in threads:
        origin = _scan(store, threads[meta.forked_from_id], None, is_copied=True)
        history = None if any(file.failure for file in origin.faults) else origin.history
    thread = threads[meta.id]
    begin = partial(_scanner, store, thread, history, Scribe(keeps_text=True))
    rollout = scan_text(store, thread.paths, begin, (thread.meta, history))
    return transcript_of(rollout.agent, [file.loss for file in rollout.faults])


def _threads(store: Store, root: str, members: tuple[str, ...]) -> dict[str, Thread]:
    """By id, parents before their children. A thread that one was forked from is among them."""
    by_path = {path: thread for thread in threads_in(store, (root, *members)).values() for path in thread.paths}
    if root not in by_path:
        # If it cannot be read at all, this says why.
        store.read(root, 1)
        raise SuperviseError(f"{store.ref(root)} no longer begins with a session_meta line")
    return {by_path[path].meta.id or "": by_path[path] for path in (root, *members) if path in by_path}


def _rollouts(store: Store, threads: dict[str, Thread], options: ReadOptions) -> dict[str, Rollout]:
    """Those of the session's own threads. A fork is scanned after its origin, whose history it may have copied."""
    origins: dict[str, str | None] = {}
    for key, thread in threads.items():
        meta = thread.meta
        if not origins or (meta.parent and (meta.parent in origins or meta.session_id in origins)):
            origins[key] = meta.forked_from_id if may_hold_a_copy(meta) and meta.forked_from_id in threads else None
    copied = {origin for origin in origins.values() if origin}
    waiting = dict.fromkeys(copied) | origins
    rollouts: dict[str, Rollout] = {}
    histories: dict[str | None, History] = {}
    while waiting:
        # Only damaged files name each other as their origins.
        ready = [key for key, origin in waiting.items() if origin not in waiting] or list(waiting)
        scans = [
            Scan(
                threads[key].paths, partial(_scan, store, threads[key], histories.get(waiting.pop(key)), key in copied)
            )
            for key in ready
        ]
        for key, rollout in zip(ready, scan_all(store, scans, options), strict=True):
            rollouts[key] = rollout
            if any(file.failure for file in rollout.faults):
                report_fault(store)
            else:
                histories[key] = rollout.history
    return {key: rollouts[key] for key in origins}


def _scanner(store: Store, thread: Thread, parent: History | None, scribe: Scribe) -> CodexScanner:
    name = store.ref(thread.paths[0]).rpartition("/")[2]
    return CodexScanner(name, thread.meta, parent, scribe).read_all_but_last(store, thread.paths)


def _scan(store: Store, thread: Thread, parent: History | None, is_copied: bool) -> Rollout:
    begin = partial(_scanner, store, thread, parent, Scribe())
    found = scan(store, thread.paths, begin, purpose="agents", given=(thread.meta, parent))
    # A history grows with the calls, and is slow to send between processes.
    rollout = replace(found, agent=found.agent.copy(), history=found.history if is_copied else History())
    rollout.agent.transcript = f"codex:{store.ref(thread.paths[0])}#"
    return rollout


def _describe(rollouts: dict[str, Rollout]) -> Session:
    root = next(iter(rollouts.values()))
    children: dict[str | None, list[Rollout]] = defaultdict(list)
    reviews = {key for key, rollout in rollouts.items() if rollout is not root and rollout.meta.is_approval_review}
    for rollout in list(rollouts.values())[1:]:
        children[rollout.meta.parent] += [] if rollout.agent.id in reviews else [rollout]
    agents = [replace(root.agent, provider=root.meta.model_provider, turns=root.agent.turns or _unmarked_turn(root))]
    for key, rollout in rollouts.items():
        if key in reviews:
            agents.append(replace(rollout.agent, parent=root.agent.id, is_internal=True))
        elif rollout is not root and rollout.meta.parent not in rollouts:
            agents.append(_worker(rollout, None, [], None))
        agents += _workers(rollout, children[key])
    return Session(
        "codex",
        agents,
        root.meta.cli_version,
        root.title,
        records_cut_offs=root.records_cut_offs,
        faults=[
            (root.agent.id if key in reviews else key, file)
            for key, rollout in rollouts.items()
            for file in rollout.faults
        ],
    )


def _unmarked_turn(root: Rollout) -> list[Turn]:
    """Early versions mark no turns. There, a call with its usage is the last thing a finished turn writes."""
    agent = root.agent
    has_answered = agent.calls and (not root.prompts or root.prompts[-1].at < (agent.last_at or 0))
    return [Turn(agent.started_at, End(agent.last_at, "done") if has_answered else None)]


def _workers(parent: Rollout, children: list[Rollout]) -> Iterator[Agent]:
    calls = list(parent.workers.calls.values())
    spawns = {call.thread: call for call in calls if call.name == "spawn_agent" and call.thread}
    sent: dict[str | None, list[WorkerCall]] = defaultdict(list)
    for call in calls:
        if call.name in MESSAGE_TOOLS:
            sent[call.thread or call.arguments.target or call.arguments.id].append(call)
    for child in children:
        key = child.agent.id
        path = child.meta.spawn_detail("agent_path") or key
        messages = [call for alias in {key, path, path.rpartition("/")[2]} for call in sent[alias]]
        if key not in spawns and any(file.damage.torn for file in parent.faults):
            parent.agent.lost_lines.append("a rollout is cut off before it starts one of its workers")
        words = [end for end in (parent.workers.told.get(key), parent.workers.told.get(path)) if end]
        if words and _stops_early(child.agent, words[0], messages):
            child.agent.told = words[:1]
            child.agent.lost_lines.append("a worker's rollout stops before the end that its parent was told of")
        yield _worker(child, spawns.pop(key, None), messages, parent.workers.told.get(key))
    for key, spawn in spawns.items():
        name = spawn.arguments.task_name
        worker = Agent(key, parent.agent.id, name, spawn.arguments.message, call_id=spawn.id, started_at=spawn.at)
        worker.transcript_missing = True
        last_told = parent.workers.told.get(key) or parent.workers.told.get(f"{parent.path}/{name}")
        for end in [*(call.last_told for call in sent[key]), last_told]:
            worker.told += [end] if end and end not in worker.told else []
        for call in sent[key]:
            resumes = call.name == "followup_task" or None
            worker.instructions.append(Instruction(call.at, call.arguments.message, resumes=resumes))
        yield worker


def _stops_early(worker: Agent, told: End, messages: list[WorkerCall]) -> bool:
    """Whether its parent heard of the end of a turn that its own file leaves open, or does not have."""
    last_at, told_at = worker.last_at or 0, told.at or 0
    if not worker.end:
        # A parent notes that it interrupted a worker before the worker has stopped.
        since = worker.turns[-1].started_at or 0 if worker.turns and told.how == "cancelled" else last_at
        return since < told_at
    return (
        any(call.name != "send_message" and last_at < (call.at or 0) < told_at for call in messages)
        and told.how == "done"
    )


def _worker(rollout: Rollout, spawn: WorkerCall | None, messages: list[WorkerCall], told: End | None) -> Agent:
    own, meta = rollout.agent, rollout.meta
    task = (spawn.arguments.message if spawn else None) or (rollout.prompts[0].text if rollout.prompts else None)
    name = (meta.spawn_detail("agent_path") or "").rpartition("/")[2]
    for turn in own.turns:
        if turn.end and told and turn.end.how == told.how == "down":
            turn.end.text = turn.end.text or told.text
    later = rollout.prompts[1:] if own.turns else []
    follow_ups = [Instruction(got.at, got.text, True, resumes=True) for got in later if got.opens_turn]
    return replace(
        own,
        label=name or (None if task else meta.spawn_detail("agent_nickname")),
        task=task,
        call_id=spawn.id if spawn else None,
        started_at=own.turns[0].started_at if own.turns else spawn.at if spawn else own.started_at,
        instructions=[*_sent_while_busy(rollout, messages), *follow_ups],
    )


def _sent_while_busy(rollout: Rollout, messages: list[WorkerCall]) -> Iterator[Instruction]:
    """The others are in the worker's file as the turns that they began."""
    turns, unread = rollout.agent.turns, rollout.prompts[1:]
    is_whole = not rollout.agent.lost_lines and not any(file.damage.notes() for file in rollout.faults)
    # Where lines are lost, a turn may have ended unseen.
    open_until = inf if is_whole else rollout.agent.last_at or 0
    for call in sorted(messages, key=lambda call: call.at or 0):
        at, text = call.at or 0, call.arguments.message
        if any((turn.started_at or 0) < at < (turn.end.at or 0 if turn.end else open_until) for turn in turns):
            # The text may be encrypted, so order has to do where it is.
            shown = next(
                (got for got in unread if got.at >= at and (got.text == text or not (text or got.opens_turn))), None
            )
            unread = [got for got in unread if got is not shown]
            yield Instruction(call.at, text, shown is not None)
