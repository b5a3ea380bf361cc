"""A sample's root and workers, in the kit's model."""

from urllib.parse import quote

from msgspec.structs import replace

from supervise.base.times import instant
from supervise.readers.kit.agents import Agent, End, Turn, latest
from supervise.readers.kit.scribe import Scribe
from supervise.readers.sources.inspect_ai.calls import metered, split_model
from supervise.readers.sources.inspect_ai.content import answer
from supervise.readers.sources.inspect_ai.records import Event, Sample
from supervise.readers.sources.inspect_ai.spans import Cast, Scope
from supervise.readers.sources.inspect_ai.steps import StepMaker

RETRIED = "the sample was retried, and the log has only its last try"


def agents_of(sample: Sample, cast: Cast, root: Agent, transcript: str, scribe: Scribe) -> list[Agent]:
    """Completes `root`, which comes first. A worker's transcript is the root's with its span's id added."""
    maker = StepMaker(sample, scribe)
    maker.add_events(root, cast.root.events)
    _complete_root(root, sample, cast)
    if scribe.keeps_text and not sample.events:
        maker.add_messages(root)
    root.transcript = transcript if sample.events or root.steps else None
    workers = [_worker(span, sample, root, maker) for span in cast.workers]
    for worker in workers:
        worker.transcript = transcript + quote(worker.id, safe="")
    return [root, *workers]


def _complete_root(root: Agent, sample: Sample, cast: Cast) -> None:
    events = cast.root.events
    root.label = cast.root.name
    _name_model(root, events)
    if cast.solvers:
        root.started_at = instant(cast.solvers[0].started_at)
        ends = (instant(span.ended_at) for span in cast.solvers)
        root.last_at = latest(*ends, _last_seen(events))
    elif events:
        root.started_at, root.last_at = instant(events[0].timestamp), _last_seen(events)
    if not sample.events:
        root.steps = [replace(metered(None, model, usage), is_sum=True) for model, usage in sample.model_usage.items()]
        root.lost_lines += [] if root.steps else ["the sample has neither events nor usage"]
    elif cast.is_broken:
        root.lost_lines.append("some of the sample's events are damaged")
    elif _has_unseen_calls(sample, cast):
        root.losses.append("the sample's usage is more than its model events show")
    if sample.error_retries:
        root.losses.append(RETRIED)
    has_failed = sample.error is not None and not cast.reached_scoring and (sample.events or not sample.scores)
    end = End(root.last_at, "down", sample.error_text) if has_failed else End(root.last_at, "done")
    root.turns = [Turn(root.started_at, end)]


def _has_unseen_calls(sample: Sample, cast: Cast) -> bool:
    events = [*cast.judge_calls, *(event for span in (cast.root, *cast.workers) for event in span.events)]
    seen = sum(usage.total_tokens or 0 for event in events if event.output and (usage := event.reply.usage))
    return seen < sum(usage.total_tokens or 0 for usage in sample.model_usage.values())


def _last_seen(events: list[Event]) -> int | None:
    return instant(events[-1].completed or events[-1].timestamp) if events else None


def _name_model(agent: Agent, events: list[Event]) -> None:
    if call := next((call for call in agent.calls if call.model and not call.is_internal), None):
        agent.provider, agent.model = call.provider, call.model
    elif model := next((event.model for event in events if event.model), None):
        agent.provider, agent.model = split_model(model)


def _worker(span: Scope, sample: Sample, root: Agent, maker: StepMaker) -> Agent:
    above = span.parent.owner if span.parent else None
    worker = Agent(span.id, above or root.id, span.name, call_id=span.call.id if span.call else None)
    maker.add_events(worker, span.events)
    _name_model(worker, span.events)
    worker.started_at, worker.last_at = instant(span.started_at), instant(span.ended_at) or _last_seen(span.events)
    if span.call and isinstance(given := span.call.arguments, dict):
        task = sample.resolved(given.get("input") or given.get("prompt"))
        worker.task = task if isinstance(task, str) else None
    worker.turns = [Turn(worker.started_at, _end(span, sample, worker.last_at or root.last_at))]
    return worker


def _end(span: Scope, sample: Sample, at: int | None) -> End:
    """A span's end has no outcome, so it is told from the last thing that the worker did."""
    if limit := next((event for event in span.events if event.event == "sample_limit"), None):
        return End(at, "down", f"it reached its {limit.type or 'own'} limit")
    last_call = next((event for event in reversed(span.events) if event.event == "model"), None)
    last = span.events[-1] if span.events else None
    # An error that is only passed to the model ends nothing.
    last_tool = last if last and last.event == "tool" and (last.failed or last.was_cancelled) else None
    for event in filter(None, (last_call, last_tool, span.call)):
        if event.was_cancelled:
            return End(at, "cancelled")
        if event.error or event.failed:
            return End(at, "down", sample.resolved(event.error_text) or "a tool call raised an error")
    return End(at, "done", answer(sample, span.events)) if span.ended_at else End(at, "cancelled")
