"""A Claude Code session as a bundle."""

import os
from collections import Counter
from itertools import repeat

from msgspec import Struct

from supervise import limits
from supervise.bundle import Bundle
from supervise.errors import SuperviseError, cause
from supervise.measured import or_none
from supervise.parse.events import Event, Spend, Tokens
from supervise.parse.lines import Damage, read_document
from supervise.readers.artifacts import read_artifact
from supervise.readers.base import ReadOptions, Store
from supervise.readers.claude_code.family import agent_of, files_under, header, root_of, workers_beside
from supervise.readers.claude_code.lines import Line, Meta
from supervise.readers.claude_code.ownership import OWN
from supervise.readers.claude_code.thread import Reply, Scan, Thread, merge_reply, scan_file
from supervise.readers.claude_code.workers import find_workers, write_life
from supervise.readers.stores.watched import report_fault
from supervise.readers.streaming import stream_rows
from supervise.readers.translation import NO_TRANSCRIPT, JournalWriter, Session, latest, session_bundle
from supervise.times import instant

# Below this size, starting processes costs more than it saves.
_WORTH_A_POOL = 32 * limits.MIB
_NO_FINAL_COUNT = "a reply's final output count was never written"


class ClaudeCodeReader(Struct):
    store: Store
    path: str
    options: ReadOptions

    def read(self) -> Bundle:
        store, members = self.store, self.options.members
        inside = files_under(store, self.path.removesuffix(".jsonl") + "/subagents")
        paths = [*(workers_beside(store, self.path) if members is None else members), *inside]
        paths = [path for path in paths if agent_of(path) and path.endswith(".jsonl") and path != self.path]
        main, *others = self._scan([self.path, *paths])
        if main.failure:
            raise SuperviseError(f"Cannot read {store.ref(self.path)}: {main.failure}")
        root = main.threads[OWN]
        journal = JournalWriter(root.session_id or self.path.rpartition("/")[2].removesuffix(".jsonl"))
        metas = {
            str(agent_of(path.replace(".meta.json", ""))): meta
            for path in inside
            if path.endswith(".meta.json")
            and (meta := or_none(read_document(read_artifact(store, path, ""), "", Meta)))
        }

        threads = self._threads(main, dict(zip(paths, others, strict=True)), journal)
        workers = find_workers(journal.root, threads, metas)
        records_cut_offs = not root.replies or any(reply.stop_reason for reply in root.replies.values())
        journal.spawn_root(root.started_at, records_cut_offs=records_cut_offs)
        for worker in workers.values():
            write_life(worker, journal)
            if worker.thread is None:
                journal.lost_spend(worker.id, NO_TRANSCRIPT)
        for start, end in root.away:
            journal.away(start, end)
        side_calls = self._side_calls([path for path in inside if path.endswith("calls.jsonl.record")], journal)
        owners = {agent: agent if agent in workers else journal.root for agent in threads}
        _write_calls(threads, owners, side_calls, journal)
        for agent, scan in zip([journal.root, *map(agent_of, paths)], [main, *others], strict=True):
            journal.damaged(owners.get(str(agent), journal.root), scan.damage)
            if scan.failure:
                report_fault(store)
                journal.lost_spend(str(agent) if agent in workers else journal.root, scan.failure)
        journal.unknown_lines(sum((scan.unknown for scan in others), Counter(main.unknown)))

        calls = [*side_calls, *(reply for thread in threads.values() for reply in list(thread.replies.values())[-1:])]
        outdated = root.resumed_at and any((instant(call.at) or 0) >= root.resumed_at for call in calls)
        session = Session(
            harness="claude-code",
            version=root.version,
            title=root.title or root.prompt,
            cwd=root.cwd,
            started_at=root.started_at,
            last_at=latest(*(thread.last_at for thread in threads.values())),
            end=root.end,
            total_usd=None if outdated else root.total_usd,
        )
        return session_bundle(store.ref(self.path), session, journal)

    def _scan(self, paths: list[str]) -> list[Scan]:
        arguments = repeat(self.store), paths, [True] + [False] * (len(paths) - 1)
        jobs = min(self.options.jobs, len(paths))
        if jobs > 1 and self.store.on_disk and sum(map(_size, paths)) > _WORTH_A_POOL:
            from supervise.processes import ProcessPool

            with ProcessPool(jobs) as pool:
                scans = pool.map(scan_file, *arguments)
                if self.options.meanwhile:
                    self.options.meanwhile()
                return list(scans)
        return list(map(scan_file, *arguments))

    def _threads(self, main: Scan, others: dict[str, Scan], journal: JournalWriter) -> dict[str, Thread]:
        """By agent id, the root first. A file with no message in it is as good as missing."""
        found = [(agent or journal.root, self.path, agent, thread) for agent, thread in main.threads.items()]
        found += [(str(agent_of(path)), path, OWN, scan.threads[OWN]) for path, scan in others.items()]
        threads: dict[str, Thread] = {}
        for key, path, agent, thread in found:
            if key not in threads and (key == journal.root or thread.started_at is not None or thread.replies):
                threads[key] = thread
                journal.transcripts.append((key, f"claude-code:{self.store.ref(path)}#{agent}"))
        return threads

    def _side_calls(self, paths: list[str], journal: JournalWriter) -> list[Reply]:
        """Calls with no assistant line, such as compaction."""
        calls: list[Reply] = []
        models: dict[str | None, str | None] = {}
        for path in paths:
            damage = Damage("calls.jsonl.record")
            try:
                for _, line in stream_rows(self.store, path, Line, damage):
                    sent, came = (line.attachment.sent, line.attachment.came) if line.attachment else (None, None)
                    # An answer descends from its request, perhaps through other lines.
                    model = models[line.uuid] = sent.model if sent else models.get(line.parent_uuid)
                    if came and came.usage:
                        calls.append(Reply(line.timestamp, came.model or model, came.usage, came.stop_reason and "end"))
            except OSError as error:
                report_fault(self.store)
                journal.lost_spend(journal.root, f"{damage.name} is unreadable ({cause(error)})")
            journal.damaged(journal.root, damage)
        return calls


def _size(path: str) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0


def _write_calls(
    threads: dict[str, Thread], owners: dict[str, str], side_calls: list[Reply], journal: JournalWriter
) -> None:
    """One reply can be in several files. It counts once, for the first agent that has it."""
    first: dict[str, Reply] = {}
    for thread in threads.values():
        for key, reply in thread.replies.items():
            if first.setdefault(key, reply) is not reply:
                merge_reply(first[key], reply.usage, reply.stop_reason)
    for agent, thread in threads.items():
        own = [reply for key, reply in thread.replies.items() if first[key] is reply]
        for reply in own:
            journal.add(_metered(owners[agent], reply, is_own=owners[agent] == agent))
        if not own:
            journal.no_calls(owners[agent])
        if owners[agent] == agent:
            journal.activity(agent, thread.activity, thread.last_at)
    for reply in side_calls:
        journal.add(_metered(journal.root, reply, is_own=False))


def _metered(key: str, reply: Reply, *, is_own: bool) -> Event:
    usage = reply.usage
    if usage is None:
        return Event("metered", key, reply.at, reason="a reply has no usage")
    fresh, read, written = usage.input_tokens, usage.cache_read_input_tokens, usage.cache_creation_input_tokens
    tokens = Tokens(
        None if fresh is None else fresh + (read or 0) + (written or 0),
        usage.output_tokens,
        read or 0,
        written or 0,
        (usage.cache_creation and usage.cache_creation.ephemeral_1h_input_tokens) or None,
    )
    event = Event("metered", key, reply.at, spend=Spend(tokens), model=reply.model)
    if reply.stop_reason is None:
        tokens.output_known, event.reason = False, _NO_FINAL_COUNT
    elif reply.stop_reason == "max_tokens" and is_own:
        event.truncated = True
    return event


def recognise(store: Store, path: str, options: ReadOptions) -> ClaudeCodeReader | None:
    found = header(store, path)
    return ClaudeCodeReader(store, root_of(store, path, found.session_id), options) if found else None
