"""An opencode root session, with its descendants, as a bundle."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from supervise.base.errors import SuperviseError
from supervise.base.text import listed
from supervise.readers.kit.agents import Agent, Instruction, Session, version_of
from supervise.readers.kit.artifacts import unreadable
from supervise.readers.kit.journal import session_bundle
from supervise.readers.kit.scribe import Scribe
from supervise.readers.kit.transcripts import transcript_of
from supervise.readers.sources.opencode.agent import Delegation, Family, read_agent, read_family
from supervise.readers.sources.opencode.homes import is_opencode_database
from supervise.readers.sources.opencode.opening import children_by_parent, open_sessions
from supervise.readers.sources.opencode.records import OpencodeSession, Sessions, UnknownLayoutError
from supervise.readers.sources.opencode.usage import Meter
from supervise.readers.stores.base import Store
from supervise.record.bundle import Bundle
from supervise.record.text import Transcript

_ROUNDING = 1e-9


def read_sessions(store: Store, path: str, wanted: list[str | None]) -> list[Bundle]:
    """Each by its id or the start of it, and None for the newest. The store is opened once."""
    ref = store.ref(path)
    try:
        with open_sessions(store, path) as sessions:
            children = children_by_parent(sessions)
            return [_bundle(sessions, _choose(sessions, children[None], key, ref), children, ref) for key in wanted]
    except OSError as error:
        name = ref.rpartition("/")[2]
        if isinstance(error, UnknownLayoutError) and not is_opencode_database(name):
            raise SuperviseError(f"{ref} is not an opencode database: {error.strerror}") from None
        if len(wanted) > 1:
            # The damage may lie in one session only.
            return [bundle for key in wanted for bundle in read_sessions(store, path, [key])]
        why, run_ref = unreadable(name, error), f"{ref}#{wanted[0]}" if wanted[0] else ref
        return [Bundle(run_ref=run_ref, kind="session", harness="opencode", journal=why, state=why, brain_log=why)]


def read_transcripts(store: Store, path: str, agents: list[str]) -> Iterator[Transcript]:
    ref, scribe, given = store.ref(path), Scribe(keeps_text=True), 0
    try:
        with open_sessions(store, path) as sessions:
            for key in agents:
                row = sessions.rows.get(key)
                yield transcript_of(read_agent(sessions, row, ref, Family([], [], Meter()), scribe) if row else None)
                given += 1
    except OSError as error:
        yield from (Transcript(gap=unreadable(ref, error).unavailable) for _ in agents[given:])


def _bundle(
    sessions: Sessions, root: OpencodeSession, children: dict[str | None, list[OpencodeSession]], ref: str
) -> Bundle:
    family = read_family(sessions, root, children, ref)
    agents = family.agents
    _link(agents, family.delegations, sessions.rows)
    session = Session("opencode", agents, root.version, root.title or agents[0].task)
    session.unrecorded_calls = "opencode's title calls"
    session.total_usd = _own_total(agents, sessions.rows)
    bundle = session_bundle(f"{ref}#{root.id}", session)
    return replace(bundle, notes=(*bundle.notes, *family.meter.notes()))


def _own_total(agents: list[Agent], rows: dict[str, OpencodeSession]) -> float | None:
    """From 2.0 on, a session's own `cost` has its title call. None if it lacks any call, or any call's price."""
    total = 0.0
    for agent in agents:
        row, calls = rows.get(agent.id), agent.calls
        if row is None or row.own_total is None or version_of(row.version) < (2,):
            return None
        priced = [call.usd for call in calls if call.usd]
        if agent.lost_lines or len(priced) < len(calls) or row.own_total < sum(priced) - _ROUNDING:
            return None
        total += row.own_total
    return total


def _choose(sessions: Sessions, roots: list[OpencodeSession], wanted: str | None, ref: str) -> OpencodeSession:
    if wanted is None:
        if not roots:
            raise SuperviseError(f"{ref} holds no session")
        return max(roots, key=lambda row: row.time.updated or row.created_at)
    matches = [wanted] if wanted in sessions.rows else [key for key in sessions.rows if key.startswith(wanted)]
    if len(matches) != 1:
        choices = listed(matches or [row.id for row in reversed(roots)], 5, "`supervise runs` lists them all")
        raise SuperviseError(f"{ref} has {'more than one' if matches else 'no'} session {wanted}. It has: {choices}")
    return sessions.rows[matches[0]]


def _link(agents: list[Agent], delegations: list[Delegation], rows: dict[str, OpencodeSession]) -> None:
    """Adds what the parents' calls say of each worker, and the workers that only those calls know of."""
    root, *workers = agents
    root.started_at = root.turns[0].started_at if root.turns else root.started_at
    by_child: dict[str, list[Delegation]] = defaultdict(list)
    for call in delegations:
        by_child[call.child].append(call)
    by_child.pop(root.id, None)
    for worker in workers:
        worker.label = re.sub(r" \(@[^()]* subagent\)$", "", rows[worker.id].title or "")
        if calls := by_child.pop(worker.id, None):
            _add_calls(worker, calls)
    for key, calls in by_child.items():
        # A fork may resume a child of the session it was copied from. That one is the original's worker.
        if not calls[0].is_resume:
            agents.append(Agent(key, calls[0].parent, started_at=calls[0].at))
            _add_calls(agents[-1], calls)


def _add_calls(worker: Agent, calls: list[Delegation]) -> None:
    first = calls[0]
    worker.label, worker.task = first.label or worker.label, first.task or worker.task
    worker.call_id = None if first.is_resume else first.call_id
    worker.agent_type, worker.transcript_missing = first.agent_type, not worker.turns
    if worker.turns:
        shown = len(worker.instructions) + len(worker.turns) - 1
        resumes = [call for call in calls if call.is_resume and not (call.end and call.end.how == "down")]
        unseen = [] if worker.lost_lines else resumes[shown:]
        worker.instructions += [Instruction(call.at, call.task, delivered=False) for call in unseen]
    else:
        worker.instructions = [Instruction(call.at, call.task) for call in calls[1:]]
        # A call that was still open when the next was made says nothing of the worker's end.
        worker.told = [last.end for last, call in pairwise(calls) if last.end and (last.end.at or 0) <= (call.at or 0)]
    worker.told += [calls[-1].end] if calls[-1].end else []
