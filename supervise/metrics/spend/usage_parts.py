"""A run's spend in parts, which add up to its report's figures."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence

from supervise.base.measured import Reason
from supervise.base.times import instant
from supervise.metrics.facts import Facts
from supervise.metrics.spend import tally as tallied
from supervise.metrics.spend.estimates import PricedCall, priced_as
from supervise.metrics.spend.known_totals import NO_MODEL_NAMED, lacks_a_model, rests_with_unseen_calls, type_of_rest
from supervise.metrics.spend.spending import Share, source_of
from supervise.metrics.spend.tally import Tally, add_up, tally_calls
from supervise.metrics.steps.avoidable import NO_STEPS
from supervise.record import usage as bits
from supervise.record.tree import Journal
from supervise.record.usage import Part

_LEAST_USD = 1e-6
_NOT_BY_AGENT = "some spend is known only as a total, and not by agent or time"
_NOT_BY_ROLE = "some spend is known only for the supervisor and the workers together"
_FLOORS = {
    tallied.TOKENS_IN: bits.TOKENS_IN | bits.CALLS | bits.AVOIDABLE,
    tallied.TOKENS_OUT: bits.TOKENS_OUT,
    tallied.CACHE_READ: bits.CACHE_READ,
    tallied.CACHE_WRITE: bits.CACHE_WRITE,
    tallied.ALL_IN: bits.ALL_IN | bits.WORKERS,
}
# By a tally's bits.
_FLOORS_OF = [sum(ours for bit, ours in _FLOORS.items() if bit & some) for some in range(tallied.EVERYTHING + 1)]


def mark_partial(part: Part, reason: Reason, floors: int) -> None:
    if floors:
        text = reason if isinstance(reason, str) else reason.unavailable
        part.reasons[text] = part.reasons.get(text, 0) | floors


def _add(part: Part, tally: Tally, reasons: dict[Reason, int], *, is_worker: bool) -> None:
    part.tokens_in += tally.tokens_in
    part.tokens_out += tally.tokens_out
    part.cache_read += tally.cache_read
    part.cache_write += tally.cache_write
    part.estimated_usd += tally.estimated_usd
    part.all_in_usd += (usd := tally.all_in_usd)
    part.workers_usd += usd * is_worker
    for reason, figures in reasons.items():
        mark_partial(part, reason, _FLOORS_OF[figures] if is_worker else _FLOORS_OF[figures] & ~bits.WORKERS)


class Ledger:
    def __init__(self, facts: Facts, cuts: Sequence[int], ended_at: int | None) -> None:
        self._facts, self._cuts, self._ended_at = facts, cuts, ended_at
        self.parts: dict[tuple[int | None, str | None, str | None], Part] = {}

    def _slot(self, at: int | None) -> int | None:
        """Rises with every quarter hour and every cut."""
        return at and at // bits.QUARTER_MS + bisect(self._cuts, at)

    def _by_part(self, share: Share) -> list[tuple[Part, list[PricedCall]]]:
        node, slots = share.node, defaultdict[int | None, list[tuple[int | None, PricedCall]]](list)
        untimed = node.ended_at or self._ended_at or node.spawned_at
        for call in share.calls:
            if call.record.spend or not call.record.marker:
                at = instant(call.record.at) or untimed
                slots[self._slot(at)].append((at, call))
        found = []
        for timed in slots.values() or [[]]:
            times = [at for at, _ in timed if at]
            part = self._part(min(times, default=untimed), max(times, default=untimed), share.model, node.agent_type)
            found.append((part, [call for _, call in timed]))
        return found

    def _part(self, first: int | None, last: int | None, model: str | None, agent_type: str | None) -> Part:
        key = self._slot(first), model, agent_type
        if (part := self.parts.get(key)) is None:
            part = self.parts[key] = Part(first, last, model, agent_type)
        elif first and last:
            part.at, part.last_at = min(part.at or first, first), max(part.last_at or last, last)
        return part

    def last_part(self) -> Part:
        """For what belongs to no call."""
        at = max([self._ended_at or 0, *(part.last_at or 0 for part in self.parts.values())]) or None
        return self._part(at, at, None, None)

    def latest(self) -> Part:
        """The part to which more spend is nearest."""
        last = max(self.parts.values(), key=lambda part: part.last_at or 0, default=None)
        is_recent = last and self._slot(last.last_at) == self._slot(max(self._ended_at or 0, last.last_at or 0))
        return last if last and is_recent else self.last_part()

    def add_journal(self, journal: Journal) -> None:
        spending, kind = self._facts.spending, type_of_rest(journal)
        for node in journal.nodes.values():
            for share in spending.shares[node]:
                self._add_share(share, is_worker=node is not journal.root)
        if journal.rest:
            if kind is None:
                self._mark_partial_if_split(journal)
            for share in spending.shares[journal.rest]:
                self._add_rest(share, kind, is_worker=journal.rest_is_workers)
        for node, row in rests_with_unseen_calls(journal):
            at, is_rest = instant(row.at) or self._ended_at, node is journal.rest
            part = self._part(at, at, priced_as(row, node), kind if is_rest else node.agent_type)
            mark_partial(part, NO_STEPS, bits.CALLS | bits.AVOIDABLE * is_rest)
        if lacks_a_model(journal):
            for part in self.parts.values():
                mark_partial(part, NO_MODEL_NAMED, bits.EVERY_FIGURE if part.model else 0)
        if self._facts.tree.account.worker_total:
            self._add_recovered(journal)
        if journal.lost_spend or journal.lost_workers:
            for part in list(self.parts.values()) or [self.last_part()]:
                for reason in journal.lost_workers:
                    mark_partial(part, reason, bits.AVOIDABLE)
                for reason in journal.lost_spend:
                    mark_partial(part, reason, bits.EVERY_FIGURE)

    def _mark_partial_if_split(self, journal: Journal) -> None:
        """The rest has no agent type, so what the nodes lack is missing from a sum that holds only some of them."""
        lacking: dict[str | None, int] = defaultdict(int)
        for node in filter(journal.shares_rest, journal.nodes.values()):
            floors = _FLOORS_OF[self._facts.spending.by_node[node.id].partial]
            lacking[node.agent_type] |= floors & ~bits.WORKERS if node is journal.root else floors
        for part in self.parts.values():
            if floors := lacking[part.agent_type]:
                mark_partial(part, _NOT_BY_AGENT, floors | bits.IF_SPLIT)

    def _add_rest(self, share: Share, kind: str | None, *, is_worker: bool) -> None:
        tally, at = share.tally, instant(share.calls[0].record.at) or self._ended_at
        if tally.tokens_in or tally.tokens_out or tally.partial:
            _add(part := self._part(at, at, share.model, kind), tally, tally.reasons, is_worker=is_worker)
            mark_partial(part, _NOT_BY_ROLE, 0 if is_worker else bits.WORKERS | bits.AVOIDABLE)

    def _add_share(self, share: Share, *, is_worker: bool) -> None:
        node, whole, parts = share.node, share.tally, self._by_part(share)
        tallies, unplaced = [whole], {}
        if len(parts) > 1:
            tallies = [tally_calls(calls, source_of(node, self._facts.tree)) for _, calls in parts]
            # What none of its calls explains, such as a lost line, may have been at any time.
            explained = add_up(tallies).reasons
            unplaced = {reason: some for reason, some in whole.reasons.items() if explained.get(reason) != some}
        waste = self._facts.avoidable.agents.get(node.id)
        wasted = {id(waste.scan.rows[call]): cost for call, (_, cost) in waste.by_call.items()} if waste else {}
        for (part, calls), tally in zip(parts, tallies, strict=True):
            # A known total may have made up for what a call lacks.
            left = {reason: some for reason, some in tally.reasons.items() if reason in whole.reasons}
            _add(part, tally, left | unplaced, is_worker=is_worker)
            if waste:
                part.calls += tally.calls
                if node.lacks_calls:
                    mark_partial(part, node.lacks_calls, bits.CALLS | bits.AVOIDABLE)
                for reason in (*waste.scan.reasons, *["some tool calls may be missing"] * node.lacks_activity):
                    mark_partial(part, reason, bits.AVOIDABLE)
            elif tally.tokens_in or tally.all_in_usd or tally.partial or node.tool_calls:
                mark_partial(part, NO_STEPS, bits.CALLS | bits.AVOIDABLE)
            for call in calls if wasted else ():
                if cost := wasted.get(id(call.record)):
                    part.avoidable_usd += cost.all_in_usd
                    for why in cost.why_partial(tallied.ALL_IN):
                        mark_partial(part, why, bits.AVOIDABLE)

    def _add_recovered(self, journal: Journal) -> None:
        """What the runner's total for the workers has beyond their own records."""
        spending = self._facts.spending
        whole, own = spending.workers, add_up([spending.by_node[worker.id] for worker in journal.workers])
        rest = Tally(whole.tokens_in - own.tokens_in, whole.tokens_out - own.tokens_out)
        rest.estimated_usd = whole.estimated_usd - own.estimated_usd
        if rest.tokens_in or rest.tokens_out:
            part = self._part(self._ended_at, self._ended_at, self._facts.tree.account.state.worker_model, None)
            _add(part, rest, whole.reasons, is_worker=True)
            mark_partial(part, NO_STEPS, bits.CALLS | bits.AVOIDABLE)

    def fit_to_total(self, recorded: float) -> None:
        """Makes the parts add up to the harness's own total, which is no estimate, though its shares may be."""
        known = sum(part.all_in_usd for part in self.parts.values())
        scale = recorded / known if known > recorded else 1.0
        for part in self.parts.values():
            part.estimated_usd *= scale
            part.all_in_usd *= scale
            part.workers_usd *= scale
        if recorded - known >= _LEAST_USD:
            is_estimate, rest = any(part.estimated_usd for part in self.parts.values()), self.last_part()
            rest.all_in_usd += recorded - known
            rest.estimated_usd += (recorded - known) * is_estimate
