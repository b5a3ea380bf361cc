"""A run's spend in parts, which add up to its report's figures."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from supervise.base.measured import Reason
from supervise.base.times import first_and_last, instant
from supervise.metrics.facts import Facts
from supervise.metrics.spend import tally as tallied
from supervise.metrics.spend.estimates import priced_as
from supervise.metrics.spend.known_totals import NO_MODEL_NAMED, lacks_a_model, rests_with_unseen_calls, type_of_rest
from supervise.metrics.spend.tally import Tally, add_up
from supervise.metrics.steps.avoidable import NO_STEPS
from supervise.record import usage as bits
from supervise.record.journal import Event
from supervise.record.tree import Journal, Node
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


def add_doubt(part: Part, reason: Reason, floors: int) -> None:
    if floors:
        text = reason if isinstance(reason, str) else reason.unavailable
        part.doubts[text] = part.doubts.get(text, 0) | floors


def _add(part: Part, tally: Tally, *, is_worker: bool) -> None:
    part.tokens_in += tally.tokens_in
    part.tokens_out += tally.tokens_out
    part.cache_read += tally.cache_read
    part.cache_write += tally.cache_write
    part.estimated_usd += tally.estimated_usd
    part.all_in_usd += (usd := tally.all_in_usd)
    part.workers_usd += usd * is_worker


def _add_reasons(part: Part, reasons: dict[Reason, int], *, is_worker: bool) -> None:
    for reason, figures in reasons.items():
        add_doubt(part, reason, _FLOORS_OF[figures] if is_worker else _FLOORS_OF[figures] & ~bits.WORKERS)


def _doubt_steps(part: Part, tally: Tally, node: Node) -> None:
    if tally.tokens_in or tally.all_in_usd or tally.partial or node.tool_calls:
        add_doubt(part, NO_STEPS, bits.CALLS | bits.AVOIDABLE)


class _Slot(NamedTuple):
    """One agent's records for one model that go into the same part."""

    first: int | None
    last: int | None
    records: list[Event]


def _spanning(records: list[Event], times: list[int | None], untimed: int | None) -> _Slot:
    known = list(filter(None, times))
    return _Slot(min(known, default=untimed), max(known, default=untimed), records)


class Ledger:
    def __init__(self, facts: Facts, cuts: Sequence[int], ended_at: int | None) -> None:
        self._facts, self._cuts, self._ended_at = facts, cuts, ended_at
        self.parts: dict[tuple[int | None, str | None, str | None], Part] = {}

    def _slot(self, at: int | None) -> int | None:
        """Rises with every quarter hour and every cut."""
        return at and at // bits.QUARTER_MS + bisect(self._cuts, at)

    def _by_slot(self, records: list[Event], untimed: int | None) -> list[_Slot]:
        ends = first_and_last([record.at for record in records])
        if ends and self._slot(ends[0]) == self._slot(ends[1]):
            return [_Slot(*ends, records)]
        times = [instant(record.at) or untimed for record in records]
        whole = _spanning(records, times, untimed)
        if all(times) and self._slot(whole.first) == self._slot(whole.last):
            return [whole]
        slots: dict[int | None, list[int]] = defaultdict(list)
        for index, at in enumerate(times):
            slots[self._slot(at)].append(index)
        return [_spanning([records[i] for i in own], [times[i] for i in own], untimed) for own in slots.values()]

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
            shares = spending.by_node_and_model[node.id]
            if journal.shares_rest(node):
                shares = {model: spending.beside_rest(share) for model, share in shares.items()}
            self._add_node(node, shares, node is not journal.root)
        if journal.rest:
            if kind is None:
                self._doubt_if_split(journal)
            self._add_rest(journal, journal.rest, kind)
        for node, row in rests_with_unseen_calls(journal):
            at, is_rest = instant(row.at) or self._ended_at, node is journal.rest
            part = self._part(at, at, priced_as(row, node), kind if is_rest else node.agent_type)
            add_doubt(part, NO_STEPS, bits.CALLS | bits.AVOIDABLE * is_rest)
        if lacks_a_model(journal):
            for part in self.parts.values():
                add_doubt(part, NO_MODEL_NAMED, bits.EVERY_FIGURE if part.model else 0)
        if self._facts.tree.account.worker_total:
            self._add_recovered(journal)
        if journal.lost_spend or journal.lost_workers:
            for part in list(self.parts.values()) or [self.last_part()]:
                for reason in journal.lost_workers:
                    add_doubt(part, reason, bits.AVOIDABLE)
                for reason in journal.lost_spend:
                    add_doubt(part, reason, bits.EVERY_FIGURE)

    def _doubt_if_split(self, journal: Journal) -> None:
        """The rest has no agent type, so what the nodes lack is missing from a sum that holds only some of them."""
        lacking: dict[str | None, int] = defaultdict(int)
        for node in filter(journal.shares_rest, journal.nodes.values()):
            floors = _FLOORS_OF[self._facts.spending.by_node[node.id].partial]
            lacking[node.agent_type] |= floors & ~bits.WORKERS if node is journal.root else floors
        for part in self.parts.values():
            if floors := lacking[part.agent_type]:
                add_doubt(part, _NOT_BY_AGENT, floors | bits.IF_SPLIT)

    def _add_rest(self, journal: Journal, rest: Node, kind: str | None) -> None:
        spending, is_worker = self._facts.spending, journal.rest_is_workers
        for row in rest.rests:
            tally = spending.accountant.tally([row], rest, self._facts.tree.bundle.journal_name)
            if tally.tokens_in or tally.tokens_out or tally.partial:
                at = instant(row.at) or self._ended_at
                _add(part := self._part(at, at, priced_as(row, rest), kind), tally, is_worker=is_worker)
                _add_reasons(part, tally.reasons, is_worker=is_worker)
                add_doubt(part, _NOT_BY_ROLE, 0 if is_worker else bits.WORKERS | bits.AVOIDABLE)

    def _add_node(self, node: Node, shares: dict[str | None, Tally], is_worker: bool) -> None:
        spending, kind = self._facts.spending, node.agent_type
        untimed = node.ended_at or self._ended_at or node.spawned_at
        waste = self._facts.avoidable.agents.get(node.id)
        if not waste and len(node.records) == 1:
            # A worker that reports one sum, as most do in a large round.
            ((model, share),) = shares.items()
            at = instant(node.records[0].at) or untimed
            _add(part := self._part(at, at, model, kind), share, is_worker=is_worker)
            _add_reasons(part, share.reasons, is_worker=is_worker)
            _doubt_steps(part, share, node)
            return
        by_model: dict[str | None, list[Event]] = defaultdict(list)
        for record in node.records:
            if record.spend or not record.marker:
                by_model[record.model or priced_as(record, node)].append(record)
        wasted = {id(waste.scan.rows[call]): cost for call, (_, cost) in waste.by_call.items()} if waste else {}
        for model, share in shares.items():
            slots = self._by_slot(by_model[model], untimed)
            # Most agents are done within a quarter hour, and their records need not be priced again.
            tallies = [share]
            if len(slots) > 1:
                source = self._facts.tree.bundle.journal_name
                tallies = [spending.accountant.tally(slot.records, node, source) for slot in slots]
            # What none of its records explains, such as a lost line, may have been at any time.
            explained = add_up(tallies).reasons if len(slots) > 1 else share.reasons
            unplaced = {reason: some for reason, some in share.reasons.items() if explained.get(reason) != some}
            for slot, tally in zip(slots, tallies, strict=True):
                part = self._part(slot.first, slot.last, model, kind)
                _add(part, tally, is_worker=is_worker)
                # A known total may have made up for what a record lacks.
                left = {reason: some for reason, some in tally.reasons.items() if reason in share.reasons}
                _add_reasons(part, left, is_worker=is_worker)
                _add_reasons(part, unplaced, is_worker=is_worker)
                if waste:
                    part.calls += tally.calls
                    if node.lacks_calls:
                        add_doubt(part, node.lacks_calls, bits.CALLS | bits.AVOIDABLE)
                    for doubt in (*waste.scan.doubts, *["some tool calls may be missing"] * node.lacks_activity):
                        add_doubt(part, doubt, bits.AVOIDABLE)
                else:
                    _doubt_steps(part, tally, node)
                for cost in (wasted[id(row)] for row in slot.records if id(row) in wasted) if wasted else ():
                    part.avoidable_usd += cost.all_in_usd
                    for reason in cost.why_partial(tallied.ALL_IN):
                        add_doubt(part, reason, bits.AVOIDABLE)

    def _add_recovered(self, journal: Journal) -> None:
        """What the runner's total for the workers has beyond their own records."""
        spending = self._facts.spending
        whole, own = spending.workers, add_up([spending.by_node[worker.id] for worker in journal.workers])
        rest = Tally(whole.tokens_in - own.tokens_in, whole.tokens_out - own.tokens_out)
        rest.estimated_usd = whole.estimated_usd - own.estimated_usd
        if rest.tokens_in or rest.tokens_out:
            part = self._part(self._ended_at, self._ended_at, self._facts.tree.account.state.worker_model, None)
            _add(part, rest, is_worker=True)
            _add_reasons(part, whole.reasons, is_worker=True)
            add_doubt(part, NO_STEPS, bits.CALLS | bits.AVOIDABLE)

    def settle(self, recorded: float) -> None:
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
