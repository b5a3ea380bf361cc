"""One agent's steps as chat messages."""

from collections.abc import Iterator

import msgspec

from supervise.base.errors import SuperviseError
from supervise.base.times import instant
from supervise.readers.sources.harbor.reader import lone_family
from supervise.readers.sources.harbor.records import read_trial_records
from supervise.readers.sources.harbor.steps import split_model
from supervise.readers.sources.harbor.trajectory import Step, text_of
from supervise.readers.sources.harbor.trial import trial_family
from supervise.readers.stores.base import Store
from supervise.record.chat import ChatMessage, ChatToolCall


def turns(store: Store, path: str, agent: str) -> Iterator[ChatMessage]:
    """`path` is a trial's folder or a trajectory."""
    if store.list(path) is None:
        family, unread = lone_family(store, path)[0], list[str]()
    else:
        family, _, unread = trial_family(store, read_trial_records(store, path))
    gaps = unread + family.agents[agent].lost_lines if agent in family.steps else [f"it has no steps of {agent}"]
    if gaps:
        raise SuperviseError(f"Cannot read {store.ref(path)}: {gaps[0]}")
    for step in family.steps[agent]:
        yield from _messages(step, family.agents[agent].model)


def _messages(step: Step, model: str | None) -> Iterator[ChatMessage]:
    at, text = instant(step.timestamp), text_of(step.message)
    calls = [
        ChatToolCall(call.tool_call_id, call.function_name, msgspec.json.encode(call.arguments or {}).decode())
        for call in step.tool_calls or ()
    ]
    if step.source != "agent":
        yield ChatMessage("user" if step.source == "user" else "system", text, started_at=at)
    elif step.model_name != "<synthetic>":
        model = split_model(step.model_name)[1] or model
        yield ChatMessage("assistant", text or None, step.reasoning_content, calls, model=model, started_at=at)
    for result in step.results:
        # A result with no id answers the step's calls together.
        if call_id := result.source_call_id or (calls[-1].id if calls else None):
            yield ChatMessage("tool", text_of(result.content), call_id=call_id, failed=result.failed)
        elif result.content:
            yield ChatMessage("user", text_of(result.content))
