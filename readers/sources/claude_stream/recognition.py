"""Which files hold a stream. Their content tells, whatever they are called."""

import re

from supervise.base.lines import Damage
from supervise.readers.kit.sniffing import printed_starts
from supervise.readers.stores.base import Store

# Spares decoding most other files. One of these comes before any long value of a first message.
_HINT = re.compile(rb'"(?:session_id"|type": ?"(?:system|result)")')
_OPENS_AS_JSON = re.compile(rb'\s*(?:\[\s*)?\{\s*"')


def session_of(store: Store, path: str) -> str | None:
    """The id of a stream's session; None if the file is no stream."""
    for data, _ in printed_starts(store, path):
        if _HINT.search(data):
            if (verdict := _by_messages(data)) is not None:
                return verdict or None
        elif _OPENS_AS_JSON.match(data):
            break
    return None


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
