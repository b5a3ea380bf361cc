"""What the `subagent` extension records of its workers: their tasks in its call, and all else in its result."""

from collections import Counter

from msgspec import Struct

from supervise.parse.lines import decode_or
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


class _Details(Struct):
    results: list[WorkerResult] | None = None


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


def results_in(message: Message) -> list[WorkerResult] | None:
    """None if it is not in this extension's form."""
    if message.tool_name != WORKER_TOOL:
        return None
    results = decode_or(message.details, _Details, _Details()).results
    return results and [result for result in results if result.agent or result.messages]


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
