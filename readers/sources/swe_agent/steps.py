"""A trajectory's model calls and commands."""

from msgspec.structs import replace

from supervise.base.times import instant
from supervise.readers.kit.agents import Agent, ModelCall
from supervise.readers.kit.tools import tool_use
from supervise.readers.sources.swe_agent.records import Message, Response, Stats, TokenDetails, Trajectory, Usage
from supervise.schema.journal import Tokens
from supervise.schema.tool_calls import ToolUse

_ESTIMATED = "SWE-agent only estimates the whole run's tokens, and leaves out those of tool calls"
# Each call takes time and memory, and a damaged count could ask for billions.
_MOST_WITHOUT_ACTION = 10_000


def add_mini_steps(agent: Agent, messages: list[Message], *, has_submitted: bool) -> None:
    waiting: list[ToolUse] = []
    for message in messages:
        extra = message.extra
        if (at := instant(extra.timestamp)) is not None:
            agent.started_at, agent.last_at = agent.started_at or at, at
        if reply := message.reply:
            waiting = [tool_use("bash", at, {"command": action.command}) for action in extra.actions]
            agent.steps += [_call(reply, at, extra.cost, agent.model), *waiting]
        elif extra.returncode is not None and waiting:
            agent.add_result(waiting.pop(0), at, (message.text or "") if extra.returncode else None)
    if has_submitted and waiting:
        # The command that hands in the patch ends the run before its result is filed.
        waiting[0].status = "ok"


def _call(reply: Response, at: int | None, usd: float | None, model: str | None) -> ModelCall:
    call = ModelCall(at, _tokens(reply.usage or Usage()), reply.model or model, usd=usd or None)
    call.cut_off = any(choice.finish_reason == "length" for choice in reply.choices) or bool(
        reply.incomplete_details and reply.incomplete_details.reason == "max_output_tokens"
    )
    call.incomplete = None if reply.usage else "a reply was filed without its usage"
    return call


def _tokens(usage: Usage) -> Tokens:
    sent = usage.prompt_tokens_details or usage.input_tokens_details or TokenDetails()
    received = usage.completion_tokens_details or usage.output_tokens_details or TokenDetails()
    return Tokens(
        usage.input_tokens if usage.prompt_tokens is None else usage.prompt_tokens,
        usage.output_tokens if usage.completion_tokens is None else usage.completion_tokens,
        cache_read=sent.cached_tokens or 0,
        cache_write=usage.cache_creation_input_tokens or 0,
        reasoning=received.reasoning_tokens,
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
