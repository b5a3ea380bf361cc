"""Tells what each growth of an agent's context was, and prices it over its life there."""

from bisect import bisect_left
from collections import defaultdict

from supervise.base.times import instant
from supervise.metrics.profile.calls import USUAL_RATES, AgentCalls, ContextCall
from supervise.metrics.profile.stack import Carried, Stack
from supervise.record.journal import Event
from supervise.record.profile import TokenKinds
from supervise.record.steps import Received, ToolUse

# What a message's wrapping adds to its characters.
_WRAPPING = 100
UNNAMED_TOOL = "(unnamed)"

# A piece that has no tokens yet, and its characters if those are known.
_Arrival = tuple[Carried, int | None]


def carried_pieces(agent: AgentCalls, kinds: TokenKinds | None = None) -> list[Carried]:
    """In the order in which they came. The dollars of the agent's calls are added to `kinds`."""
    stack, received, last = Stack(), _received_before(agent), None
    kinds = kinds or TokenKinds()
    for call in agent.calls:
        if last is None or call.restarts:
            stack.shrink_to(0)
            stack.push(Carried("startup", min(call.size, agent.startup), call.step, call.step))
            stack.push(Carried("summaries", call.size - agent.startup, call.step, call.step))
        elif call.size > last.size:
            _grow(stack, last, call, _arrivals(agent, last, call, received))
        else:
            stack.shrink_to(call.size)
        if call.is_counted:
            _pay(stack, call, kinds)
        last = call
    stack.shrink_to(0)
    return stack.pieces


def _received_before(agent: AgentCalls) -> dict[int, list[Received]]:
    """The agent's messages, by the step that follows each."""
    node, found = agent.node, defaultdict(list)
    is_sorted_by_time = node.received and agent.rows is not node.steps
    order = sorted((instant(row.at) or 0, index) for index, row in enumerate(node.steps)) if is_sorted_by_time else []
    for steps_before, message in node.received:
        at = instant(message.at) if order else None
        found[steps_before if at is None else bisect_left(order, (at, steps_before))].append(message)
    return found


def _arrivals(
    agent: AgentCalls, last: ContextCall, call: ContextCall, received: dict[int, list[Received]]
) -> list[_Arrival]:
    found: list[_Arrival] = []
    for step in range(last.step + 1, call.step + 1):
        for message in received.get(step, ()):
            piece = Carried("worker-results" if message.sender else "prompts", 0, call.step, call.step)
            found.append((piece, message.chars))
        row = agent.rows[step]
        if row.internal or step == call.step:
            continue
        if type(row) is ToolUse:
            name = row.name or UNNAMED_TOOL
            piece = Carried("worker-results" if row.sender else "tool-results", 0, step, call.step, name, row.target)
            found.append((piece, row.chars))
        elif type(row) is Event and row.chars:
            # The reply of a call whose input is not known.
            found.append((Carried("replies", 0, step, call.step), row.chars))
    return found


def _grow(stack: Stack, last: ContextCall, call: ContextCall, arrivals: list[_Arrival]) -> None:
    rest, reply = call.size - last.size, Carried("replies", 0, last.step, call.step)
    if last.tokens.output is not None and last.tokens.output_known:
        reply.tokens = min(rest, last.tokens.output)
        rest -= reply.tokens
        stack.push(reply)
    else:
        arrivals.insert(0, (reply, last.record.chars))
    all_sizes = unsized = 0
    for _, chars in arrivals:
        if chars is None:
            unsized += 1
        else:
            all_sizes += chars + _WRAPPING
    shared = min(rest, all_sizes)
    rest -= shared
    # Each takes its share of what is left, so that rounding loses no token.
    for piece, chars in arrivals:
        if chars is None:
            piece.tokens = rest // unsized
            rest, unsized = rest - piece.tokens, unsized - 1
        else:
            piece.tokens = shared * (chars + _WRAPPING) // all_sizes
            shared, all_sizes = shared - piece.tokens, all_sizes - chars - _WRAPPING
        stack.push(piece)
    if rest:
        stack.push(Carried("unseen", rest, call.step, call.step))


def _pay(stack: Stack, call: ContextCall, kinds: TokenKinds) -> None:
    tokens, rates, scale = call.tokens, call.rates or USUAL_RATES, call.scale / 1e6
    read, written = tokens.cache_read or 0, tokens.cache_write or 0
    for_an_hour = min(tokens.cache_write_1h, written) if tokens.cache_write_1h else 0
    read_usd = read * rates.cache_read * scale
    written_usd = ((written - for_an_hour) * rates.cache_write + for_an_hour * rates.cache_write_1h) * scale
    output_usd = (tokens.output or 0) * rates.output * scale
    # What is left, since input that may have been cached is estimated at the lowest rate.
    left = call.usd - call.fees - read_usd - written_usd - output_usd
    plain_usd = left if left > 0 and call.size > read + written else 0.0
    stack.pay(read, written, read_usd, written_usd, plain_usd)
    kinds.input += plain_usd
    kinds.cache_read += read_usd
    kinds.cache_write += written_usd
    kinds.output += output_usd
