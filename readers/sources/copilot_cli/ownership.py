"""A fork opens with a copy of its parent's lines, at their old times. A notice of the fork follows them."""

from supervise.base.times import instant
from supervise.readers.sources.copilot_cli.lines import Line


class Copies:
    """Is asked about every line, in order."""

    def __init__(self) -> None:
        # Until the session's first reply of its own.
        self._started_at: int | None = None
        self._has_early_reply = False

    def ends_before(self, line: Line) -> bool:
        """Whether all the lines before this one were copied. In a fork of a fork, that happens more than once."""
        if line.type == "session.start":
            self._started_at = instant(line.timestamp)
        elif self._started_at and (at := instant(line.timestamp)):
            if at < self._started_at:
                self._has_early_reply |= line.type == "assistant.message"
            elif self._has_early_reply:
                self._started_at = None
                return True
            elif line.type == "assistant.message":
                self._started_at = None
        # The parent gets a notice too, in other words.
        return line.data.info_type == "fork" and line.data.text.startswith("Forked from")
