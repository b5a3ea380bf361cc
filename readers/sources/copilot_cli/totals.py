"""The totals that are written at each exit. Where calls have no usage records, these are all there is."""

from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from supervise.base import limits
from supervise.readers.kit.agents import UNFINISHED_REPLY, Agent, ModelCall, Rest
from supervise.readers.sources.copilot_cli.lines import Data, ModelMetrics
from supervise.schema.journal import Tokens
from supervise.schema.tool_calls import Stamp

NO_USAGE = "a reply has no usage record, and no total at an exit covers it"
_IN_TOTAL = "this version of Copilot CLI records tokens only as totals"
_NANO_AIU_PER_USD = 1e11


class Totals:
    def __init__(self) -> None:
        # The exits whose counts add up to the session's.
        self._exits: list[tuple[Stamp, Data]] = []
        # The calls since the program last started or exited, and those that an exit has counted.
        self._open: list[ModelCall] = []
        self._covered: list[ModelCall] = []
        self._misses_calls = self._has_compacted = False

    def add_call(self, call: ModelCall) -> None:
        self._open.append(call)

    def add_compaction(self) -> None:
        self._has_compacted = True

    def resume(self) -> None:
        self._misses_calls |= bool(self._open) or self._has_compacted
        self._open = []

    def shut_down(self, at: Stamp, data: Data) -> None:
        if data.model_metrics is None or not all(map(_is_whole, data.model_metrics.values())):
            return
        if self._exits:
            # After a resume some versions count from zero and some go on, and no field says which.
            excess, previous = _requests(data) - len(self._open), _requests(self._exits[-1][1])
            if abs(excess) >= abs(excess - previous):
                self._exits.pop()
        self._exits.append((at, data))
        self._covered += self._open
        self._open, self._has_compacted = [], False

    @property
    def usd(self) -> float | None:
        """The charge, if it is for every call. Zero means unpriced."""
        charges = [(data.total_nano_aiu or 0) / _NANO_AIU_PER_USD for _, data in self._exits if _requests(data)]
        is_whole = not (self._open or self._misses_calls or self._has_compacted) and all(usd > 0 for usd in charges)
        return sum(charges) if is_whole and 0 < sum(charges) <= limits.DOLLARS else None

    @property
    def requests(self) -> int:
        return sum(_requests(data) for _, data in self._exits)

    def share_out(self, agents: dict[str, Agent], damage: str | None) -> list[Rest]:
        """The rests of the totals, and rests that make floors of those that leave something out."""
        rests = self._beyond_replies(agents)
        owners = {rest.agent for rest in rests}
        floors = {
            (None if None in owners else agent.id, reason): tokens
            for agent in agents.values()
            if None in owners or agent.id in owners
            for reason, tokens in _left_out(agent, damage)
        }
        at = self._exits[-1][0] if rests else None
        return rests + [Rest(owner, at, None, tokens, reason) for (owner, reason), tokens in floors.items()]

    def _beyond_replies(self, agents: dict[str, Agent]) -> list[Rest]:
        """What the totals have beyond the replies' own counts. The root's key is empty."""
        whole = [(at, data.model_metrics or {}) for at, data in self._exits]
        if not self.requests:
            return []
        calls = [call for agent in agents.values() for call in agent.calls if not call.is_internal]
        if len(models := {model for _, metrics in whole for model in metrics}) == 1:
            for call in calls:
                call.model = call.model or min(models)
        for call in self._covered:
            call.incomplete = _IN_TOTAL
        if len(agents) == 1:
            return _rests(whole, calls, agents[""].id)
        shares = {key: self._share_of(key or "main") for key in agents}
        if sum(map(_input, shares.values())) == _input(whole):
            for key, agent in agents.items():
                agent.losses += [NO_USAGE] * bool(agent.calls and not _input(shares[key]))
            return [rest for key, agent in agents.items() for rest in _rests(shares[key], agent.calls, agent.id)]
        rests = _rests(whole, calls, None)
        has_more_output = any(rest.tokens.output for rest in rests)
        for agent in agents.values():
            # A cut-off reply leaves no line, so it may have been any agent's.
            if has_more_output or (not agent.calls and self.requests > len(calls)):
                agent.steps.append(ModelCall(None, incomplete=_IN_TOTAL))
        return rests

    def _share_of(self, key: str) -> list[tuple[Stamp, dict[str, ModelMetrics]]]:
        own = ((at, (data.agent_metrics or {}).get(key)) for at, data in self._exits)
        return [(at, one.model_metrics) for at, one in own if one and all(map(_is_whole, one.model_metrics.values()))]


def _left_out(agent: Agent, damage: str | None) -> Iterator[tuple[str, Tokens]]:
    """Why an agent may have spent more than the totals hold, each with the counts that are then unknown."""
    for call in agent.calls:
        if call.incomplete and call.incomplete != _IN_TOTAL:
            yield call.incomplete, Tokens(None, 0 if call.tokens and call.tokens.output is not None else None)
    unfinished = UNFINISHED_REPLY if agent.parent and not agent.end else None
    for reason in filter(None, (*agent.losses, *agent.lost_lines, unfinished, damage)):
        yield reason, Tokens()


def _is_whole(metrics: ModelMetrics) -> bool:
    tokens = metrics.usage.tokens
    return None not in (metrics.requests.count, tokens.input, tokens.output)


def _requests(data: Data) -> int:
    return sum(metrics.requests.count or 0 for metrics in (data.model_metrics or {}).values())


def _input(totals: list[tuple[Stamp, dict[str, ModelMetrics]]]) -> int:
    return sum(one.usage.input_tokens or 0 for _, metrics in totals for one in metrics.values())


def _rests(
    totals: list[tuple[Stamp, dict[str, ModelMetrics]]], calls: Iterable[ModelCall], agent: str | None
) -> list[Rest]:
    counted = Counter[str | None]()
    for call in calls:
        counted[call.model] += call.tokens.output or 0 if call.tokens and not call.is_internal else 0
    models = {model for _, metrics in totals for model in metrics}
    # Output under another name, or none, is in these totals too.
    stray = sum(count for model, count in counted.items() if model not in models)
    rests = []
    for at, metrics in totals:
        for model, one in metrics.items():
            tokens: Tokens = one.usage.tokens
            output = tokens.output or 0
            own = min(output, counted[model])
            other = min(output - own, stray)
            counted[model], stray = counted[model] - own, stray - other
            rests.append(Rest(agent, at, model, replace(tokens, output=output - own - other)))
    return rests
