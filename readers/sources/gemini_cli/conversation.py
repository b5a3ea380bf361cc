"""One agent, from all the files that have its id."""

from msgspec.structs import replace

from supervise.base.times import iso_or_none
from supervise.readers.kit.agents import UNFINISHED_REPLY, Agent, End, Turn, latest
from supervise.readers.kit.scribe import Scribe
from supervise.readers.sources.gemini_cli.scanner import Entry, Log, is_counted, read_log
from supervise.readers.stores.base import Store
from supervise.readers.stores.watched import report_fault


class Conversation:
    def __init__(self, store: Store, key: str, paths: list[str], scribe: Scribe) -> None:
        self.logs = [read_log(store, path, scribe) for path in paths]
        if any(log.faults.failure for log in self.logs):
            report_fault(store)
        self.entries = _merged(self.logs)
        self.first_prompt = next((log.first_prompt for log in self.logs if log.first_prompt), None)
        starts = [at for at in (*(log.started_at for log in self.logs), *(one.at for one in self.entries[:1])) if at]
        self.agent = Agent(
            key,
            cwd=next((log.folder for log in self.logs if log.folder), None),
            started_at=min(starts, default=None),
            last_at=latest(min(starts, default=None), *(entry.last_at for entry in self.entries)),
            transcript=f"gemini-cli:{store.ref(paths[0])}#{key}" if paths else None,
            lost_lines=self._signs_of_loss(),
        )
        self._add_steps()

    def _signs_of_loss(self) -> list[str]:
        signs = [sign for log in self.logs for sign in log.lost_lines]
        if not all(log.has_header or log.faults.failure for log in self.logs):
            signs.append("a session file's first line is lost")
        ended = {key for entry in self.entries if entry.call for key in entry.call_ids}
        if any(not ended.issuperset(entry.call_ids) for entry in self.entries):
            signs.append("a session file has a tool's result and not its call")
        return signs

    def _add_steps(self) -> None:
        asked_at = None
        for entry in self.entries:
            self.agent.steps += entry.asides
            if call := entry.call:
                # A reply is stamped when it is over, and was asked for after whatever came before it.
                is_timed = asked_at and entry.at and asked_at <= entry.at
                self.agent.steps.append(replace(call, at=iso_or_none(asked_at), ended_at=call.at) if is_timed else call)
                self.agent.steps += entry.tools
            asked_at = entry.last_at or asked_at

    def add_turns(self) -> None:
        """For a root. Each prompt begins one, and the last message before the next says how it ended."""
        turns, losses, last_at = self.agent.turns, self.agent.losses, None
        for entry in self.entries:
            if entry.kind == "aside":
                continue
            if entry.kind == "prompt" and turns and not turns[-1].end:
                turns[-1].end = End(last_at, "cancelled")
                losses.append(UNFINISHED_REPLY)
            if entry.kind == "prompt" or not turns:
                turns.append(Turn(entry.at, has_prompt=entry.kind == "prompt"))
            turn, last_at = turns[-1], entry.last_at or last_at
            if entry.kind == "reply":
                # Tool calls are written when they return. Until then, a reply of calls alone is empty.
                turn.end = End(last_at, "done", entry.text) if entry.text and not entry.tools else None
                turn.end = End(last_at, "cancelled") if entry.has_cancelled_call else turn.end
            elif entry.kind == "error":
                turn.end = End(last_at, "down", entry.text)
            elif entry.kind == "cancel":
                if not (turn.end and turn.end.how == "cancelled"):
                    losses.append(UNFINISHED_REPLY)
                turn.end = End(last_at, "cancelled")
            elif turn.end and turn.end.how == "done":
                turn.end = None


def _merged(logs: list[Log]) -> list[Entry]:
    """Each message once, from the file that has the most of it."""
    entries: dict[str, Entry] = {}
    for log in logs:
        for key, entry in log.entries.items():
            if key not in entries or _fullness(entry) > _fullness(entries[key]):
                entries[key] = entry
    merged = list(entries.values())
    return sorted(merged, key=lambda entry: entry.at or 0) if len(logs) > 1 else merged


def _fullness(entry: Entry) -> tuple[bool, int, int]:
    return is_counted(entry), len(entry.call_ids), len(entry.tools)
