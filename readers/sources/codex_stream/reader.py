"""A stream as a session. It holds little, so most of this says what is unknown and where to find it."""

from supervise.readers.kit.agents import Agent, ModelCall, Session
from supervise.readers.kit.journal import session_bundle
from supervise.readers.kit.scribe import Scribe
from supervise.readers.kit.transcripts import transcript_of
from supervise.readers.source import Run
from supervise.readers.sources.codex_stream.scanner import Process, Stream, StreamScanner, scan_stream
from supervise.readers.sources.codex_stream.totals import by_thread, has_a_free_turn, is_whole, latest_total, since
from supervise.readers.sources.codex_stream.workers import has_silent_tools, workers_of
from supervise.readers.stores.base import Store
from supervise.record.bundle import Bundle
from supervise.record.text import Transcript


def read_stream(store: Store, run: Run) -> Bundle:
    """The run's member, if it has one, is an earlier stream of its thread, whose tokens count there."""
    stream = scan_stream(store, run.path)
    threads = by_thread(stream)
    thread = next(iter(threads), "")
    see = f" (`supervise report {thread or '<thread id>'}` reads the rollouts)"
    root = _root(stream)
    root.id, root.transcript = thread or "root", f"{run.source}:{store.ref(run.path)}#{thread}"
    root.unrecorded = {
        f"the stream has no times{see}": ("times",),
        f"the stream has only totals, and no single model calls{see}": ("calls",),
    }
    earlier = by_thread(scan_stream(store, run.members[0])) if run.members else {}
    for key, processes in threads.items():
        _add_usage(root, processes, earlier.get(key, []), see)
    workers = _workers(root, stream.processes, see)
    session = Session("codex", [root, *workers], records_cut_offs=False, faults=[(root.id, stream.faults)])
    return session_bundle(run.ref(store), session)


def read_transcript(store: Store, path: str) -> Transcript:
    stream = StreamScanner(store.ref(path).rpartition("/")[2], Scribe(keeps_text=True)).read(store, path)
    return transcript_of(_root(stream), [stream.faults.loss])


def _root(stream: Stream) -> Agent:
    root = Agent(turns=[process.turn for process in stream.processes[-1:]])
    root.steps = [step for process in stream.processes for step in process.agent.steps]
    if not stream.processes or not stream.processes[0].thread:
        root.lost_lines.append("the stream's first line is missing")
    return root


def _add_usage(root: Agent, processes: list[Process], earlier: list[Process], see: str) -> None:
    before = latest_total(earlier)
    if has_a_free_turn(processes, before):
        root.losses.append("a turn's recorded usage is all zeros")
    if total := latest_total(processes):
        tokens = since(total, before) if before else total
        lacks = "the stream names no model" if None not in (total.input, total.output) else "a total is unreadable"
        root.steps.append(ModelCall(None, tokens, incomplete=lacks + see, is_sum=True))
    if not is_whole(processes):
        root.losses.append(f"the last turn has no readable usage, as when it fails or does not finish{see}")


def _workers(root: Agent, processes: list[Process], see: str) -> list[Agent]:
    calls = [call for process in processes for call in process.delegations]
    workers = workers_of(root.id, calls)
    if any(process.lacks_a_spawn for process in processes) or (calls and not workers):
        root.unrecorded[f"the stream may not name every worker{see}"] = ("workers",)
    hidden: dict[str, tuple[str, ...]] = {
        f"the stream shows nothing that workers do, spend or spawn{see}": ("spend", "activity", "workers", "steers")
    }
    if has_silent_tools(calls):
        hidden[f"these tools print no steer, follow-up or cancel{see}"] = ("steers", "follow-ups", "cancels")
    for worker in workers:
        worker.unrecorded = dict(hidden)
        if worker.end is None:
            worker.unrecorded[f"the stream does not say how a worker ended{see}"] = ("ends", "outcome")
    return workers
