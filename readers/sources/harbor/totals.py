"""Holds the calls that were read to a closing total."""

from msgspec import Struct

from supervise.readers.kit.agents import Agent, ModelCall, Rest
from supervise.readers.kit.transcripts import text_only
from supervise.readers.sources.harbor.steps import NO_USAGE
from supervise.readers.sources.harbor.trajectory import Total
from supervise.record.journal import Tokens


class Tally(Struct):
    """What one trajectory and those under it account for."""

    input: int = 0
    output: int = 0
    cached: int = 0
    # None once a call has no recorded dollars.
    usd: float | None = 0.0
    # Some spend is unknown and is not this agent's, or is only partly known. The rest of a total then has no owner.
    has_gap: bool = False
    # The models of the agent's own calls that give only their input or their output.
    half_counted: set[str | None] = set()

    def add(self, other: "Tally") -> None:
        self.input += other.input
        self.output += other.output
        self.cached += other.cached
        self.usd = None if self.usd is None or other.usd is None else self.usd + other.usd
        self.has_gap |= other.has_gap

    def add_calls(self, calls: list[ModelCall], *, are_own: bool) -> None:
        for call in calls:
            if tokens := call.tokens:
                is_partial = tokens.input is None or tokens.output is None
                # A total would pay again for what the call's dollars, cache or reasoning already hold.
                overlaps = call.usd or (tokens.reasoning and tokens.output is None)
                overlaps = overlaps or (tokens.input is None and (tokens.cache_read or tokens.cache_write))
                if is_partial and are_own and not overlaps:
                    self.half_counted.add(call.model)
                    is_partial = False
                self.add(Tally(tokens.input or 0, tokens.output or 0, tokens.cache_read or 0, call.usd, is_partial))


def is_whole(total: Total | None) -> bool:
    return total is not None and total.prompt_tokens is not None and total.completion_tokens is not None


def lacks_usage(agent: Agent) -> bool:
    return any(call.incomplete == NO_USAGE for call in agent.calls)


def close_with(total: Total | None, agent: Agent, tally: Tally, rests: list[Rest], *, may_hold_others: bool) -> bool:
    """Gives the agent what the total has beyond the tally, and says whether its spend is then accounted for.

    With `may_hold_others`, the total may include tokens that were counted elsewhere, so it only shows a floor.
    """
    if total is None or total.prompt_tokens is None or total.completion_tokens is None or tally.has_gap:
        return False
    more_in, more_out = total.prompt_tokens - tally.input, total.completion_tokens - tally.output
    rest = Tally(max(more_in, 0), max(more_out, 0))
    if tally.half_counted and min(more_in, more_out) < 0:
        return False
    if rest.input or rest.output:
        rest.cached = min(max((total.cached_tokens or 0) - tally.cached, 0), rest.input)
        if total.cost_usd and tally.usd is not None and total.cost_usd > tally.usd:
            rest.usd = total.cost_usd - tally.usd
        else:
            rest.usd = None
        tally.add(rest)
        if may_hold_others:
            agent.losses.append("an agent's total is above the sum of its steps")
            return False
        tokens = Tokens(rest.input, rest.output, None if total.cached_tokens is None else rest.cached)
        if models := tally.half_counted:
            rests.append(Rest(agent.id, None, models.pop() if len(models) == 1 else None, tokens))
            models.clear()
        else:
            call = ModelCall(None, tokens, agent.model, agent.provider, rest.usd, is_internal=True, is_sum=True)
            agent.steps.append(call)
    if more_in < 0 or more_out < 0 or tally.half_counted:
        return False
    agent.steps = [
        kept
        for step in agent.steps
        for kept in (text_only(step) if type(step) is ModelCall and step.incomplete == NO_USAGE else [step])
    ]
    return True
