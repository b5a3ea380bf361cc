"""A pi session as a bundle. A worker is read from its own file if it has one, and else from its parent's."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import repeat
from math import inf

from msgspec.structs import replace

from supervise.base.errors import SuperviseError, reading
from supervise.base.lines import Damage
from supervise.readers.kit.agents import Agent, Item, Session
from supervise.readers.kit.compression import fullest_first
from supervise.readers.kit.journal import session_bundle
from supervise.readers.kit.resuming import scan
from supervise.readers.kit.scribe import Scribe
from supervise.readers.kit.streaming import FileFaults
from supervise.readers.kit.transcripts import transcript_of
from supervise.readers.sources.pi.delegation import FileClues
from supervise.readers.sources.pi.family import files_below, lies_in, own_folder, path_end
from supervise.readers.sources.pi.header import Header, read_header
from supervise.readers.sources.pi.scanner import PiScanner, Scanned
from supervise.readers.stores.base import Store
from supervise.readers.stores.followed import remembered
from supervise.readers.stores.watched import report_fault
from supervise.record.bundle import Bundle
from supervise.record.steps import ToolUse
from supervise.record.text import Transcript


def read_session(store: Store, path: str, copies: tuple[str, ...]) -> Bundle:
    session = _read_tree(store, [path, *copies], _required_header(store, path), None)
    if any(file.failure for _, file in session.faults):
        report_fault(store)
    return session_bundle(store.ref(path), session)


def read_transcripts(store: Store, path: str, agents: list[str]) -> Iterator[Transcript]:
    """The root's id is empty here."""
    try:
        with reading(ref := store.ref(path)):
            scanner = PiScanner(ref.rpartition("/")[2], _required_header(store, path), Scribe(keeps_text=True))
    except SuperviseError as error:
        return repeat(Transcript(gap=str(error)), len(agents))
    root, *workers = scanner.read(store, path).session.agents
    found = {worker.id: worker for worker in workers} | {"": root}
    # A worker's messages are all in one line, so damage elsewhere costs it nothing.
    return (transcript_of(found.get(key), [] if key and key in found else [scanner.faults.loss]) for key in agents)


def _required_header(store: Store, path: str) -> Header:
    if header := remembered(read_header, store, path):
        return header
    # If it cannot be read at all, this says why.
    store.read(path, 1)
    raise SuperviseError(f"{store.ref(path)} no longer begins as a pi session does")


def scan_session(store: Store, path: str, header: Header) -> Scanned:
    name = store.ref(path).rpartition("/")[2]
    return scan(store, [path], lambda: PiScanner(name, header, Scribe()), purpose="agents", given=header)


def _read_tree(store: Store, copies: list[str], header: Header, prefix: str | None) -> Session:
    """One file's agents and all below them. `prefix` keeps the ids in a worker's file apart from those in others."""
    found, ref = scan_session(store, copies[0], header), store.ref(copies[0])
    names = {
        agent.id: f"{prefix}/{agent.id}" if prefix and agent.parent else agent.id for agent in found.session.agents
    }
    agents = {}
    for agent in found.session.agents:
        agents[agent.id] = own = replace(agent.copy(), id=names[agent.id], parent=agent.parent and names[agent.parent])
        own.transcript = f"pi:{ref}#{agent.id if agent.parent else ''}" if agent.has_steps else None
    session = replace(found.session, faults=list(found.session.faults))
    root = next(iter(agents.values()))
    files = _workers_files(store, copies, session, root.id)
    linked = _link(found.clues, {file: tree.agents[0] for file, tree in files.items()})
    for file, tree in files.items():
        told = [agents[key] for key in linked[file]]
        _as_worker(tree.agents[0], root, told)
        replaced = tuple(f"{key}/" for key in linked[file])
        agents = {key: agent for key, agent in agents.items() if not f"{key}/".startswith(replaced)}
        session.faults += tree.faults
        names |= dict.fromkeys(linked[file], tree.agents[0].id)
    for agent in agents.values():
        agent.steps = [_with_sender(step, names) for step in agent.steps]
    return replace(session, agents=[*agents.values(), *(agent for tree in files.values() for agent in tree.agents)])


def _with_sender(step: Item, names: dict[str, str]) -> Item:
    """`names` has each worker's id in the tree, by its id in its parent's file."""
    return replace(step, sender=names[step.sender]) if type(step) is ToolUse and step.sender else step


def _workers_files(store: Store, copies: list[str], session: Session, root: str) -> dict[str, Session]:
    """By path, the earliest first. A file that cannot be read goes into the session's faults."""
    below = files_below(store, copies)
    folders = set(map(own_folder, below))
    headers: dict[str, Header] = {}
    same: dict[str | None, list[str]] = defaultdict(list)
    for path in (path for path in below if not lies_in(path, folders)):
        try:
            if (header := remembered(read_header, store, path)) and not header.is_event_stream:
                headers[path] = header
                same[header.id].append(path)
        except OSError as error:
            session.faults.append((root, faults := FileFaults(Damage(store.ref(path)))))
            faults.fail(error)
    same.pop(root, None)
    ranked = sorted(
        (fullest_first(store, paths) for paths in same.values()), key=lambda one: headers[one[0]].timestamp or ""
    )
    return {one[0]: _read_tree(store, one, headers[one[0]], headers[one[0]].id) for one in ranked}


def _link(clues: list[FileClues], files: dict[str, Agent]) -> dict[str, list[str]]:
    """The workers that each file stands for. There are several if its session was resumed."""
    linked: dict[str, list[str]] = {path: [] for path in files}
    for fits in (_has_the_path, _is_of_the_run, _began_in_the_call):
        left = []
        for clue in clues:
            free = (path for path in files if fits is _has_the_path or not linked[path])
            if path := next((path for path in free if fits(clue, path, files[path])), None):
                linked[path].append(clue.worker)
            elif not clue.path:
                left.append(clue)
        clues = left
    return linked


def _has_the_path(clue: FileClues, path: str, worker: Agent) -> bool:
    return path_end(clue.path or "") == path_end(path)


def _is_of_the_run(clue: FileClues, path: str, worker: Agent) -> bool:
    return bool(clue.run_id and clue.run_id in path)


def _began_in_the_call(clue: FileClues, path: str, worker: Agent) -> bool:
    return (clue.asked_at or 0) <= (worker.started_at or 0) <= (clue.returned_at or inf)


def _as_worker(worker: Agent, parent: Agent, told: list[Agent]) -> None:
    """`told` is what the parent's file says of it."""
    worker.parent = parent.id
    if not told:
        return
    worker.label, worker.agent_type, worker.task = told[0].label, told[0].agent_type, told[0].task or worker.task
    worker.call_id = told[0].call_id
    if not worker.turns:
        worker.turns = told[-1].turns
    elif not worker.end:
        worker.turns[-1].end = told[-1].end
    if sum(map(_output, told)) > _output(worker):
        worker.lost_lines.append("a worker's file has less than its parent was told of")


def _output(agent: Agent) -> int:
    return sum(call.tokens.output or 0 for call in agent.calls if call.tokens)
