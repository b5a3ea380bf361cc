"""One pass over an agent's steps that finds loops, rejected replies, cache misses and large results. It prices nothing.

A step is known by its index in `StepPatterns.rows`.
"""

from collections import Counter
from typing import cast

from msgspec import Struct

from supervise.base.times import instant
from supervise.record.journal import Event, JournalStep, Tokens
from supervise.record.steps import WRITE, ToolUse
from supervise.record.tree import Node, Tree

FREE_ATTEMPTS = 2
_SMALLEST_CACHED_INPUT = 10_000
_LARGE_GROWTH = 20_000


class Loop(Struct, gc=False):
    """The failures of one tool call, and for each the model call that made it."""

    attempts: list[int] = []
    calls: list[int | None] = []


class Miss(Struct, gc=False):
    previous: int
    call: int
    lost_tokens: int


class Growth(Struct, gc=False):
    tools: list[int]
    call: int
    tokens: int


class StepPatterns(Struct):
    rows: list[JournalStep]
    loops: list[Loop] = []
    rejected: list[int] = []
    misses: list[Miss] = []
    growths: list[Growth] = []
    peak_context: int = 0
    # Why a loop or a miss may have gone unseen.
    reasons: dict[str, None] = {}

    def call(self, index: int) -> Event:
        return cast(Event, self.rows[index])

    def tool(self, index: int) -> ToolUse:
        return cast(ToolUse, self.rows[index])


def step_rows(node: Node, tree: Tree) -> list[JournalStep]:
    """A reader writes rows as they happened. Any other journal may hold them in any order."""
    if tree.traits.has_folder and all(instant(row.at) is not None for row in node.steps):
        return sorted(node.steps, key=lambda row: instant(row.at) or 0)
    return node.steps


def tokens_of(row: Event) -> Tokens:
    return (row.spend and row.spend.tokens) or Tokens()


def scan_steps(node: Node, tree: Tree) -> StepPatterns:
    scan = StepPatterns(step_rows(node, tree))
    if node.tool_errors and _has_repeated_failure(node.tools):
        _find_loops(scan)
    _follow_context(scan)
    return scan


def _has_repeated_failure(tools: list[ToolUse]) -> bool:
    failures = Counter([(tool.name, tool.digest) for tool in tools if tool.status == "error"])
    return max(failures.values(), default=0) > FREE_ATTEMPTS


def _find_loops(scan: StepPatterns) -> None:
    failing: dict[tuple[str | None, str | None], Loop] = {}
    call = None
    for index, row in enumerate(scan.rows):
        if row.internal:
            continue
        if type(row) is not ToolUse:
            call = index if type(row) is Event else call
        elif row.refused:
            continue
        elif row.status == "error" and row.name:
            loop = failing.get((row.name, row.digest)) or Loop()
            # A command can write and then fail. That is an edit for every loop but its own.
            if WRITE in row.does:
                failing.clear()
            failing[row.name, row.digest] = loop
            loop.attempts.append(index)
            loop.calls.append(call)
            if len(loop.attempts) == FREE_ATTEMPTS + 1:
                if row.digest:
                    scan.loops.append(loop)
                else:
                    scan.reasons["failed tool calls have no digest to tell repeats by"] = None
        elif WRITE in row.does or (row.edited and row.status == "ok"):
            failing.clear()
        elif failing and row.status == "ok":
            failing.pop((row.name, row.digest), None)


def _tools_between(rows: list[JournalStep], first: int, last: int) -> list[int]:
    return [index for index in range(first, last) if type(rows[index]) is ToolUse and not rows[index].internal]


def _follow_context(scan: StepPatterns) -> None:
    """Compares each call with the one before, unless the context was started afresh between them."""
    last: Tokens | None = None
    model, previous, before = None, 0, 0
    for index, row in enumerate(scan.rows):
        if type(row) is ToolUse or row.internal:
            continue
        if type(row) is Event and row.rejected:
            scan.rejected.append(index)
        if type(row) is not Event or row.spend is None or (tokens := row.spend.tokens) is None:
            last = None
            continue
        if not (size := tokens.input) or not (tokens.tokens_known and row.spend.tokens_known):
            last = None
            continue
        if size > scan.peak_context:
            scan.peak_context = size
        if last is not None and size >= before and row.model == model:
            if before >= _SMALLEST_CACHED_INPUT and (last.cache_read or last.cache_write):
                if tokens.cache_read is None or not tokens.cache_breakdown_known:
                    scan.reasons["a call does not say how much of its input was cached"] = None
                elif 2 * tokens.cache_read < before:
                    scan.misses.append(Miss(previous, index, before - tokens.cache_read))
            grown = size - before - (last.output or 0)
            if grown >= _LARGE_GROWTH and (tools := _tools_between(scan.rows, previous, index)):
                scan.growths.append(Growth(tools, index, grown))
        last, model, previous, before = tokens, row.model, index, size
