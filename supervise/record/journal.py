"""The rows of a journal. docs/reference/journal.md describes them for people who write one."""

from collections.abc import Iterator
from itertools import count
from typing import Annotated, TypeAlias, final

from msgspec import UNSET, Meta, Struct, UnsetType, field, json
from msgspec.structs import replace

from supervise.base import limits
from supervise.record.steps import Compaction, Received, ToolUse

TokenCount = Annotated[int, Meta(ge=0, le=limits.TOKENS)]
Amount = Annotated[float, Meta(ge=0, le=limits.DOLLARS)]
Score = Annotated[float, Meta(ge=-limits.DOLLARS, le=limits.DOLLARS)]


class Row(Struct, rename="camel", omit_defaults=True, gc=False):
    """A JSON object with camelCase keys, of which only the declared ones are decoded."""


class Tokens(Row):
    """`input` includes cache reads and writes; `output` includes reasoning."""

    input: TokenCount | None = None
    output: TokenCount | None = None
    cache_read: TokenCount | None = None
    cache_write: TokenCount | None = None
    cache_write_1h: TokenCount | None = field(default=None, name="cacheWrite1h")
    reasoning: TokenCount | None = None
    tokens_known: bool | None = True
    output_known: bool | None = True
    cache_breakdown_known: bool | None = True

    def mark_garbled(self, names: set[str]) -> None:
        # Without its cached part, the input would all be priced as fresh.
        if names & {"cache_read", "cache_write", "cache_write_1h"}:
            self.input = None


class Spend(Row):
    tokens: Tokens | None = None
    # Unset when the writer keeps no dollars at all; None when its figure is unusable.
    usd: Amount | UnsetType | None = UNSET
    usd_estimated: Amount | None = None
    tokens_known: bool | None = True
    usd_known: bool | None = True
    # In a harness's total for a model: the searches that it paid for.
    searches: TokenCount | None = None

    def mark_garbled(self, names: set[str]) -> None:
        # Any part of the amount may be an estimate, so none passes for recorded.
        if "usd_estimated" in names:
            self.usd_estimated = self.usd or None


class Verdict(Row):
    valid: bool | None = None
    score: Score | None = None


class Identity(Row):
    profile_digest: str | None = None


class ReceiptModel(Row):
    id: str | None = None


class Receipt(Row):
    model: ReceiptModel | None = None


class ProviderModel(Row):
    models: list[str] = []


class Closing(Row):
    """What a run says at its end."""

    delivered: bool | None = None
    spent_usd: Amount | None = None
    covers_every_call: bool | None = False
    # The run may have spent more.
    is_floor: bool | None = False
    # The same total by model, where the harness splits it.
    models: dict[str, Spend] | None = None


class WorkerCounts(Row):
    """All that is known of workers that the journal does not list."""

    spawned: TokenCount | None = None
    done: TokenCount | None = None
    down: TokenCount | None = None
    cancelled: TokenCount | None = None
    depth: TokenCount | None = None


@final
class Event(Row):
    kind: str | None = None
    id: str | None = None
    at: str | float | None = None
    # Where the row stands in its file or, in `JournalRows`, among its agent's steps. It is never written.
    line: int = 0
    # Runtime's envelopes
    root: str | None = None
    event: "Event | None" = None
    events: "list[Event] | None" = None
    # spawned
    parent: str | None = None
    label: str | None = None
    owned_tree_root: str | None = None
    identity: Identity | None = None
    task: str | None = None
    cwd: str | None = None
    records: list[str] | None = None
    agent_type: str | None = None
    # settled, cancelled, reconciled
    status: str | None = None
    verdict: Verdict | str | None = None
    spent: Spend | None = None
    reason: str | None = None
    result: str | None = None
    # metered, materialized
    spend: Spend | None = None
    model: str | None = None
    provider: str | None = None
    provider_model: ProviderModel | None = None
    receipt: Receipt | None = None
    truncated: bool | None = None
    # The harness ran nothing of the reply, because of its form.
    rejected: bool | None = None
    # The service tier or speed, such as `priority` or `fast`; None is the standard one.
    tier: str | None = None
    region: str | None = None
    # Searches that the provider ran during the call.
    searches: TokenCount | None = None
    # A step outside the node's own context, such as a summariser's call. It is not one of its consecutive calls.
    internal: bool | None = None
    # No call was made: the row stands for a measured zero, or for spend that is missing.
    marker: bool | None = None
    # `node` or `run`: its spend is the rest of that one's known total, beyond all other rows.
    completes: str | None = None
    # Its place among the node's steps. It only keeps two steps that look alike from passing for a repeat.
    step_index: int | None = None
    # lost: rows of this node are missing, for `reason`. What they may have held; by default anything.
    hides: list[str] | None = None
    # steer
    message: str | None = None
    request_id: str | None = None
    delivered: bool | None = None
    # away, metered, tool
    until: str | float | None = None
    # tool, which also has `status` and `edited`. A model call that failed has `status` and `error` too.
    name: str | None = None
    target: str | None = None
    digest: str | None = None
    error: str | None = None
    # In a run's summary: what its error calls itself.
    error_name: str | None = None
    does: list[str] | None = None
    refused: bool | None = None
    error_digest: str | None = None
    failures: str | None = None
    # metered, tool: the sentence in which a reply or a handed-in answer says that tests pass
    claim: str | None = None
    reached: str | None = None
    copied: str | None = None
    # The id of a model call or a tool call. In a `spawned` row, that of the tool call which started the worker.
    call_id: str | None = None
    # metered, tool, received: the size of the text, and the worker whose answer it is
    chars: TokenCount | None = None
    sender: str | None = field(default=None, name="from")
    wait: str | None = None
    # activity
    tool_calls: TokenCount | None = None
    tool_errors: TokenCount | None = None
    edited: list[str] | None = None
    # run-summary, which also has `status`, `error`, `cwd` and `until`
    title: str | None = None
    total: Closing | None = None
    worker_counts: WorkerCounts | None = None

    def mark_garbled(self, names: set[str]) -> None:
        # The call must not pass for one on standard terms, with no searches.
        if self.spend and not self.spend.usd and names & {"tier", "region", "searches"}:
            self.spend.tokens_known, self.reason = False, "a call's tier, region or count of searches is unreadable"
            self.tier = "unknown" if "tier" in names else self.tier


# A model call, as a `metered` row, or a step of another kind.
JournalStep: TypeAlias = Event | ToolUse | Compaction
ContextRow: TypeAlias = JournalStep | Received
# The kinds of row that `step_in` reads.
STEP_KINDS = ("tool", "compacted", "received")


def step_in(row: Event) -> ToolUse | Compaction | Received:
    if row.kind == "received":
        return Received(row.at, row.chars, row.sender)
    if row.kind == "compacted":
        return Compaction(row.at, bool(row.internal))
    status, edited = "error" if row.status in ("failed", "down") else row.status, tuple(row.edited or ())
    tool = ToolUse(row.name, row.at, row.until, status, edited, row.target, row.digest, row.error, bool(row.internal))
    tool.does, tool.refused = tuple(row.does or ()), bool(row.refused)
    tool.id, tool.chars, tool.sender, tool.wait = row.call_id, row.chars, row.sender, row.wait
    tool.error_digest, tool.failures, tool.claim = row.error_digest, row.failures, row.claim
    tool.reached, tool.copied = row.reached, row.copied
    return tool


def _row_of(agent: str, step: ContextRow) -> Event:
    if type(step) is Event:
        return replace(step, line=0)
    if type(step) is Compaction:
        return Event("compacted", agent, step.at)
    if type(step) is Received:
        return Event("received", agent, step.at, chars=step.chars, sender=step.sender)
    row = Event("tool", agent, step.at, until=step.until, status=step.status, internal=step.internal or None)
    row.name, row.target, row.digest, row.error = step.name, step.target, step.digest, step.error
    row.edited, row.does, row.refused = list(step.edited) or None, list(step.does) or None, step.refused or None
    row.call_id, row.chars, row.sender, row.wait = step.id, step.chars, step.sender, step.wait
    row.error_digest, row.failures, row.claim = step.error_digest, step.failures, step.claim
    row.reached, row.copied = step.reached, step.copied
    return row


class JournalRows(Struct, frozen=True):
    """A journal as a built-in source has just made it. It becomes JSON only if its bundle leaves the program."""

    opening: list[Event]
    # By agent, in order. They are nearly all of a journal, and need no sorting out.
    steps: dict[str, list[ContextRow]]
    closing: list[Event]
    summary: Event | None = None

    @property
    def last_rows(self) -> list[Event]:
        return [*self.closing, self.summary] if self.summary else self.closing

    def __len__(self) -> int:
        return len(self.opening) + sum(map(len, self.steps.values())) + len(self.last_rows)

    def encoded(self) -> bytes:
        return json.Encoder().encode_lines(self.rows())

    def rows(self, *, numbers_steps: bool = True) -> Iterator[Event]:
        """Copies, which the caller may change."""
        yield from (replace(row, line=0) for row in self.opening)
        for agent, steps in self.steps.items():
            indexes = count()
            for step in steps:
                row = _row_of(agent, step)
                if numbers_steps and type(step) is not Received:
                    row.step_index = next(indexes) or None
                yield row
        yield from (replace(row, line=0) for row in self.last_rows)
