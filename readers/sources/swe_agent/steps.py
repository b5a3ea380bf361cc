"""A trajectory's model calls, commands and messages."""

from itertools import takewhile, zip_longest
from typing import Literal

from msgspec.structs import replace

from supervise.readers.kit.agents import Agent, ModelCall
from supervise.readers.kit.rejections import is_rejection
from supervise.readers.kit.scribe import Scribe, note_error
from supervise.readers.kit.tokens import tokens_of
from supervise.readers.kit.transcripts import text_only
from supervise.readers.sources.swe_agent.fenced import commands_in, exit_code_in, output_in
from supervise.readers.sources.swe_agent.records import (
    Action,
    ChoiceMessage,
    Message,
    Response,
    Stats,
    SweStep,
    TokenDetails,
    Trajectory,
    Usage,
    text_of,
)
from supervise.record.journal import Tokens
from supervise.record.steps import ToolUse

_ESTIMATED = "SWE-agent only estimates the whole run's tokens, and leaves out those of tool calls"
_NOT_FILED = "a reply that could not be parsed was paid for, and not filed"
# Each call takes time and memory, and a damaged count could ask for billions.
_MOST_WITHOUT_ACTION = 10_000


def add_mini_steps(agent: Agent, trajectory: Trajectory, scribe: Scribe, *, has_submitted: bool) -> None:
    waiting: list[ToolUse] = []
    messages, is_in_text, configured = trajectory.messages or [], trajectory.has_commands_in_text, trajectory.model
    for message, following in zip_longest(messages, messages[1:]):
        extra, at = message.extra, message.at
        if at is not None:
            agent.started_at, agent.last_at = agent.started_at or at, at
        if reply := message.reply:
            actions = list(map(Action, commands_in(message, following))) if is_in_text else extra.actions or []
            waiting = [scribe.tool("bash", at, {"command": one.command}, one.tool_call_id) for one in actions]
            call, said = _call(reply, at, extra.cost, agent.model, configured), _said(message, reply)
            scribe.reply(call, text_of(said.content), said.reasoning_content)
            is_told_so = is_in_text and not waiting and following is not None and is_rejection(following.text)
            call.is_rejected = is_told_so or extra.interrupt_type == "FormatError"
            agent.steps += [call, *waiting]
            if message.role != "user":
                continue
        elif extra.interrupt_type == "FormatError":
            agent.steps.append(ModelCall(at, model=agent.model, incomplete=_NOT_FILED, is_rejected=True))
        elif waiting and (code := exit_code_in(message) if is_in_text else extra.returncode) is not None:
            key = message.tool_call_id or message.call_id
            tool = waiting.pop(next((index for index, one in enumerate(waiting) if key and one.id == key), 0))
            scribe.result(agent, tool, at, message.text, failed=bool(code), is_sized=not message.has_picture)
            if code:
                note_error(tool, output_in(message))
            continue
        if message.role != "exit":
            _receive(agent, message, scribe)
    if has_submitted and waiting:
        # The command that hands in the patch ends the run before its result is filed. The exit has what it printed.
        printed = messages[-1].text if messages[-1].role == "exit" else None
        scribe.result(agent, waiting[0], None, printed, failed=False)


def _said(message: Message, reply: Response) -> ChoiceMessage:
    if message.role == "user":
        # The message is the complaint about the reply, which is only in the response.
        return (reply.choices[0].message if reply.choices else None) or ChoiceMessage(reply.output)
    return ChoiceMessage(message.content or message.output, message.reasoning_content)


def _receive(agent: Agent, message: Message, scribe: Scribe) -> None:
    if text := message.text:
        kind: Literal["system", "prompt"] = "system" if message.role == "system" else "prompt"
        agent.steps.append(scribe.received(message.at, text, kind, is_sized=not message.has_picture))


def _call(reply: Response, at: int | None, usd: float | None, model: str | None, configured: str | None) -> ModelCall:
    usage = reply.usage or Usage()
    call = ModelCall(at, _tokens(usage), reply.model or model, usd=usd or usage.cost or None)
    # Each reply is filed once, so two with one id are two calls.
    call.id, call.id_is_reused = reply.id, True
    call.provider = _route(configured or "", call.model or "")
    call.cut_off = any(choice.finish_reason == "length" for choice in reply.choices) or bool(
        reply.incomplete_details and reply.incomplete_details.reason == "max_output_tokens"
    )
    call.incomplete = None if reply.usage else "a reply was filed without its usage"
    return call


def _route(configured: str, model: str) -> str | None:
    """What the configured name has before the model's: `openrouter` of `openrouter/openai/gpt-4o`."""
    return "/".join(configured.split("/")[: -1 - model.count("/")]) or None


def _tokens(usage: Usage) -> Tokens:
    sent = usage.prompt_tokens_details or usage.input_tokens_details or TokenDetails()
    received = usage.completion_tokens_details or usage.output_tokens_details or TokenDetails()
    return tokens_of(
        usage.input_tokens if usage.prompt_tokens is None else usage.prompt_tokens,
        usage.output_tokens if usage.completion_tokens is None else usage.completion_tokens,
        total=usage.total_tokens,
        cache_read=sent.cached_tokens or usage.cache_read_input_tokens or usage.prompt_cache_hit_tokens or 0,
        cache_write=usage.cache_creation_input_tokens or sent.cache_write_tokens or sent.cache_creation_tokens or 0,
        reasoning=received.reasoning_tokens,
        # Anthropic's own words, where its input is only the fresh part.
        cache_is_outside=usage.prompt_tokens is None and usage.cache_read_input_tokens is not None,
    )


def add_swe_steps(agent: Agent, trajectory: Trajectory, stats: Stats, scribe: Scribe) -> None:
    """No call has usage of its own, so the last one carries the run's."""
    attempts = trajectory.attempts or [trajectory]
    actions = sum(len(attempt.trajectory or ()) for attempt in attempts)
    count = actions if stats.api_calls is None else min(stats.api_calls, actions + _MOST_WITHOUT_ACTION)
    if count < (stats.api_calls or 0):
        agent.lost_lines.append(f"the trajectory counts {stats.api_calls:,} model calls, far more than its actions")
    blank = ModelCall(None, model=agent.model or "unknown", incomplete=_ESTIMATED)
    tokens = Tokens(stats.tokens_sent, stats.tokens_received, tokens_known=False, cache_breakdown_known=False)
    # Marked as internal, so that the sum is not taken for the size of one context.
    last = replace(blank, tokens=tokens, usd=stats.instance_cost or None, is_internal=True)
    calls = (last if number == count - 1 else replace(blank) for number in range(count))
    for attempt in attempts:
        history = (message for message in attempt.history if not message.is_demo)
        # The later messages repeat the steps.
        for message in takewhile(lambda message: message.role != "assistant", history):
            _receive(agent, message, scribe)
        steps = attempt.trajectory or []
        for step, following in zip_longest(steps, steps[1:]):
            if (call := next(calls, None)) and following and not step.action:
                call.is_rejected = is_rejection(following.last_heard)
            _add_swe_step(agent, step, call, scribe)
    agent.steps += calls


def _add_swe_step(agent: Agent, step: SweStep, call: ModelCall | None, scribe: Scribe) -> None:
    """A step beyond the counted calls has none."""
    reply = call or ModelCall(None, model=agent.model)
    scribe.reply(reply, step.response or step.thought)
    if call:
        agent.steps.append(call)
    if call is None or call.is_internal:
        agent.steps += text_only(reply)
    if words := step.action.split(maxsplit=1):
        agent.steps.append(tool := scribe.tool(words[0], None, {"command": step.action}, None))
        scribe.result(agent, tool, None, step.observation, failed=False)
    elif step.observation:
        agent.steps.append(scribe.received(None, step.observation, "system"))
