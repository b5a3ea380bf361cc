"""A Gemini CLI session as a bundle. A worker's times come from its own file, and its outcome from its caller's."""

from collections.abc import Iterator
from contextlib import suppress
from math import inf
from posixpath import basename, dirname

from msgspec import Struct
from msgspec.structs import replace

from supervise.base.errors import SuperviseError
from supervise.base.lines import decode_or
from supervise.readers.kit.agents import UNFINISHED_REPLY, Agent, End, Session, Turn
from supervise.readers.kit.artifacts import join, read_utf8, unreadable
from supervise.readers.kit.journal import session_bundle
from supervise.readers.kit.scribe import Scribe
from supervise.readers.kit.titles import asked_in
from supervise.readers.kit.transcripts import transcript_of
from supervise.readers.sources.gemini_cli.conversation import Conversation
from supervise.readers.sources.gemini_cli.family import Family, families, family_of
from supervise.readers.sources.gemini_cli.scanner import Delegation
from supervise.readers.stores.base import Store
from supervise.record.bundle import Bundle
from supervise.record.text import Transcript


class _Projects(Struct):
    # Each one's short name, by its working folder.
    projects: dict[str, str] = {}


def read_session(store: Store, path: str, members: tuple[str, ...]) -> Bundle:
    family = next((found for found in families(store, (path, *members)) if path in found.paths), None)
    if family is None:
        # If it cannot be read at all, this says why.
        store.read(path, 1)
        raise SuperviseError(f"{store.ref(path)} no longer begins as a Gemini CLI session does")
    root = Conversation(store, family.id, family.roots, Scribe())
    files = {key: Conversation(store, key, paths, Scribe()) for key, paths in family.workers.items()}
    if not (root.entries or files) and (failure := root.logs[0].faults.failure):
        raise SuperviseError(f"Cannot read {store.ref(path)}: {failure}")
    root.add_turns()
    workers = sorted(_workers(root, files), key=lambda worker: (worker.started_at or 0, worker.id))
    _finish_root(root.agent, workers)
    root.agent.cwd = _working_folder(store, family) or next((worker.cwd for worker in workers if worker.cwd), None)
    session = Session(
        "gemini-cli",
        [root.agent, *workers],
        title=next((log.summary for log in reversed(root.logs) if log.summary), asked_in(root.first_prompt)),
        records_cut_offs=False,
        unrecorded_calls="Gemini CLI's routing calls",
        faults=[(one.agent.id, log.faults) for one in (root, *files.values()) for log in one.logs],
    )
    return session_bundle(store.ref(path), session)


def read_transcripts(store: Store, path: str, agents: list[str]) -> Iterator[Transcript]:
    try:
        family, gap = family_of(store, path), f"{store.ref(path)} is gone, or is no longer a Gemini CLI session"
    except OSError as error:
        family, gap = None, unreadable(store.ref(path), error).unavailable
    for key in agents:
        if family and (paths := family.roots if key == family.id else family.workers.get(key)):
            conversation = Conversation(store, key, paths, Scribe(keeps_text=True))
            yield transcript_of(conversation.agent, [log.faults.loss for log in conversation.logs])
        else:
            yield Transcript(gap=gap)


def _finish_root(root: Agent, workers: list[Agent]) -> None:
    if not root.transcript:
        root.lost_lines.append("the session's own file is missing")
    if root.end and any((worker.started_at or 0) > (root.end.at or inf) for worker in workers):
        # Some versions write a call only at its end. Until then, its reply looks like an answer.
        root.turns[-1].end = None
    if root.turns and not root.end:
        root.losses.append(UNFINISHED_REPLY)


def _workers(root: Conversation, files: dict[str, Conversation]) -> Iterator[Agent]:
    calls = [call for entry in root.entries for call in entry.delegations]
    linked = {call.agent_id: call for call in calls if call.agent_id}
    unlinked = [call for call in calls if not call.agent_id]
    unlinked = _link_by_text(unlinked, {key: file for key, file in files.items() if key not in linked}, linked)
    for key, file in files.items():
        yield _worker(root.agent.id, file, linked.pop(key, None))
    for call in (*linked.values(), *unlinked):
        if call.has_started:
            key = call.agent_id or call.call_id
            worker = Agent(key, root.agent.id, call.name, call.text, agent_type=call.name, started_at=call.asked_at)
            worker.call_id = call.call_id
            yield replace(worker, told=[call.end] if call.end else [], transcript_missing=True, may_spawn=False)


def _link_by_text(
    calls: list[Delegation], files: dict[str, Conversation], linked: dict[str, Delegation]
) -> list[Delegation]:
    """Adds to `linked`, and returns the calls that are left. A worker starts while its call runs."""
    free = sorted(files.values(), key=lambda file: file.agent.started_at or 0)
    # A text that is part of another must not take the other's worker.
    calls = sorted(calls, key=lambda call: (-len(call.text), -(call.asked_at or 0)))
    for fits in (_has_the_text, _holds_the_text, _has_lost_its_text):
        left = []
        for call in calls:
            start, end = call.asked_at or 0, call.returned_at or inf
            during = (file for file in free if start <= (file.agent.started_at or start) <= end)
            if file := next((file for file in during if fits(file.first_prompt, call.text)), None):
                linked[file.agent.id] = call
                free.remove(file)
            else:
                left.append(call)
        calls = left
    return calls


def _has_the_text(task: str | None, text: str) -> bool:
    return task == text


def _holds_the_text(task: str | None, text: str) -> bool:
    return task is not None and text in task


def _has_lost_its_text(task: str | None, text: str) -> bool:
    return task is None


def _worker(parent: str, file: Conversation, call: Delegation | None) -> Agent:
    worker = replace(file.agent, parent=parent, task=file.first_prompt, may_spawn=False)
    answer = next((entry.answer for entry in reversed(file.entries) if entry.answer is not None), None)
    end = None if answer is None else End(worker.last_at, "done", answer)
    if call:
        worker.label = worker.agent_type = call.name
        worker.call_id = call.call_id
        worker.task, worker.started_at = worker.task or call.text, worker.started_at or call.asked_at
    if call and call.end:
        # Versions that give no `agentId` leave the closing call out of the worker's last reply.
        has_last_reply = not call.agent_id and any(last.call and not last.tools for last in file.entries[-1:])
        is_short = call.end.how == "done" and answer is None and not has_last_reply
        if is_short:
            worker.lost_lines.append("a worker's file stops before its answer")
        is_timed = worker.last_at and call.end.how != "cancelled" and not is_short
        end = replace(call.end, at=worker.last_at) if is_timed else call.end
    if not end or end.how == "cancelled" or (call and call.timed_out):
        worker.losses.append(UNFINISHED_REPLY)
    worker.turns = [Turn(worker.started_at, end)]
    return worker


def _working_folder(store: Store, family: Family) -> str | None:
    chats = dirname(family.roots[0]) if family.roots else dirname(dirname(family.paths[0]))
    if basename(chats) != "chats":
        return None
    project = dirname(chats)
    with suppress(OSError):
        if folder := read_utf8(store, join(project, ".project_root")).decode(errors="replace").strip():
            return folder
    with suppress(OSError):
        known = decode_or(read_utf8(store, join(dirname(dirname(project)), "projects.json")), _Projects, _Projects())
        return next((folder for folder, name in known.projects.items() if name == basename(project)), None)
    return None
