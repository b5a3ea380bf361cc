"""Which lines of a file are its session's own, and whether any is missing."""

from supervise.base.times import instant
from supervise.readers.sources.pi.header import Header
from supervise.readers.sources.pi.lines import PiLine


class OwnLines:
    """Is asked about every line, in order. Those of abandoned branches count: they were paid for."""

    def __init__(self, header: Header) -> None:
        self.has_gap = False
        # A file whose first line is lost may be a fork.
        self._forked_at = instant(header.timestamp) if header.parent_session or header.is_lost else None
        self._is_in_the_copy = self._forked_at is not None
        self._stamps: dict[str, str | None] = {}

    def includes(self, line: PiLine) -> bool:
        if line.type == "session":
            return False
        if line.id:
            if self._stamps.get(line.id, "") == line.timestamp:
                return False
            self._stamps[line.id] = line.timestamp
        if self._forked_at is not None and (at := instant(line.timestamp)) is not None:
            self._is_in_the_copy = at < self._forked_at
        if self._is_in_the_copy:
            return False
        self.has_gap |= bool(line.parent_id) and line.parent_id not in self._stamps
        return True
