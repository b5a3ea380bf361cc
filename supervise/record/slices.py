"""Adds up the slices of a flame graph, and keeps their number bounded without losing a dollar."""

from collections import Counter
from collections.abc import Iterable
from heapq import nlargest

from msgspec.structs import replace

from supervise.record.profile import Slice

_NAMED_AGENTS = 100


class Slices:
    """It takes over the slices that it is given."""

    def __init__(self, slices: Iterable[Slice] = ()) -> None:
        self._by_key: dict[tuple[str | None, ...], Slice] = {}
        for one in slices:
            self.add(one)

    def __len__(self) -> int:
        return len(self._by_key)

    def add(self, new: Slice) -> None:
        if new.usd > 0:
            key = new.agent, new.agent_type, new.cause, new.tool, new.target
            if (held := self._by_key.setdefault(key, new)) is not new:
                held.usd += new.usd
                if new.step_usd > held.step_usd:
                    held.run_ref, held.node_id = new.run_ref, new.node_id
                    held.step, held.step_usd = new.step, new.step_usd

    def at_most(self, targets: int) -> list[Slice]:
        """Costliest first. Cheaper targets lose their names, and the cheapest of very many agents keep only a type."""
        slices = list(self._by_key.values())
        if len(slices) > targets:
            by_agent: Counter[str | None] = Counter()
            for one in slices:
                by_agent[one.agent] += one.usd  # type: ignore[assignment]
            agents = {None, "supervisor", *dict(by_agent.most_common(_NAMED_AGENTS))}
            slices = list(Slices(one if one.agent in agents else by_type(one) for one in slices)._by_key.values())
            named = set(map(id, nlargest(targets, (one for one in slices if one.target), key=lambda one: one.usd)))
            folded = Slices(one if id(one) in named else replace(one, target=None) for one in slices)
            slices = list(folded._by_key.values())
        return sorted(slices, key=lambda one: -one.usd)


def by_type(one: Slice) -> Slice:
    return replace(one, agent=one.agent and (one.agent_type or "workers"))
