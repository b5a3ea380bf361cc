"""A Claude Code session as a bundle."""

from collections import Counter
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from supervise.base.errors import SuperviseError
from supervise.base.lines import Damage
from supervise.base.times import instant
from supervise.readers.kit.agents import Agent, ModelCall, Session
from supervise.readers.kit.journal import session_bundle
from supervise.readers.kit.parallel import Scan, scan_all
from supervise.readers.kit.scribe import Scribe
from supervise.readers.kit.streaming import FileFaults, stream_rows
from supervise.readers.source import ReadOptions
from supervise.readers.sources.claude_code.calls import side_calls
from supervise.readers.sources.claude_code.family import teammates_of
from supervise.readers.sources.claude_code.files import name_of
from supervise.readers.sources.claude_code.inventory import Transcript, take_inventory
from supervise.readers.sources.claude_code.lines import AgentMeta, ClaudeLine, Request
from supervise.readers.sources.claude_code.listener import Listener
from supervise.readers.sources.claude_code.logs import AgentLog
from supervise.readers.sources.claude_code.losses import note_losses
from supervise.readers.sources.claude_code.ownership import OWN
from supervise.readers.sources.claude_code.replies import mark_reused_ids
from supervise.readers.sources.claude_code.scanner import FileLog, scan_file
from supervise.readers.sources.claude_code.workers import find_workers, teammate_of
from supervise.readers.stores.base import Store
from supervise.readers.stores.watched import report_fault
from supervise.record.bundle import Bundle


class ClaudeCodeReader(Struct):
    store: Store
    path: str
    # Its copies, and the files of workers and teammates that lie beside it.
    members: tuple[str, ...]
    options: ReadOptions

    def read(self) -> Bundle:
        store = self.store
        inventory = take_inventory(store, self.path, self.members)
        scans = self._scan(inventory.transcripts)
        if OWN in scans and (failure := scans[OWN].faults.failure) and not scans[OWN].logs[OWN].agent.calls:
            raise SuperviseError(f"Cannot read {store.ref(self.path)}: {failure}")
        hires = {call.id for file in scans.values() for call in file.logs[OWN].worker_calls if teammate_of(call)}
        if hires and (mates := [path for path in teammates_of(store, self.path) if path not in self.members]):
            inventory = take_inventory(store, self.path, (*self.members, *mates))
            scans |= self._scan({key: one for key, one in inventory.transcripts.items() if key not in scans})
        logs = self._logs(inventory.transcripts, scans)
        session = _describe(logs, inventory.metas)
        if any(log.name for log in logs.values()) or any(agent.id in hires for agent in session.agents):
            # A teammate with a process of its own is not in the lead's total, and a missing one may have had one.
            session.total_usd = None
        root = session.agents[0]
        nodes = {agent.id: agent for agent in session.agents if not agent.is_internal}
        payers = {key: nodes.get(key, root).id for key in logs}
        side = self._side_calls(inventory.side_calls, payers, session)
        session.agents += side
        for key in _unrecorded_compactions(logs, payers, side):
            nodes[key].losses.append("the usage of a compaction was not recorded")
        session.faults += [(nodes.get(key, root).id, file.faults) for key, file in scans.items()]
        if any(file.failure for _, file in session.faults):
            report_fault(store)
        calls = (call for agent in session.agents for call in agent.calls[-1:])
        if (resumed_at := logs[root.id].resumed_at) and any((instant(call.at) or 0) >= resumed_at for call in calls):
            session.total_usd = None
        return session_bundle(store.ref(self.path), session)

    def _scan(self, transcripts: dict[str, Transcript]) -> dict[str, FileLog]:
        scans = [
            Scan(one.copies[::-1], partial(scan_file, self.store, one.copies, one.is_session))
            for one in transcripts.values()
        ]
        return dict(zip(transcripts, scan_all(self.store, scans, self.options), strict=True))

    def _logs(self, transcripts: dict[str, Transcript], scans: dict[str, FileLog]) -> dict[str, AgentLog]:
        """By agent id, the root first. A file with no message in it is as good as missing."""
        own = scans[OWN].logs[OWN] if OWN in scans else Listener(Scribe()).finish()
        named = (log.session_id for file in scans.values() for log in file.logs.values() if OWN not in scans)
        root = own.agent.id = own.session_id or next(filter(None, named), None) or name_of(self.path)
        logs = {root: own}
        for key, file in scans.items():
            found = transcripts[key]
            file.logs[OWN].name, file.logs[OWN].workflow = found.teammate, found.workflow
            for inline, log in file.logs.items():
                agent = inline or key or root
                if log is own or (agent not in logs and (log.agent.started_at is not None or log.agent.calls)):
                    logs[agent], log.agent.id = log, agent
                    log.agent.transcript = f"claude-code:{self.store.ref(found.copies[0])}#{inline}"
        return logs

    def _side_calls(self, paths: list[str], payers: dict[str, str], session: Session) -> list[Agent]:
        """An internal agent for each call, under the last agent whose context it was sent."""
        found, root = [], session.agents[0]
        requests: dict[str | None, Request] = {}
        for path in paths:
            faults = FileFaults(Damage("calls.jsonl.record"))
            session.faults.append((root.id, faults))
            try:
                for context, call in side_calls(stream_rows(self.store, path, ClaudeLine, faults.damage), requests):
                    payer = next((payers[key] for key in reversed(context) if key in payers), root.id)
                    found.append(Agent(parent=payer, is_internal=True, steps=[call]))
            except OSError as error:
                faults.fail(error)
            # Each line of this file is part of a call, so an unreadable one is a call without usage.
            root.steps[:0] = [
                ModelCall(None, incomplete=loss) for loss in (faults.failure, faults.damage.reason) if loss
            ]
        return found


def _describe(logs: dict[str, AgentLog], metas: dict[str, AgentMeta]) -> Session:
    first, *others = logs.values()
    root = first.agent
    workers = find_workers(root.id, logs, metas)
    # A warm-up comes whenever a session is opened, so its time is none of the session's.
    internal = [
        replace(log.agent, parent=root.id, is_internal=True, last_at=None)
        for log in others
        if log.agent.id not in workers
    ]
    note_losses(logs, workers, metas)
    mark_reused_ids([root, *workers.values(), *internal])
    return Session(
        "claude-code",
        [root, *workers.values(), *internal],
        next((log.version for log in logs.values() if log.version), None),
        first.title or root.task,
        first.total_usd,
        first.model_totals,
        records_cut_offs=not root.calls or any(call.is_final for call in root.calls),
        records_turn_starts=False,
    )


def _unrecorded_compactions(logs: dict[str, AgentLog], payers: dict[str, str], side: list[Agent]) -> list[str]:
    """Who paid for them. Some versions keep the usage as a side call, some in a file of its own, and some nowhere."""
    compacted = [payers[key] for key, log in logs.items() for _ in range(log.compactions)]
    if not compacted:
        return []
    unrecorded = Counter(compacted)
    unrecorded -= Counter(agent.parent or "" for agent in side)
    return list(unrecorded) if unrecorded.total() > sum(key.startswith("acompact") for key in logs) else []
