"""Finds the transcripts that are copies of one session. Only files that share an id or an opening are read further."""

from collections import Counter
from contextlib import suppress
from itertools import product

from msgspec import Struct

from supervise.base.lines import Damage
from supervise.readers.kit.compression import fullest_first
from supervise.readers.kit.streaming import stream_rows
from supervise.readers.sources.claude_code.files import Header, name_of
from supervise.readers.stores.base import Store

_REPLIES_COMPARED = 5


class _Usage(Struct, frozen=True):
    input_tokens: int | None = None
    cache_read_input_tokens: int | None = None


class _Message(Struct, frozen=True):
    id: str | None = None
    usage: _Usage | None = None


class _Line(Struct, frozen=True):
    """A gateway may reuse an id, but not for the same input at the same instant."""

    type: str | None = None
    timestamp: str | float | None = None
    message: _Message | None = None


def group_copies(store: Store, headers: dict[str, Header]) -> list[list[str]]:
    """Each session's files, the fullest first. A stub with no message joins the session of its name."""
    whole = {path: found for path, found in headers.items() if found.has_message}
    alike = Counter(key for found in whole.values() for key in (found.session_id, found.opening) if key)
    groups: dict[str, list[str]] = {}
    firsts: dict[object, str] = {}
    for path, found in whole.items():
        marks: list[object] = [(found.session_id or path, name_of(path), found.opening)]
        if found.opening and max(alike[found.session_id or ""], alike[found.opening]) > 1:
            # A fork has its parent's replies too, but neither its id nor its opening.
            marks += product(_first_replies(store, path), (found.session_id or path, found.opening))
        first = next((firsts[mark] for mark in marks if mark in firsts), path)
        firsts.update(dict.fromkeys(marks, first))
        groups.setdefault(first, []).append(path)
    groups = {first: fullest_first(store, group) for first, group in groups.items()}
    named = {name_of(path): first for first, group in groups.items() for path in group}
    for stub in headers:
        if stub not in whole:
            groups.setdefault(named.setdefault(name_of(stub), stub), []).append(stub)
    return list(groups.values())


def _first_replies(store: Store, path: str) -> list[_Line]:
    replies: list[_Line] = []
    # A file that cannot be read is reported when its session is.
    with suppress(OSError):
        for line in stream_rows(store, path, _Line, Damage("")):
            if line.type == "assistant" and line.message and line.message.id:
                replies.append(line)
            if len(replies) == _REPLIES_COMPARED:
                break
    return replies
