"""What the `subagent` extension records of its workers: their tasks in its call, and all else in its result."""

from collections import Counter

from msgspec import Struct

from supervise.base.lines import decode_or
from supervise.readers.sources.pi.lines import Message, Usage

WORKER_TOOL = "subagent"


class WorkerResult(Struct, rename="camel"):
    agent: str | None = None
    task: str | None = None
    exit_code: int | None = None
    stop_reason: str | None = None
    error_message: str | None = None
    stderr: str | None = None
    model: str | None = None
    usage: Usage | None = None
    messages: list[Message] | None = None
    session_file: str | None = None


class Details(Struct, rename="camel"):
    results: list[WorkerResult] | None = None
    run_id: str | None = None
    # The call returned at once, and its workers go on in the background.
    async_id: str | None = None


class FileClues(Struct):
    """What may find the session file of a worker that has one."""

    worker: str
    asked_at: int | None
    # None if the call did not wait for it.
    returned_at: int | None = None
    # One of the folders in the file's path.
    run_id: str | None = None
    # As it was on the machine that wrote it.
    path: str | None = None


class WorkerIds:
    """Workers have no id, so one is made of the call's and the index. Some providers use a call's id again."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._uses = Counter[str]()

    def take(self, call_id: str | None, index: int) -> str:
        # A transcript's reference ends in `#<id>`.
        key = f"{self._prefix}{call_id or 'call'}:{index}".replace("#", "_")
        self._uses[key] += 1
        return key if self._uses[key] == 1 else f"{key}~{self._uses[key]}"


def details_of(message: Message) -> Details:
    return decode_or(message.details, Details, Details()) if message.tool_name == WORKER_TOOL else Details()


def results_in(details: Details) -> list[WorkerResult] | None:
    """None if it is not in this extension's form."""
    return details.results and [result for result in details.results if result.agent or result.messages]


def workers_asked_for(arguments: object) -> list[tuple[str, str]]:
    """The agent and task of each worker that a call starts at once: of a chain, only the first."""
    if not isinstance(arguments, dict):
        return []
    chain, tasks = arguments.get("chain"), arguments.get("tasks")
    asked = tasks if tasks and isinstance(tasks, list) else [arguments]
    if chain and isinstance(chain, list):
        asked = chain[:1]
    pairs = ((one.get("agent"), one.get("task")) for one in asked if isinstance(one, dict))
    return [(agent, task) for agent, task in pairs if isinstance(agent, str) and isinstance(task, str)]
