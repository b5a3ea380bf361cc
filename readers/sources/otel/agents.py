"""A trace's agents and their steps, in the kit's model."""

from bisect import bisect_left

from msgspec.structs import replace

from supervise.readers.kit.agents import Agent, End, Item, ModelCall, Turn
from supervise.readers.kit.refusals import is_refusal
from supervise.readers.kit.scribe import Scribe
from supervise.readers.sources.otel.conversation import add_conversation
from supervise.readers.sources.otel.forest import Node, ancestors_of, by_start
from supervise.readers.sources.otel.ownership import Work
from supervise.readers.sources.otel.spans import Span
from supervise.readers.sources.otel.team import Member, Team, label_of
from supervise.record.journal import Tokens

NEVER_SENT = "an agent's span was never sent, so its last calls may be missing"


def ms(nanoseconds: int | None) -> int | None:
    return nanoseconds // 1_000_000 if nanoseconds else None


def _with_talk(node: Node) -> Span:
    """ADK puts a call's messages on a span around it."""
    around = node.parent
    if node.span.talk or node.span.tool or not around or around.kind or not around.span.talk:
        return node.span
    return (
        replace(node.span, talk=around.span.talk)
        if around.span.tokens == node.span.tokens or len(around.children) == 1
        else node.span
    )


class AgentMaker:
    def __init__(self, trace_id: str, team: Team, work: dict[Node, Work], outside: Work, scribe: Scribe) -> None:
        self._scribe = scribe
        self._team, self._work, self._outside = team, work, outside
        self._ids = {member: member.spans[0].span.span_id for member in team.workers} | {team.supervisor: trace_id}
        calls = [call for own in (outside, *work.values()) for call in own.calls]
        self._above_work = ancestors_of([*calls, *work])
        unowned = [outside, *(own for node, own in work.items() if node.is_missing)]
        self._unowned_starts = sorted(call.start for own in unowned for call in own.calls)
        # Some instruments leave out a cache count of zero, and others never write one.
        counted = (tokens for node in (*calls, *work) if (tokens := node.span.tokens))
        self._has_cache_counts = any((tokens.cache_read, tokens.cache_write) != (None, None) for tokens in counted)

    def supervisor(self) -> Agent:
        member, last_word = self._team.supervisor, self._team.last_word
        is_code = not member.spans
        agent = self._agent(member, self._outside if is_code or member.spans[0].is_missing else Work())
        shares = [self._outside, *self._work.values()]
        parts = [*self._work, *(node for own in shares for node in own.calls + own.tools)]
        agent.started_at = ms(min(filter(None, (node.span.started_at for node in parts)), default=None))
        agent.last_at = ms(max(filter(None, (node.span.ended_at for node in parts)), default=None))
        if is_code:
            agent.label = "application"
            end: End | None = End(None, "down" if last_word.span.error else "done", last_word.span.error)
        else:
            end = self._end(last_word, last_word.span.result)
        agent.turns = [Turn(agent.started_at, end and replace(end, at=agent.last_at))]
        return agent

    def worker(self, member: Member) -> Agent:
        agent = self._agent(member, Work())
        agent.parent = self._ids[member.parent or self._team.supervisor]
        asked = (member.asked_by or member.spans[0]).span
        agent.task = asked.task or agent.task
        agent.call_id = (asked.tool.id or asked.span_id) if asked.tool else None
        for node in member.spans:
            agent.turns.append(Turn(ms(node.span.started_at), self._end(node, asked.result or node.span.result)))
        return agent

    def _agent(self, member: Member, extra: Work) -> Agent:
        agent = Agent(self._ids[member], has_steps=True)
        parts = [*(self._work[node] for node in member.spans), extra]
        nodes = sorted((node for part in parts for node in part.calls + part.tools), key=by_start)
        spans = list(map(_with_talk, nodes))
        agent.steps = list(map(self._step, spans))
        if member.spans:
            first = member.spans[0]
            named = (node.span.agent_name for node in nodes if node.span.agent_name)
            agent.label = next(named, "unnamed agent") if first.is_missing else label_of(first)
            agent.task, agent.started_at = first.span.task, ms(first.span.started_at)
            agent.last_at = ms(max(node.end for node in (*member.spans, *nodes)))
            agent.model = None if agent.calls else first.span.model
        for node in member.spans:
            self._add_doubts(agent, node)
        if self._scribe.keeps_text:
            add_conversation(agent, spans, member.spans[0].span.talk if member.spans else None, self._scribe)
        return agent

    def _add_doubts(self, agent: Agent, node: Node) -> None:
        span = node.span
        if node.is_missing and not self._end(node, None):
            agent.losses.append(NEVER_SENT)
        if self._work[node].calls:
            return
        if span.tokens and not self._may_repeat_calls(node):
            # With no model of its own, it is priced as a sum of calls.
            total = ModelCall(ms(span.started_at), self._tokens(span), usd=span.usd, ended_at=ms(span.ended_at))
            agent.steps.append(replace(total, incomplete=span.incomplete))
        else:
            agent.losses.append("an agent has no span for a model call")

    def _may_repeat_calls(self, node: Node) -> bool:
        later = bisect_left(self._unowned_starts, node.start)
        return node in self._above_work or any(at <= node.end for at in self._unowned_starts[later : later + 1])

    def _end(self, node: Node, result: str | None) -> End | None:
        span, calls = node.span, self._work[node].calls
        at = ms(max(child.end for child in node.children) if node.is_missing else span.ended_at)
        if error := span.error or (calls[-1].span.error if calls else None):
            return End(at, "down", error)
        return None if node.is_missing else End(at, "done", result)

    def _step(self, span: Span) -> Item:
        start, end = ms(span.started_at), ms(span.ended_at)
        if span.tool:
            status = "error" if span.error else "ok"
            tool = replace(span.tool, at=start, until=end, status=status, error=span.error)
            tool.id, tool.refused = tool.id or span.span_id, is_refusal(span.error or "")
            return tool
        call = ModelCall(start, self._tokens(span), span.model, cut_off=bool(span.cut_off), ended_at=end)
        # Servers and caches repeat replies' ids, and a span's is unique only in its trace.
        call.id = f"{span.trace_id}-{span.span_id}"
        if span.talk:
            call.chars, call.said = span.talk.chars, span.talk.said
        call.provider, call.tier, call.usd = span.provider, span.tier, span.usd
        call.error, call.incomplete = span.error, span.incomplete
        if call.tokens is None and span.error and not span.usd:
            call.tokens = Tokens(0, 0, 0, 0) if self._has_cache_counts else Tokens(0, 0)
        elif call.tokens is None or None in (call.tokens.input, call.tokens.output):
            why = "had too many attributes, and lost its usage" if span.lost_attributes else "has no usage"
            call.incomplete = f"a model call's span {why}"
            if span.usd:
                call.tokens = call.tokens or Tokens()
        return call

    def _tokens(self, span: Span) -> Tokens | None:
        if (tokens := span.tokens) is None or not self._has_cache_counts or span.lost_attributes:
            return tokens
        return replace(tokens, cache_read=tokens.cache_read or 0, cache_write=tokens.cache_write or 0)
