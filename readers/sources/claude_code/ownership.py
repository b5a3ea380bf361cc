"""Finds the agent that wrote each line of a file.

- Version 1.0 keeps workers' lines in the session's file, linked only by `parentUuid`.
- A forked session opens with a copy of its parent's history, stamped before the file's first stamped line.
- A branch marks the lines that it copied with `forkedFrom`. Some come again unmarked.
- A fork worker opens with a copy of the reply that spawned it.
- A side agent, such as a compaction, is sent lines that follow those of the session's own file.
- Any line may be repeated, and counts once.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TypeAlias

from msgspec import Struct

from supervise.base.times import instant
from supervise.readers.sources.claude_code.lines import ClaudeLine

OWN = ""
# An agent, and some of its lines that follow one another.
Stretch: TypeAlias = tuple[str, Iterable[ClaudeLine]]


class Ownership(Struct):
    """Takes a file's lines in any number of batches. The file's own agent is `OWN`."""

    is_root: bool
    is_side_agent: bool = False
    # Whether it took lines from another agent or session.
    has_copies: bool = False
    _is_fork: bool = False
    # The lines seen, by uuid, and the parents that were named before they were seen.
    _seen: dict[str, object] = {}
    _unseen: set[str] = set()
    _branched: set[str | None] = set()
    _last_chain: str | None = None
    _chains: dict[str | None, str] = {}
    _opened_at: int | None = None
    # A session's own first prompt can be a little early too. Only an early reply proves a copy.
    _early: list[ClaudeLine] = []
    _has_replied: bool = False
    _copying: bool = False
    _copied_reply: str | None = None

    def sort(self, lines: Iterable[ClaudeLine]) -> Iterable[Stretch]:
        """The lines that are no copies, by agent. Each stretch must be used up before the next."""
        lines = self._once(lines)
        return groupby(self._of_session(lines), self._agent_of) if self.is_root else [(OWN, self._of_worker(lines))]

    def held_back(self) -> Iterable[Stretch]:
        """At the end of the file, the early lines that nothing has proved to be copies."""
        return groupby(self._early, self._agent_of)

    @property
    def has_gaps(self) -> bool:
        """Whether a line follows one that is not in the file."""
        return not self._unseen <= self._seen.keys()

    def _once(self, lines: Iterable[ClaudeLine]) -> Iterator[ClaudeLine]:
        seen = self._seen
        for line in lines:
            if uuid := line.uuid:
                # Enough to tell a repeat from a line that was written again with more in it.
                gist: object = None
                if (message := line.message) and (content := message.content):
                    if type(content) is list:
                        gist = message.stop_reason, content[-1].id or content[-1].tool_use_id
                    else:
                        gist = hash(content)
                if uuid in seen and (seen[uuid] == gist or uuid in self._branched):
                    continue
                if (parent := line.parent_uuid) and parent not in seen:
                    # A copy may begin anywhere in the history that it was taken from.
                    is_copy = line.forked_from or (self._copying and not seen)
                    if not (is_copy or (self.is_side_agent and line.type != "assistant")):
                        self._unseen.add(parent)
                seen[uuid] = gist
            if line.forked_from and self.is_root:
                self._branched.add(uuid)
                self.has_copies = True
            else:
                yield line

    def _agent_of(self, line: ClaudeLine) -> str:
        if not line.is_sidechain:
            return OWN
        # A line whose parent is lost begins no worker.
        chain = self._chains.get(line.parent_uuid, self._last_chain) if line.parent_uuid else None
        agent = line.agent_id or chain or line.uuid or "sidechain"
        if line.uuid and not line.agent_id:
            self._chains[line.uuid] = self._last_chain = agent
        return agent

    def _of_session(self, lines: Iterable[ClaudeLine]) -> Iterator[ClaudeLine]:
        for line in lines:
            if self._is_fork or not self._has_replied:
                at = instant(line.timestamp)
                self._opened_at = at if self._opened_at is None else self._opened_at
                if at is not None and at < (self._opened_at or 0):
                    self._is_fork = self._is_fork or line.type == "assistant"
                    self.has_copies |= self._is_fork
                    self._early = [] if self._is_fork else [*self._early[-100:], line]
                    continue
                if line.type in ("user", "assistant"):
                    yield from self._early
                    self._early, self._has_replied = [], line.type == "assistant"
            yield line

    def _of_worker(self, lines: Iterable[ClaudeLine]) -> Iterator[ClaudeLine]:
        for line in lines:
            if line.type == "fork-context-ref":
                self._copying = self.has_copies = True
            elif self._copying and line.type == "assistant" and line.message:
                self._copied_reply = self._copied_reply or line.message.id
                if line.message.id == self._copied_reply:
                    continue
                self._copying = False
            elif self._copying and line.type == "user":
                self._copying = False
            yield line
