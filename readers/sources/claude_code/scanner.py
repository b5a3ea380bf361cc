"""Scans one Claude Code file, and gives each line to its agent's listener."""

from collections.abc import Iterable, Iterator
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from supervise.base.lines import Damage
from supervise.readers.kit.agents import Agent, ModelCall
from supervise.readers.kit.held_text import scan_and_hold, take_held
from supervise.readers.kit.resuming import scan, scan_text
from supervise.readers.kit.scribe import Scribe
from supervise.readers.kit.streaming import FileFaults, Scanner, stream_rows
from supervise.readers.kit.transcripts import transcript_of
from supervise.readers.sources.claude_code.files import SIDE_AGENTS, agent_of
from supervise.readers.sources.claude_code.lines import ClaudeLine
from supervise.readers.sources.claude_code.listener import Listener
from supervise.readers.sources.claude_code.logs import AgentLog
from supervise.readers.sources.claude_code.ownership import OWN, Ownership, Stretch
from supervise.readers.stores.base import Store
from supervise.record.text import Transcript


class FileLog(Struct):
    logs: dict[str, AgentLog]
    faults: FileFaults

    @property
    def agents(self) -> list[Agent]:
        return [log.agent for log in self.logs.values()]


class ClaudeScanner(Scanner[ClaudeLine, FileLog]):
    def __init__(self, name: str, scribe: Scribe, *, is_root: bool) -> None:
        super().__init__(name, ClaudeLine)
        self._ownership = Ownership(is_root, is_side_agent=(agent_of(name) or "").startswith(SIDE_AGENTS))
        self._scribe = scribe
        self._listeners: dict[str, Listener] = {OWN: Listener(scribe)}
        self._only_in_copies: set[str | None] = set()
        self._lost: list[str] = []

    def read_copy(self, store: Store, path: str) -> None:
        """Takes the lines of a lesser copy, before the file itself. The two may have gone different ways."""
        faults = FileFaults(Damage(store.ref(path)))
        try:
            for line in stream_rows(store, path, ClaudeLine, faults.damage):
                self._only_in_copies.update([line.uuid] if line.type == "assistant" else [])
                self._hear(self._ownership.sort([line]))
        except OSError as error:
            faults.fail(error)
        self._lost += filter(None, (faults.failure, faults.damage.reason))

    def _take(self, rows: list[ClaudeLine]) -> None:
        if self._only_in_copies:
            self._only_in_copies.difference_update(line.uuid for line in rows)
        self._hear(self._ownership.sort(rows))

    def _hear(self, stretches: Iterable[Stretch]) -> None:
        for agent, lines in stretches:
            if agent not in self._listeners:
                self._listeners[agent] = Listener(self._scribe)
            if unknown := self._listeners[agent].hear(lines):
                self.faults.unknown_types.update(unknown)

    def _found(self) -> FileLog:
        self._hear(self._ownership.held_back())
        logs = {agent: listener.finish() for agent, listener in self._listeners.items()}
        if self._ownership.has_copies or self._only_in_copies:
            # A fork's total includes what its parent spent, and a copy's leaves out what the other spent.
            logs[OWN].total_usd = None
        # A fork may have the result of a call that it copied.
        lacks_calls = not self._ownership.has_copies and any(log.has_stray_result for log in logs.values())
        if (self._ownership.has_gaps or lacks_calls) and not self.faults.damage.skipped:
            self._lost.append(f"a line is missing from {self.faults.damage.name}")
        logs[OWN].is_torn = bool(self.faults.damage.torn)
        for key, log in logs.items():
            log.agent.lost_lines += self._lost
            if key != OWN and (reason := self.faults.damage.reason):
                log.agent.lost_lines.append(reason)
        return FileLog(logs, self.faults)


def scan_file(store: Store, copies: list[str], is_root: bool) -> FileLog:
    """`copies` are of one transcript, the fullest first."""

    def begin() -> ClaudeScanner:
        scanner = ClaudeScanner(store.ref(copies[0]).rpartition("/")[2], Scribe(), is_root=is_root)
        for path in copies[:0:-1]:
            scanner.read_copy(store, path)
        return scanner

    path, with_text = copies[0], partial(_scan_with_text, store, copies[0], is_root)
    held = scan_and_hold(store, path, is_root, with_text) if len(copies) == 1 else None
    found = held or scan(store, copies[::-1], begin, purpose="agents", given=is_root)
    logs = {key: replace(log, agent=log.agent.copy()) for key, log in found.logs.items()}
    for agent in (log.agent for log in logs.values() if held):
        # Only a transcript has the ends of replies.
        agent.steps = [replace(step, ended_at=None) if type(step) is ModelCall else step for step in agent.steps]
    return FileLog(logs, found.faults)


def _scan_with_text(store: Store, path: str, is_root: bool) -> FileLog:
    name = store.ref(path).rpartition("/")[2]
    return scan_text(store, [path], lambda: ClaudeScanner(name, Scribe(keeps_text=True), is_root=is_root))


def read_transcripts(store: Store, path: str, agents: list[str]) -> Iterator[Transcript]:
    is_root = agent_of(store.ref(path).rpartition("/")[2]) is None
    found = take_held(store, path, is_root, partial(_scan_with_text, store, path, is_root))
    for key in agents:
        yield transcript_of(found.logs[key].agent if key in found.logs else None, [found.faults.loss])
