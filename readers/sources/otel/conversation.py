"""Puts what requests tell among an agent's steps: its prompts, and the tool calls and results that have no span."""

from collections import Counter

from msgspec.structs import replace

from supervise.readers.kit.agents import Agent, Item, ModelCall
from supervise.readers.kit.prompts import Prompt, first_sent
from supervise.readers.kit.scribe import Scribe
from supervise.readers.sources.otel.spans import Span, Talk
from supervise.record.steps import ToolUse
from supervise.record.text import Said

_NO_CONTENT = "the trace was recorded without the content of some or all of its messages"
_LOST_CONTENT = "a span had too many attributes, and may have lost messages"


def add_conversation(agent: Agent, spans: list[Span], own: Talk | None, scribe: Scribe) -> None:
    """`spans` are those of its first steps, in their order. `own` is what the agent's own span says."""
    talks = [span.talk for span in spans if span.talk]
    results = {key: text for talk in talks for key, text in talk.results.items()}
    tools = {step.id: step for step in agent.steps if isinstance(step, ToolUse)}
    # A span without its call's id may be any call of that name.
    unnamed = {span.tool.name for span in spans if span.tool and not span.tool.id}
    # The span of a handoff is not named for the tool that asked for it.
    has_handoff = any((name or "").startswith("handoff to ") for name in unnamed)
    lacks_result = False
    steps: list[Item] = []
    earlier = Counter[Prompt]()

    def receive(talk: Talk | None, at: str | float | None) -> None:
        steps.extend(
            scribe.received(at, one.text, one.kind) for one in first_sent(talk.prompts if talk else (), earlier)
        )

    if not any(talk.prompts for talk in talks):
        receive(own, agent.started_at)
    for span, step in zip(spans, agent.steps, strict=False):
        if lacks_result and span.talk and span.talk.observation:
            steps.append(scribe.received(step.at, span.talk.observation))
            lacks_result = False
        receive(span.talk, step.at)
        steps.append(step)
        for asked in span.talk.asked if span.talk else ():
            told = scribe.tool(asked.name, None, asked.given, asked.id)
            if asked.id in results:
                scribe.result(agent, told, None, results[asked.id], failed=False)
            if tool := tools.get(asked.id):
                said, other = tool.said or Said(), told.said or Said()
                tool.said = replace(said, text=said.text or other.text, input=said.input or other.input)
            elif asked.name not in unnamed and not (has_handoff and asked.name.startswith("transfer_to_")):
                steps.append(told)
                lacks_result |= not told.status
    if own and own.said and not any(talk.said for talk in talks):
        steps.append(ModelCall(None, said=own.said))
    if any(map(_lacks_content, spans, agent.steps)):
        agent.lost_lines.append(_NO_CONTENT)
    if any(span.lost_attributes for span in spans):
        agent.lost_lines.append(_LOST_CONTENT)
    agent.steps = steps + agent.steps[len(spans) :]


def _lacks_content(span: Span, step: Item) -> bool:
    if span.tool:
        return step.said in (None, Said())
    if span.is_embedding or span.error:
        return False
    # A call with no usage may have been cancelled before it said anything.
    return not (span.talk and span.talk.prompts and (span.talk.said or span.talk.asked or not span.tokens))
