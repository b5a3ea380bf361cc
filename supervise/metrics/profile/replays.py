"""The tokens that an agent's calls would have had after a change. Nothing here is priced.

A call's input is cache reads, then cache writes, then plain input. A replay gives only the calls that it changes.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from supervise.metrics.profile.calls import AgentCalls, ContextCall
from supervise.record.journal import Tokens

SHORT_CACHE_MS = 300_000
_LONG_CACHE_MS = 3_600_000
_SUMMARY_TOKENS = 5000
# What a context holds beyond its start-up after a compaction: the summary, and what the harness puts back.
_KEPT_TOKENS = 10_000


def with_cache_lifetime(agent: AgentCalls, *, is_hour: bool) -> Iterator[tuple[ContextCall, Tokens]]:
    first_read, last, last_cached = agent.calls[0].tokens.cache_read or 0, None, 0
    for call in agent.calls:
        tokens = call.tokens
        read, written = tokens.cache_read or 0, tokens.cache_write or 0
        cached, other = min(call.size, read + written), max(read, last_cached) if is_hour else min(read, first_read)
        if other != read and last and _lifetime_decides(last, call):
            yield call, with_lifetime(tokens, other, max(0, cached - other), is_hour=is_hour)
        elif (tokens.cache_write_1h or 0) != written * is_hour:
            yield call, with_lifetime(tokens, read, written, is_hour=is_hour)
        last, last_cached = call, cached


def with_lifetime(tokens: Tokens, read: int, written: int, *, is_hour: bool) -> Tokens:
    return replace(tokens, cache_read=read, cache_write=written, cache_write_1h=written * is_hour)


def _lifetime_decides(last: ContextCall, call: ContextCall) -> bool:
    """Whether the call would find what the last one cached with an hour, and not with five minutes."""
    if call.restarts or call.size < last.size or call.record.model != last.record.model:
        return False
    start, end = last.at, call.at
    return start is not None and end is not None and SHORT_CACHE_MS < end - start <= _LONG_CACHE_MS


def compacting_at(agent: AgentCalls, limit: int) -> Iterator[tuple[ContextCall, Tokens, Tokens | None]]:
    """Each call comes with the summariser's that would have been made before it, if any."""
    startup, dropped = agent.startup, 0
    for call in agent.calls:
        tokens, droppable = call.tokens, max(0, call.size - startup - _KEPT_TOKENS)
        dropped = 0 if call.restarts else min(dropped, droppable)
        if call.size - dropped > limit and droppable > dropped:
            summariser = replace(_without(tokens, startup, dropped), output=_SUMMARY_TOKENS)
            yield call, _after_compaction(tokens, startup), summariser
            dropped = droppable
        elif dropped:
            yield call, _without(tokens, startup, dropped), None


def _without(tokens: Tokens, startup: int, dropped: int) -> Tokens:
    """The input less the tokens that follow its start-up, whichever kind they were."""

    def left_of(first: int) -> int:
        return first - min(dropped, max(0, first - startup))

    read, written = tokens.cache_read or 0, tokens.cache_write or 0
    return _with_input(tokens, (tokens.input or 0) - dropped, left_of(read), left_of(read + written) - left_of(read))


def _after_compaction(tokens: Tokens, startup: int) -> Tokens:
    """The summariser has just used the start-up, so any cache has it."""
    read = startup if tokens.cache_read or tokens.cache_write else 0
    return _with_input(tokens, startup + _KEPT_TOKENS, read, _KEPT_TOKENS if tokens.cache_write else 0)


def _with_input(tokens: Tokens, size: int, read: int, written: int) -> Tokens:
    """The writes keep their mix of lifetimes."""
    for_an_hour = written * (tokens.cache_write_1h or 0) // (tokens.cache_write or 1)
    return replace(tokens, input=size, cache_read=read, cache_write=written, cache_write_1h=for_an_hour)
