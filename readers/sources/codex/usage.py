"""The model calls of one thread: from its usage records, or else from its running counters. Never from both."""

from itertools import chain
from operator import sub

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import astuple

from supervise.readers.kit.agents import Agent, ModelCall
from supervise.readers.kit.tokens import tokens_of
from supervise.readers.kit.transcripts import text_only
from supervise.readers.sources.codex.lines import CodexLine, CodexUsage, Counters
from supervise.record.steps import Stamp

ZERO_USAGE = "a reply's recorded usage is all zeros"

_Count = int | UnsetType | None
_ZERO = CodexUsage(0, 0, 0, 0, 0, 0)
_UNKNOWN = CodexUsage(None, None, None, None, None)


class Meter(Struct):
    agent: Agent
    # Where the counters stand. None while that is not known, as when they go on from another file's.
    total: CodexUsage | None
    model: str | None = None
    provider: str | None = None
    tier: str | None = None
    has_records: bool = False
    # When the reply whose usage is awaited was asked for, and when its last item came.
    reply: tuple[Stamp, Stamp] | None = None
    # What that reply has said, and its place among the steps.
    _draft: ModelCall | None = None
    _draft_place: int = 0
    _last: CodexUsage | None = None
    # When each total was first written.
    _seen: dict[CodexUsage, str | float | None] = {}
    _steps_before_turn: int = 0
    # The input that the counters show and no record does.
    _unrecorded: int = 0
    _skipped_a_call: bool = False

    @classmethod
    def starting(cls, agent: Agent, provider: str | None, *, from_zero: bool) -> "Meter":
        return cls(agent, _ZERO if from_zero else None, provider=provider)

    @property
    def misses_a_call(self) -> bool:
        return self._unrecorded > 0 if self.has_records else self._skipped_a_call

    def draft(self, at: Stamp) -> ModelCall:
        """Holds the text of the reply under way, until its usage comes."""
        if self._draft is None:
            self._draft, self._draft_place = ModelCall(at, model=self.model), len(self.agent.steps)
        return self._draft

    def end_draft(self) -> None:
        """No usage came, so it is no step. Its text keeps its place, if text is kept."""
        if self._draft:
            self.agent.steps[self._draft_place : self._draft_place] = text_only(self._draft)
        self._draft = None

    def start_turn(self) -> None:
        self.end_draft()
        self._steps_before_turn, self.reply = len(self.agent.steps), None
        self._unrecorded *= self.has_records

    def inherit(self, counters: Counters) -> None:
        self.total = counters.total_token_usage or self.total

    def record(self, line: CodexLine) -> None:
        payload, usage = line.payload, line.payload.usage or _UNKNOWN
        if not self.has_records:
            # A thread resumed after an upgrade has only counters for its earlier turns.
            steps, start = self.agent.steps, self._steps_before_turn
            turn = (text_only(step) if isinstance(step, ModelCall) else [step] for step in steps[start:])
            steps[start:] = chain.from_iterable(turn)
            self.has_records = True
        self._unrecorded -= usage.input_tokens or 0
        key = payload.response_id and f"{self.agent.id}/{payload.response_id}"
        self._add(line, usage, payload.model or self.model, key)

    def count(self, line: CodexLine, counters: Counters, *, is_replying: bool) -> bool:
        """Returns whether the counters moved. They are written again and again without moving."""
        total, before, last = counters.total_token_usage, self.total, counters.last_token_usage or _UNKNOWN
        if total is None or total == before:
            return False
        if total in self._seen and self._seen[total] == line.timestamp:
            return False
        self.total = total
        if (before is None and total in self._seen and not is_replying) or (before and _agree(total, before)):
            return False
        self._seen[total] = line.timestamp
        # The difference is the surer of the two: `last_token_usage` goes stale after a cut-off reply.
        usage = _difference(total, before, last) if before else last
        self._unrecorded += usage.input_tokens or 0
        if not self.has_records:
            self._skipped_a_call |= last != self._last and 0 < (last.input_tokens or 0) < (usage.input_tokens or 0)
            self._add(line, usage, self.model)
        self._last = last
        return True

    def _add(self, line: CodexLine, usage: CodexUsage, model: str | None, key: str | None = None) -> None:
        read, written = usage.cached_input_tokens, usage.cache_write_input_tokens
        tokens = tokens_of(
            usage.input_tokens,
            usage.output_tokens,
            total=usage.total_tokens,
            cache_read=None if read is UNSET else read,
            cache_write=None if written is UNSET else written,
            reasoning=usage.reasoning_output_tokens,
        )
        tokens.cache_breakdown_known = read is not None and written is not None
        at, until = self.reply or (line.timestamp, None)
        call = ModelCall(at, tokens, model, self.provider, id=key, tier=self.tier, ended_at=until)
        if self._draft:
            call.chars, call.said, self._draft = self._draft.chars, self._draft.said, None
        if usage.is_zero and (self.reply or self.has_records):
            call.tokens, call.incomplete = None, ZERO_USAGE
        self.agent.steps.append(call)


def _agree(total: CodexUsage, before: CodexUsage) -> bool:
    """Whether they differ only where one cannot be read, or is not kept."""
    if total.input_tokens and before.input_tokens and total.input_tokens != before.input_tokens:
        return False
    # `total_tokens` also moves with no call, as when the context is full.
    pairs = [pair for pair in zip(astuple(total)[:-1], astuple(before)[:-1], strict=True) if None not in pair]
    return any(now is not UNSET for now, _ in pairs) and all((now or 0) == (then or 0) for now, then in pairs)


def _difference(total: CodexUsage, before: CodexUsage, last: CodexUsage) -> CodexUsage:
    """`last` stands in for a count that cannot be read, and for all of them if the counters started again."""
    try:
        steps = list(map(sub, astuple(total), astuple(before)))
        has_fallen = min(steps[:-1]) < 0
    except TypeError:
        steps = list(map(_step, astuple(total), astuple(before), astuple(last)))
        has_fallen = any(step and step < 0 for step in steps[:-1])
    return last if has_fallen else CodexUsage(*steps)


def _step(now: _Count, then: _Count, last: _Count) -> _Count:
    if now is None or then is None:
        return last
    return now if now is UNSET else now - (then or 0)
