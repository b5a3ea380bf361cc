"""What a session file is: its first line says, and its name if that line is lost."""

import re
from itertools import islice

from msgspec import Struct

from supervise.readers.kit.sniffing import first_rows
from supervise.readers.stores.base import Store

_NAME = r"(\d{4}-\d\d-\d\dT\d\d)-(\d\d)-(\d\d)-(\d{3})Z_([\w.-]+?)\.jsonl(?:\.gz|\.zst)?"
_EVENTS = ("agent_start", "turn_start", "message_start", "message_end")
_OPENING_LINES = 4


class Header(Struct, rename="camel"):
    type: str | None = None
    id: str | None = None
    version: int | None = None
    timestamp: str | None = None
    cwd: str | None = None
    parent_session: str | None = None
    # Set while reading. What `--mode json` prints begins with the same line as a session does.
    is_event_stream: bool = False
    is_lost: bool = False


def header_in_name(path: str) -> Header | None:
    named = re.fullmatch(_NAME, path.rpartition("/")[2])
    return Header(id=named[5], timestamp="{}:{}:{}.{}Z".format(*named.groups()), is_lost=True) if named else None


def read_header(store: Store, path: str) -> Header | None:
    rows = first_rows(store, path, Header)
    first = next(rows, None)
    if first is None or not first.id:
        return None
    if first.type == "session" and first.timestamp and (first.cwd or first.version):
        first.is_event_stream = any(row.type in _EVENTS for row in islice(rows, _OPENING_LINES))
        return first
    return header_in_name(path) if first.type and first.timestamp else None
