"""Which files hold a stream. Their content tells, whatever they are called."""

import re

from supervise.base import limits
from supervise.parse.lines import Damage, as_utf8
from supervise.readers.kit.compression import start_of
from supervise.readers.kit.sniffing import FIRST_LOOK
from supervise.readers.stores.base import Store

# Spares decoding most other files. One of these comes before any long value of a first message.
_HINT = re.compile(rb'"session_id"|"type": ?"(?:system|result)"')
_OTHER_DATA = re.compile(rb'\A\s*(?:\[\s*)?\{\s*"|\x00')
_LOOK_AMONG_MANY = limits.MIB


def is_stream(store: Store, path: str, *, is_alone: bool) -> bool:
    """Standard error may come first, so text is looked into further than JSON of another kind."""
    size = FIRST_LOOK
    while True:
        raw = start_of(store, path, size)
        data = as_utf8(raw)
        # An archive may hold a stream, but is none.
        if data.startswith(b"PK\x03\x04") or data[257:262] == b"ustar":
            return False
        if _HINT.search(data):
            if (verdict := _by_messages(data)) is not None:
                return verdict
        elif _OTHER_DATA.search(data):
            return False
        if len(raw) < size or size >= (limits.LINE_BYTES if is_alone else _LOOK_AMONG_MANY):
            return False
        size *= 8


def _by_messages(data: bytes) -> bool | None:
    """None if more of the file may yet tell."""
    from supervise.readers.sources.claude_stream.framing import MessageDecoder

    lines = MessageDecoder(Damage("")).feed(data, is_last=True)
    for line in lines:
        if line.transcript_id:
            return False
        telling = {"system": line.subtype, "assistant": line.message, "user": line.message, "result": line.subtype}
        if line.session_id and telling.get(line.type or ""):
            return True
    return False if len(lines) > 1 else None
