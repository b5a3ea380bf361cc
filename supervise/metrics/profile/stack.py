"""An agent's context as a stack of pieces, which every call pays for by position.

A rate that covers a piece and all below it is noted on that piece alone, and handed down when the piece leaves.
So a call takes two searches, however many pieces it pays for.
"""

from bisect import bisect_left

from msgspec import Struct

from supervise.base.causes import Cause


class Carried(Struct, gc=False):
    """A piece. Its dollars and calls are final once it has left the stack."""

    cause: Cause
    tokens: int
    # The index of its tool call or reply, else `first_call`: that of the first call that carried it.
    step: int
    first_call: int
    tool: str | None = None
    target: str | None = None
    carried_calls: int = 0
    usd: float = 0.0
    # Dollars for each of its tokens, and each token below it, that are not yet in `usd`.
    owed: float = 0.0


class Stack:
    def __init__(self) -> None:
        # All that were ever pushed, in order.
        self.pieces: list[Carried] = []
        self._held: list[Carried] = []
        # Where each held piece begins, and where the last one ends.
        self._edges = [0]
        self._calls = 0

    def push(self, piece: Carried) -> None:
        if piece.tokens > 0:
            piece.carried_calls = -self._calls
            self.pieces.append(piece)
            self._held.append(piece)
            self._edges.append(self._edges[-1] + piece.tokens)

    def shrink_to(self, size: int) -> None:
        """Takes tokens off the newest pieces."""
        held, edges = self._held, self._edges
        while edges[-1] > size:
            piece, start = held[-1], edges[-2]
            if start < size:
                piece.usd += piece.owed * (edges[-1] - size)
                edges[-1] = size
                return
            piece.usd = max(0.0, piece.usd + piece.owed * (edges.pop() - start))
            piece.carried_calls += self._calls
            held.pop()
            if held:
                held[-1].owed += piece.owed

    def pay(self, read: int, written: int, read_usd: float, written_usd: float, plain_usd: float) -> None:
        """One call: cache reads lie at the front, then writes, then plain input."""
        self._calls += 1
        size, cached = self._edges[-1], read + written
        if cached > size:
            # Counts that cannot be right. Their dollars are spread evenly.
            self._held[-1].owed += (read_usd + written_usd) / size
            return
        plain_rate = plain_usd / (size - cached) if size > cached else 0.0
        written_rate = written_usd / written if written else plain_rate
        self._held[-1].owed += plain_rate
        if written:
            self._pay_front(cached, written_rate - plain_rate)
        if read:
            self._pay_front(read, read_usd / read - written_rate)

    def _pay_front(self, tokens: int, rate: float) -> None:
        last = bisect_left(self._edges, tokens) - 1
        self._held[last].usd += rate * (tokens - self._edges[last])
        if last:
            self._held[last - 1].owed += rate
