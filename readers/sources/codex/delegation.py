"""What a thread asked of its workers, and what it was told of their ends."""

from typing import Any

from msgspec import Struct

from supervise.base.lines import decode_or
from supervise.base.text import excerpt
from supervise.readers.kit.agents import End
from supervise.readers.sources.codex.lines import Item, readable

MESSAGE_TOOLS = ("send_message", "send_input", "followup_task")
WORKER_TOOLS = ("spawn_agent", *MESSAGE_TOOLS)


class Arguments(Struct):
    task_name: str | None = None
    target: str | None = None
    id: str | None = None
    message: str | None = None


class WorkerCall(Struct):
    id: str
    name: str
    at: int | None
    arguments: Arguments
    # The last end of its target that the caller had been told of.
    last_told: End | None = None
    # The thread that it turned out to be about.
    thread: str | None = None


class Delegations(Struct):
    calls: dict[str, WorkerCall] = {}
    # By thread id or by path.
    told: dict[str, End] = {}
    # Workers that were sent more input. No notification need come of their next end.
    _awaited: set[str] = set()
    # Thread ids, by the names that the workers were given.
    _named: dict[str, str] = {}

    def call(self, key: str, name: str, text: str, at: int | None) -> None:
        arguments = decode_or(text.encode(), Arguments, Arguments())
        arguments.message = excerpt(readable(arguments.message))
        target = arguments.target or arguments.id or ""
        self.calls[key] = WorkerCall(key, name, at, arguments, self.told.get(target))
        if name == "send_input":
            self._awaited.add(target)

    def spawned(self, key: str, output: str) -> None:
        agent = decode_or(output.encode(), dict[str, Any], {}).get("agent_id")
        if isinstance(agent, str) and key in self.calls:
            self.calls[key].thread = agent

    def waited(self, output: str, at: int | None) -> str | None:
        """Returns the first worker whose answer the output holds."""
        statuses = decode_or(output.encode(), dict[str, Any], {}).get("status")
        if not isinstance(statuses, dict):
            return None
        for agent in self._awaited & statuses.keys():
            self._status(agent, statuses[agent], at)
        return next((self.thread_of(agent) for agent, status in statuses.items() if isinstance(status, dict)), None)

    def thread_of(self, worker: str) -> str:
        """For a worker's path or thread id."""
        return self._named.get(worker.rpartition("/")[2], worker)

    def activity(self, item: Item, at: int | None) -> None:
        if call := self.calls.get(item.id or ""):
            call.thread = item.agent_thread_id
            if call.thread and call.arguments.task_name:
                self._named[call.arguments.task_name] = call.thread
        if item.agent_thread_id and item.kind in ("completed", "interrupted"):
            self.told[item.agent_thread_id] = End(at, "done" if item.kind == "completed" else "cancelled")

    def answer(self, author: str, text: str, at: int | None) -> None:
        self.told[author] = End(at, "down" if text.startswith("Agent errored") else "done", excerpt(text))

    def notification(self, text: str, at: int | None) -> str:
        """Returns the worker that it is about."""
        note = decode_or(text[text.find("{") : text.rfind("}") + 1].encode(), dict[str, Any], {})
        worker = str(note.get("agent_path") or note.get("agent_id"))
        self._status(worker, note.get("status"), at)
        return self.thread_of(worker)

    def _status(self, agent: str, status: object, at: int | None) -> None:
        if isinstance(status, dict):
            said = status.get("errored") or status.get("completed")
            self.told[agent] = End(at, "down" if "errored" in status else "done", excerpt(said and str(said)))
            self._awaited.discard(agent)
        elif status in ("shutdown", "interrupted"):
            self.told.setdefault(agent, End(at, "cancelled"))
