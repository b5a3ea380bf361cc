"""Which lines of a rollout are the thread's own. A fork may open with a restamped copy of its parent's history."""

from msgspec import Struct

from supervise.readers.sources.codex.header import ThreadHeader, is_older
from supervise.readers.sources.codex.lines import CodexLine, CodexUsage, Payload


class History(Struct):
    """What a copy of a thread would repeat."""

    turns: set[str | None] = set()
    totals: set[CodexUsage | None] = set()

    def __repr__(self) -> str:
        """The same in every process, since a saved scan goes by it."""
        return f"History({sorted(map(repr, self.turns))}, {sorted(map(repr, self.totals))})"

    def note(self, line: CodexLine) -> None:
        if line.payload.type == "task_started":
            self.turns.add(line.payload.turn_id)
        elif line.payload.info:
            self.totals.add(line.payload.info.total_token_usage)


def may_hold_a_copy(meta: ThreadHeader) -> bool:
    """Whether nothing but the lines themselves can show where the thread's own work begins."""
    return bool(meta.forked_from_id) and meta.subagent_history_start_ordinal is None and not meta.history_base


class OwnLines:
    """Is asked about every line of a rollout, in order."""

    def __init__(self, meta: ThreadHeader, parent: History | None) -> None:
        self._meta, self._parent, self._copying = meta, parent, may_hold_a_copy(meta)
        self._first_own = meta.subagent_history_start_ordinal or 0
        self._marks_turns = False
        # A turn of the copy has usage that the parent lacks, so one of the two files has lost a line.
        self.is_in_doubt = False

    def includes(self, line: CodexLine) -> bool:
        if self._copying:
            if not self._begins_own_work(line.payload):
                return False
            self._copying = False
        return line.ordinal is None or line.ordinal >= self._first_own

    def _begins_own_work(self, payload: Payload) -> bool:
        parent, thread = self._parent, self._meta.id or ""
        if payload.type == "task_started" and (turn := payload.turn_id):
            self._marks_turns = True
            # Ids are time-ordered UUIDs, so an inherited turn sorts before the thread itself.
            return turn not in parent.turns and not is_older(turn, thread) if parent else turn >= thread
        if not (parent and payload.info and (total := payload.info.total_token_usage)) or total in parent.totals:
            return False
        self.is_in_doubt |= self._marks_turns or not total.is_whole
        return not self.is_in_doubt
