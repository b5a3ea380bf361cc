"""What each `result` adds to the run. Its totals run on within a process, and in newer versions over a resume too."""

from collections.abc import Iterable

from msgspec import Raw, Struct

from supervise.base.lines import decode_or
from supervise.readers.sources.claude_code.calls import call_of, model_totals
from supervise.readers.sources.claude_code.lines import ClaudeMessage
from supervise.readers.sources.claude_stream.lines import StreamLine, WorkerStats
from supervise.record.journal import Spend, Tokens

_COUNTS = ("input", "output", "cache_read", "cache_write", "cache_write_1h")


def _tokens(counts: list[int]) -> Tokens:
    total, output, read, written, for_an_hour = counts
    return Tokens(total, output, read, written, for_an_hour or None)


def added(parts: Iterable[Tokens | None]) -> Tokens:
    known = [part for part in parts if part]
    return _tokens([sum(getattr(part, name) or 0 for part in known) for name in _COUNTS])


def beyond(whole: Tokens, part: Tokens) -> Tokens:
    """Never below zero."""
    return _tokens([max(0, (getattr(whole, name) or 0) - (getattr(part, name) or 0)) for name in _COUNTS])


def holds(whole: Tokens, part: Tokens) -> bool:
    """Older totals do not say which cache writes were for an hour, so those are not compared."""
    return all((getattr(whole, name) or 0) >= (getattr(part, name) or 0) for name in _COUNTS[:-1])


class Results(Struct):
    """The sums over a stream's results."""

    count: int = 0
    # The root's own, by the results' `usage`.
    root: Tokens | None = None
    models: dict[str, Spend] = {}
    usd: float = 0.0
    lacks_usage: bool = False
    lacks_models: bool = False
    lacks_usd: bool = False
    has_crashed: bool = False
    # Whether they say what was spent since the one before. The versions that do print one for every turn.
    tell_what_is_new: bool = False
    # Of the last one.
    stats: WorkerStats | None = None
    index: int | None = None
    _running: dict[str, Spend] = {}
    _running_usd: float = 0.0
    _session: str | None = None

    @property
    def running_input(self) -> int:
        """As the last result states it."""
        return added(spend.tokens for spend in self._running.values()).input or 0

    @property
    def include_earlier_runs(self) -> bool:
        """The versions that count workers go on counting after a resume, and a lone result does not say what is new."""
        return self.stats is not None and not self.tell_what_is_new

    def add(self, line: StreamLine, input_since: int) -> None:
        """`input_since` is the least input that was spent since the result before."""
        self.count, self.stats, self.index = self.count + 1, line.subagent_stats, line.result_index
        own = _own_usage(line)
        self.root, self.lacks_usage = added([self.root, own]), self.lacks_usage or own is None
        running, new = _by_model(line.model_usage), _by_model(line.model_usage_since_last_result)
        if line.has_error_subtype and line.total_cost == 0 and not _has_tokens(own, running):
            # A crash zeroes the totals, whatever was spent.
            self.has_crashed = True
            return
        if new is not None:
            self.tell_what_is_new = True
            self.usd += sum(spend.usd or 0.0 for spend in new.values())
        elif bytes(line.model_usage_since_last_result) != b"null":
            self.lacks_usd = True
        elif running is None and self.count > 1:
            # Nothing shows whether its dollars include the earlier ones.
            self.lacks_usd = True
        else:
            if line.session_id != self._session or self._starts_again(running or {}, own, input_since):
                self._running, self._running_usd = {}, 0.0
            new = running and {model: _since(spend, self._running.get(model)) for model, spend in running.items()}
            by_model = sum(spend.usd or 0.0 for spend in running.values()) if running else None
            usd = by_model if line.total_cost is None else line.total_cost
            self.usd += max(0.0, (usd or 0.0) - self._running_usd)
            self.lacks_usd |= usd is None
        self.lacks_models |= new is None
        for model, spend in (new or {}).items():
            so_far = self.models.get(model, Spend())
            usd, searches = (so_far.usd or 0.0) + (spend.usd or 0.0), (so_far.searches or 0) + (spend.searches or 0)
            self.models[model] = Spend(added([so_far.tokens, spend.tokens]), usd, searches=searches or None)
        self._running, self._session = running or self._running, line.session_id
        self._running_usd = line.total_cost or sum(spend.usd or 0.0 for spend in self._running.values())

    def _starts_again(self, running: dict[str, Spend], own: Tokens | None, input_since: int) -> bool:
        """A new process shows in a count that falls, or that rises by less than was spent since."""
        if running == self._running and not input_since:
            return False
        for model, before in self._running.items():
            if not holds(running.get(model, Spend()).tokens or Tokens(), before.tokens or Tokens()):
                return True
        now, then = (added(spend.tokens for spend in one.values()).input or 0 for one in (running, self._running))
        return now - then < max(input_since, (own.input or 0) if own else 0)


def _has_tokens(own: Tokens | None, running: dict[str, Spend] | None) -> bool:
    return bool(added([own, *(spend.tokens for spend in (running or {}).values())]).input)


def _own_usage(line: StreamLine) -> Tokens | None:
    usage = line.usage
    if usage and usage.input_tokens == usage.cache_read_input_tokens == usage.cache_creation_input_tokens == 0:
        return Tokens(0, 0) if usage.output_tokens == 0 else None
    call = call_of(ClaudeMessage(usage=usage), None)
    is_whole = call.tokens and not call.incomplete and None not in (call.tokens.input, call.tokens.output)
    return call.tokens if is_whole else None


def _by_model(recorded: Raw) -> dict[str, Spend] | None:
    """None unless every model's figures can be read."""
    totals, named = model_totals(recorded) or {}, decode_or(recorded, dict[str, Raw], None)
    return totals if named is not None and len(named) == len(totals) else None


def _since(now: Spend, before: Spend | None) -> Spend:
    if before is None:
        return now
    tokens = beyond(now.tokens or Tokens(), before.tokens or Tokens())
    searches = max(0, (now.searches or 0) - (before.searches or 0))
    return Spend(tokens, max(0.0, (now.usd or 0.0) - (before.usd or 0.0)), searches=searches)
