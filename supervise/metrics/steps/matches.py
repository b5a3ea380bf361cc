"""Finds plain text in an entry, whatever its letter case."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate

from supervise.base.secrets import mask
from supervise.parse.masking import mask_json
from supervise.record.conversation import Entry
from supervise.record.hits import Snippet

_AROUND = 80
_FOLDED_AT_ONCE = 4096
_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4}|\\.)++")


def snippet_in(entry: Entry, query: str, *, masks: bool) -> Snippet | None:
    """Takes an unmasked entry, since masking is slow and few match. One that does must match again when masked."""
    wanted = query.casefold()
    if not any(wanted in text.casefold() for text in _texts(entry, wanted, masks=False)):
        return None
    return next(filter(None, (_snippet(text, wanted) for text in _texts(entry, wanted, masks=masks))), None)


def _texts(entry: Entry, wanted: str, *, masks: bool) -> Iterator[str]:
    if entry.input:
        given = mask_json(entry.input) if masks else entry.input
        yield _unescaped(given)
        if "\\" in wanted:
            # It may have been copied from the input's JSON.
            yield given
    # A failed call with no text has said nothing but its error.
    for text in filter(None, (entry.text, entry.reasoning, entry.error if entry.is_in_transcript else None)):
        yield mask(text) if masks else text


def _unescaped(given: str) -> str:
    """A tool's input with its strings as the tool got them."""
    if "\\" not in given:
        return given
    try:
        json.loads(given)
    except (ValueError, RecursionError):
        return given
    return _ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"').encode(errors="replace").decode(), given)


def _snippet(text: str, wanted: str) -> Snippet | None:
    folded = text.casefold()
    if (start := folded.find(wanted)) < 0:
        return None
    end = start + len(wanted)
    if len(folded) != len(text):
        start, end = _unfolded(text, start), _unfolded(text, end - 1) + 1
    before, after = (
        re.sub(r"\s+", " ", part) for part in (text[max(start - _AROUND, 0) : start], text[end : end + _AROUND])
    )
    return Snippet(
        "…" * (start > _AROUND) + before.lstrip(), text[start:end], after.rstrip() + "…" * (end + _AROUND < len(text))
    )


def _unfolded(text: str, place: int) -> int:
    """Which character gave this one of the folded text. Some give several: ß gives ss."""
    starts = range(0, len(text), _FOLDED_AT_ONCE)
    sizes = [0, *accumulate(len(text[start : start + _FOLDED_AT_ONCE].casefold()) for start in starts)]
    part = bisect_right(sizes, place) - 1
    start = starts[part]
    ends = range(start + 1, start + _FOLDED_AT_ONCE + 1)
    return start + bisect_left(ends, place - sizes[part] + 1, key=lambda end: len(text[start:end].casefold()))
