"""The totals that are written at each exit. Where calls have no usage records, these are all there is."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from msgspec.structs import replace

from supervise.base import limits
from supervise.readers.kit.agents import UNFINISHED_REPLY, Agent, ModelCall, Rest
from supervise.readers.sources.copilot_cli.exits import ByModel, Counts, counts_at_exit
from supervise.readers.sources.copilot_cli.lines import Data
from supervise.record.journal import Tokens
from supervise.record.steps import Stamp

NO_USAGE = "a reply has no usage record, and no total at an exit covers it"
_IN_TOTAL = "this version of Copilot CLI records tokens only as totals"

_Dated: TypeAlias = list[tuple[Stamp, ByModel]]


class Totals:
    def __init__(self, inherited: Counts | None = None) -> None:
        # What each exit added, and where the program's counts stood at the last one.
        self._exits: list[tuple[Stamp, Counts]] = []
        self._running = inherited or Counts()
        # The calls since the program last started or exited, and those that an exit has counted.
        self._open: list[ModelCall] = []
        self._covered: list[ModelCall] = []
        self._misses_charges = self._has_compacted = False
        # The program's running charge, while no call has followed it.
        self._charge: float | None = self._running.usd
        self._usd_at_checkpoint = 0.0

    def add_call(self, call: ModelCall) -> None:
        self._open.append(call)
        self._charge = None

    def add_compaction(self) -> None:
        self._has_compacted, self._charge = True, None

    def resume(self) -> None:
        self._misses_charges |= bool(self._open) or self._has_compacted
        self._open = []

    def rewind(self) -> None:
        """It takes calls out of the file, and the counts may start again."""
        self._misses_charges, self._open = True, []

    def forked(self) -> "Totals":
        """For a fork that has copied the lines so far. Its counts may go on from theirs."""
        running = replace(self._running, requests=self._running.requests + len(self._open), usd=self._charge)
        return Totals(replace(running, models=None) if self._open else running)

    def checkpoint(self, data: Data) -> None:
        self._charge, before = data.usd, self._running.usd
        if before is not None and data.usd > before:
            self._usd_at_checkpoint = max(self._usd_at_checkpoint, self._usd_at_exits + data.usd - before)

    def shut_down(self, at: Stamp, data: Data) -> None:
        if (counts := counts_at_exit(data)) is None:
            return
        # After a resume some versions count from zero and some go on, and no field says which.
        excess, previous = counts.requests - len(self._open), self._running.requests
        goes_on = previous and abs(excess) >= abs(excess - previous)
        added = counts.since(self._running) if goes_on else counts
        self._exits.append((at, added))
        self._misses_charges |= bool(added.requests) and (not counts.usd or added.usd is None)
        if added.models is not None:
            self._covered += self._open
        self._running, self._charge = counts, counts.usd
        self._open, self._has_compacted = [], False

    @property
    def _usd_at_exits(self) -> float:
        return sum(added.usd or 0.0 for _, added in self._exits)

    @property
    def usd(self) -> float | None:
        """As much of the charge as is known."""
        usd = max(self._usd_at_exits, self._usd_at_checkpoint)
        return usd if 0 < usd <= limits.DOLLARS else None

    @property
    def charges_every_call(self) -> bool:
        if self._misses_charges or any(call.incomplete for call in self._open):
            return False
        is_checkpointed = bool(self._charge) and self._usd_at_checkpoint > self._usd_at_exits
        return is_checkpointed or not (self._open or self._has_compacted)

    @property
    def requests(self) -> int:
        return sum(added.requests for _, added in self._exits)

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
        whole = [(at, added.models or {}) for at, added in self._exits]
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

    def _share_of(self, key: str) -> _Dated:
        return [(at, added.agents[key]) for at, added in self._exits if key in added.agents]


def _left_out(agent: Agent, damage: str | None) -> Iterator[tuple[str, Tokens]]:
    """Why an agent may have spent more than the totals hold, each with the counts that are then unknown."""
    for call in agent.calls:
        if call.incomplete and call.incomplete != _IN_TOTAL:
            yield call.incomplete, Tokens(None, 0 if call.tokens and call.tokens.output is not None else None)
    unfinished = UNFINISHED_REPLY if agent.parent and not agent.end else None
    for reason in filter(None, (*agent.losses, *agent.lost_lines, unfinished, damage)):
        yield reason, Tokens()


def _input(totals: _Dated) -> int:
    return sum(tokens.input or 0 for _, models in totals for tokens in models.values())


def _rests(totals: _Dated, calls: Iterable[ModelCall], agent: str | None) -> list[Rest]:
    counted = Counter[str | None]()
    for call in calls:
        counted[call.model] += call.tokens.output or 0 if call.tokens and not call.is_internal else 0
    models = {model for _, metrics in totals for model in metrics}
    # Output under another name, or none, is in these totals too.
    stray = sum(count for model, count in counted.items() if model not in models)
    rests = []
    for at, metrics in totals:
        for model, tokens in metrics.items():
            output = tokens.output or 0
            own = min(output, counted[model])
            other = min(output - own, stray)
            counted[model], stray = counted[model] - own, stray - other
            rests.append(Rest(agent, at, model, replace(tokens, output=output - own - other)))
    return rests
