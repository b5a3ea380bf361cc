"""A trajectory's model calls and commands."""

from itertools import zip_longest

from msgspec.structs import replace

from supervise.readers.kit.agents import Agent, ModelCall
from supervise.readers.kit.tokens import tokens_of
from supervise.readers.kit.tools import tool_use
from supervise.readers.sources.swe_agent.fenced import commands_in, exit_code_in, output_in
from supervise.readers.sources.swe_agent.records import Response, Stats, TokenDetails, Trajectory, Usage
from supervise.record.journal import Tokens
from supervise.record.steps import ToolUse

_ESTIMATED = "SWE-agent only estimates the whole run's tokens, and leaves out those of tool calls"
_NOT_FILED = "a reply that could not be parsed was paid for, and not filed"
# Each call takes time and memory, and a damaged count could ask for billions.
_MOST_WITHOUT_ACTION = 10_000


def add_mini_steps(agent: Agent, trajectory: Trajectory, *, has_submitted: bool) -> None:
    waiting: list[ToolUse] = []
    messages, is_in_text, configured = trajectory.messages or [], trajectory.has_commands_in_text, trajectory.model
    for message, following in zip_longest(messages, messages[1:]):
        extra, at = message.extra, message.at
        if at is not None:
            agent.started_at, agent.last_at = agent.started_at or at, at
        if reply := message.reply:
            commands = commands_in(message, following) if is_in_text else [one.command for one in extra.actions or ()]
            waiting = [tool_use("bash", at, {"command": command}) for command in commands]
            agent.steps += [_call(reply, at, extra.cost, agent.model, configured), *waiting]
        elif extra.interrupt_type == "FormatError":
            agent.steps.append(ModelCall(at, model=agent.model, incomplete=_NOT_FILED))
        elif waiting and (code := exit_code_in(message) if is_in_text else extra.returncode) is not None:
            agent.add_result(waiting.pop(0), at, (output_in(message) or "") if code else None)
    if has_submitted and waiting:
        # The command that hands in the patch ends the run before its result is filed.
        waiting[0].status = "ok"


def _call(reply: Response, at: int | None, usd: float | None, model: str | None, configured: str | None) -> ModelCall:
    usage = reply.usage or Usage()
    call = ModelCall(at, _tokens(usage), reply.model or model, usd=usd or usage.cost or None)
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


def add_swe_steps(agent: Agent, trajectory: Trajectory, stats: Stats) -> None:
    """No call has usage of its own, so the last one carries the run's."""
    actions = [step.action for attempt in trajectory.attempts or [trajectory] for step in attempt.trajectory or ()]
    calls = len(actions) if stats.api_calls is None else min(stats.api_calls, len(actions) + _MOST_WITHOUT_ACTION)
    if calls < (stats.api_calls or 0):
        agent.lost_lines.append(f"the trajectory counts {stats.api_calls:,} model calls, far more than its actions")
    blank = ModelCall(None, model=agent.model or "unknown", incomplete=_ESTIMATED)
    tokens = Tokens(stats.tokens_sent, stats.tokens_received, tokens_known=False, cache_breakdown_known=False)
    # Marked as internal, so that the sum is not taken for the size of one context.
    last = replace(blank, tokens=tokens, usd=stats.instance_cost or None, is_internal=True)
    for number in range(max(calls, len(actions))):
        if number < calls:
            agent.steps.append(last if number == calls - 1 else blank)
        if number < len(actions) and (words := actions[number].split(maxsplit=1)):
            agent.steps.append(tool := tool_use(words[0], None, {"command": actions[number]}))
            tool.status = "ok"
