"""Turns a writer's token counts into the journal's, where input includes the cache and output includes reasoning.

Writers differ on both, and one writer differs by provider and version. A recorded total settles it.
"""

from itertools import product

from supervise.record.journal import Tokens

# How often a part must be added to its count: it was left out, it is inside, or it was put in twice.
_OUTSIDE, _INSIDE, _TWICE = 1, 0, -1


def tokens_of(
    tokens_in: int | None,
    tokens_out: int | None,
    *,
    total: int | None = None,
    cache_read: int | None = None,
    cache_write: int | None = None,
    reasoning: int | None = None,
    cache_is_outside: bool = False,
    reasoning_is_outside: bool = False,
) -> Tokens:
    """The two flags give the format's usual convention, which holds unless only another one adds up to `total`.

    Input 1,000, output 100, reasoning 2,000 and total 3,100 is an output of 2,100, whatever the flags say.
    """
    read, write, thought = cache_read or 0, cache_write or 0, reasoning or 0
    # A part that is larger than its count cannot be inside it.
    cache_is_outside |= tokens_in is not None and read + write > tokens_in
    reasoning_is_outside |= tokens_out is not None and thought > tokens_out
    more_in, more_out = (read + write) * cache_is_outside, thought * reasoning_is_outside
    if total and tokens_in is not None and tokens_out is not None:
        beyond = total - tokens_in - tokens_out
        if beyond != more_in + more_out:
            for cached, times in product((more_in, 0, read + write, write, read), (_INSIDE, _OUTSIDE, _TWICE)):
                parts_fit = tokens_in + cached >= read + write and tokens_out + thought * times >= thought
                if parts_fit and cached + thought * times == beyond:
                    more_in, more_out = cached, thought * times
                    break
    return Tokens(
        None if tokens_in is None else tokens_in + more_in,
        None if tokens_out is None else tokens_out + more_out,
        cache_read,
        cache_write,
        reasoning=reasoning,
    )
