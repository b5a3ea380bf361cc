"""Tells which lines are one reply. The message id says so, unless a gateway gave the same one to many."""

from msgspec.structs import replace

from supervise.readers.kit.agents import Agent, ModelCall
from supervise.readers.sources.claude_code.calls import call_of, calls_within
from supervise.readers.sources.claude_code.lines import ClaudeLine, ClaudeMessage


class Replies:
    """One agent's replies. Each is written once for each block, and only its later lines have the final count."""

    def __init__(self, agent: Agent) -> None:
        self._steps = agent.steps
        # Where each id's latest call stands among the steps.
        self._places: dict[str | None, int] = {}
        # How many steps there were at the last prompt.
        self.prompted_at = 0
        self.last: ClaudeMessage | None = None
        # The call that the latest line is of.
        self.call = ModelCall(None)

    def add(self, line: ClaudeLine, message: ClaudeMessage, *, follows_input: bool) -> bool:
        """Returns whether the line begins a reply."""
        key, last = message.id or line.uuid, self.last
        place = self._places.get(key, -1) if key else -1
        may_go_on = place >= self.prompted_at
        if may_go_on and last and last.id == key:
            if last.usage == message.usage and last.stop_reason == message.stop_reason and self.call.id == key:
                return False
            last.stop_reason = message.stop_reason or last.stop_reason
        call = call_of(message, line.timestamp, key)
        call.chars = 0
        first = self._steps[place] if may_go_on else None
        # Within a reply, the input changes only on the last line, and only if the provider ran tools.
        is_new = True
        if type(first) is ModelCall and not ((first.is_final or follows_input) and _other_input(first, call)):
            call, is_new = first.merged_with(call), False
            self._steps[place] = call
        else:
            place = self._places[key] = len(self._steps)
            self._steps.append(call)
            self.last = message
        self.call = call
        if message.usage and message.usage.iterations:
            for part in calls_within(message, line.timestamp, key):
                self._add_part(part, place)
        return is_new

    def _add_part(self, part: ModelCall, reply: int) -> None:
        place = self._places.get(part.id, -1)
        if place > reply and isinstance(first := self._steps[place], ModelCall):
            self._steps[place] = first.merged_with(part)
        else:
            self._places[part.id] = len(self._steps)
            self._steps.append(part)


def _other_input(one: ModelCall, other: ModelCall) -> bool:
    if one.incomplete or other.incomplete or not (one.tokens and other.tokens):
        return False
    return one.tokens.input != other.tokens.input and None not in (one.tokens.input, other.tokens.input)


def mark_reused_ids(agents: list[Agent]) -> None:
    """An id that stands for two different calls proves nothing about the other calls that have it."""
    ids = [step.id for agent in agents for step in agent.steps if type(step) is ModelCall]
    if len(set(ids)) == len(ids):
        return
    firsts: dict[str | None, tuple[Agent, ModelCall]] = {}
    reused = set()
    for agent in agents:
        for call in agent.calls:
            owner, first = firsts.setdefault(call.id, (agent, call))
            if first is not call and (owner is agent or _other_input(first, call)):
                reused.add(call.id)
    for agent in agents:
        agent.steps = [
            replace(step, id_is_reused=True) if type(step) is ModelCall and step.id in reused else step
            for step in agent.steps
        ]
