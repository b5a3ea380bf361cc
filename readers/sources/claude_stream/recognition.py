"""Which files hold a stream. Their content tells, whatever they are called."""

import re

from supervise.base import limits
from supervise.parse.lines import Damage, as_utf8
from supervise.readers.kit.compression import start_of
from supervise.readers.kit.sniffing import FIRST_LOOK, is_archive
from supervise.readers.stores.base import Store

# Spares decoding most other files. One of these comes before any long value of a first message.
_HINT = re.compile(rb'"session_id"|"type": ?"(?:system|result)"')
_OTHER_DATA = re.compile(rb'\A\s*(?:\[\s*)?\{\s*"|\x00')
_LOOK_AMONG_MANY = limits.MIB


def session_of(store: Store, path: str, is_alone: bool = True) -> str | None:
    """The id of a stream's session; None if the file is no stream.

    Standard error may come first, so text is looked into further than JSON of another kind.
    """
    # A table of attempts is text too, and looking through all of a large one takes a second.
    size, is_alone = FIRST_LOOK, is_alone and not path.lower().endswith((".csv", ".tsv"))
    while True:
        raw = start_of(store, path, size)
        data = as_utf8(raw)
        if is_archive(data):
            return None
        if _HINT.search(data):
            if (verdict := _by_messages(data)) is not None:
                return verdict or None
        elif _OTHER_DATA.search(data):
            return None
        if len(raw) < size or size >= (limits.LINE_BYTES if is_alone else _LOOK_AMONG_MANY):
            return None
        size *= 8


def _by_messages(data: bytes) -> str | None:
    """The session's id, or "" for another kind of file. None if more of the file may yet tell."""
    from supervise.readers.sources.claude_stream.framing import MessageDecoder

    lines = MessageDecoder(Damage("")).feed(data, is_last=True)
    for line in lines:
        if line.transcript_id:
            return ""
        telling = {"system": line.subtype, "assistant": line.message, "user": line.message, "result": line.subtype}
        if line.session_id and telling.get(line.type or ""):
            return line.session_id
    return "" if len(lines) > 1 else None
