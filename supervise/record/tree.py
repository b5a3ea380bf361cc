"""A run after parsing. The report, the findings, the timeline and rollout rows all come from this."""

from collections.abc import Collection, Iterator
from typing import TypeAlias

from msgspec import Struct, msgpack

from supervise.base.findings import Note
from supervise.base.measured import Measured, Reason, Unavailable, not_applicable
from supervise.record.bundle import Bundle
from supervise.record.journal import ContextRow, Event, JournalStep, Spend
from supervise.record.run_files import Judge, State, WorkerTotal
from supervise.record.steps import Received, ToolUse

# Start and end; no end means that the worker never closed.
Period: TypeAlias = tuple[int, int | None]

NO_OWN_TRANSCRIPT = "the session's own transcript is missing or empty"
NO_SUPERVISOR = not_applicable("a solo run has no supervisor")
_FATE_BY_STATUS = {None: "unsettled", "cancelled": "cancelled", "down": "failed"}
_FATE_BY_VERDICT = {None: "finished", True: "passed", False: "rejected"}


class Steer(Struct, gc=False):
    at: str | float | None
    message: str | None
    # None when the writer itself did not know.
    delivered: bool | None = False


class WorkerFiles(Struct):
    """What one worker's log, inbox and patch say."""

    stem: str
    has_log: bool = False
    # Why figures that rest on these files are floors.
    damage: str | None = None
    # Becomes `damage` if the worker or the run has ended.
    cut_off: str | None = None
    claimed_id: str | None = None
    cwd: str | None = None
    started_at: int | None = None
    finished_at: int | None = None
    has_finished: bool = False
    # The times of all its lines are seldom needed, and as MessagePack they take a third of the memory.
    packed_stamps: bytes | None = None
    passed: bool | None = None
    patch_bytes: int | None = None
    changed: list[str] | None = None
    evidence_bytes: int = 0
    # Only its excerpt is ever shown.
    evidence: str | None = None
    error: str | None = None
    steers: dict[object, Steer] = {}
    messages_up: int = 0

    @property
    def stamps(self) -> list[str | float | None]:
        return msgpack.decode(self.packed_stamps) if self.packed_stamps else []


class Node(Struct, eq=False):
    """The root or a worker."""

    id: str
    label: str
    spawn: Event
    parent_id: str | None = None
    children: list["Node"] = []
    depth: int = 0
    spawned_at: int | None = None
    ended_at: int | None = None
    # None when a spawn, follow-up or close has no readable time.
    periods: list[Period] | None = None
    # What each follow-up asked, where that is recorded.
    later_tasks: list[str | None] = []
    # The closes that count, one for each period that ended. The last is `outcome`, unless more work followed.
    closes: list[Event] = []
    outcome: Event | None = None
    # `done`, `down`, `cancelled` or the journal's own word; None if it never closed.
    status: str | None = None
    settled: bool = False
    # Its settle's verdict, else its log's.
    passed: bool | None = None
    # The node's own spend, as `metered` rows.
    records: list[Event] = []
    # What the parent tree says that a manager and the managers below it metered in all.
    metered_copies: list[Spend] = []
    # Those of its records that hold the rest of a known total. They alone say whether that total is a floor.
    rests: tuple[Event, ...] = ()
    spend_source: str | None = None
    model: str | None = None
    cwd: str | None = None
    task: str | None = None
    result: str | None = None
    transcripts: list[str] = []
    # In the journal's order. Its model calls are among its `records` too, and its tool calls are its `tools`.
    steps: list[JournalStep] = []
    tools: list[ToolUse] = []
    # Each message that it received, with the number of steps before it.
    received: list[tuple[int, Received]] = []
    # Whether its steps were recorded, so that having none means that it took none.
    has_steps: bool = False
    tool_calls: int | None = None
    tool_errors: int | None = None
    edited: list[str] | None = None
    # Some of its tool calls may be missing.
    lacks_activity: bool = False
    # Why its model calls are known only as sums.
    lacks_calls: str | None = None
    # Its writer would not have recorded its end, so having none does not mean that it is live.
    lacks_outcome: bool = False
    steers: dict[object, Steer] = {}
    files: WorkerFiles | None = None
    # Such as ` #2`, where other workers have its name.
    name_ending: str = ""

    def __repr__(self) -> str:
        return f"Node(id={self.id!r}, label={self.label!r})"

    @property
    def follow_ups(self) -> int:
        return len(self.later_tasks)

    @property
    def error(self) -> str | None:
        if self.files and self.files.error:
            return self.files.error
        return self.outcome.reason if self.outcome and self.status == "down" else None

    @property
    def agent_type(self) -> str | None:
        return "supervisor" if self.parent_id is None else self.spawn.agent_type

    @property
    def has_short_log(self) -> bool:
        files = self.files
        return files is not None and not files.has_finished and files.started_at is not None and self.status == "done"

    @property
    def fate(self) -> str:
        """`unsettled`, `cancelled`, `failed`, `rejected`, `passed`, or `finished` with no verdict."""
        return _FATE_BY_STATUS.get(self.status) or _FATE_BY_VERDICT[self.passed]

    @property
    def name(self) -> str:
        """What tables call the worker: its log's stem, else its label."""
        return self.files.stem if self.files else self.label

    @property
    def changed(self) -> list[str] | None:
        """The paths it changed, by its patch or else by its edit calls."""
        if self.files and self.files.changed is not None:
            return self.files.changed
        return None if self.lacks_activity else self.edited


class Journal(Struct):
    """The chosen run of a journal."""

    root: Node
    workers: list[Node]
    nodes: dict[str, Node]
    events: list[Event]
    # Ids that belong to the journal's other runs.
    foreign: set[str]
    # By node, the steps that came sorted out in `JournalRows`, and so are not among the events.
    steps: dict[str, list[ContextRow]] = {}
    away: list[tuple[int, int]] = []
    # Its last `run-summary` row.
    summary: Event | None = None
    # Why rows may be missing, by what they would have told: spend, spawns, closes and follow-ups, steers, the wall.
    lost_spend: list[str] = []
    lost_workers: list[str] = []
    lost_ends: list[str] = []
    lost_steers: list[str] = []
    lost_time: list[str] = []
    # Why rows have no times.
    untimed: list[str] = []
    # Why the run may have begun before its first time, and why a worker that is `done` may not have finished.
    lost_start: list[str] = []
    lost_failures: list[str] = []
    # Why only the counts of follow-ups and of cancels are in doubt, and why more files may have been edited.
    lost_follow_ups: list[str] = []
    lost_cancels: list[str] = []
    lost_edits: list[str] = []
    # Kinds of call that its writer never records. They make no floors, or no figure of its runs would be exact.
    unrecorded_calls: list[str] = []
    # Why any node's own spend may be short.
    lost_anywhere: str | None = None
    # A torn last line, which is a loss only if the run has ended.
    cut_off: str | None = None
    # Holds what the run's known total has beyond its nodes' records. It is no node of the tree.
    rest: Node | None = None
    # The nodes that have `rests`, that one included.
    completed: list[Node] = []

    @property
    def spenders(self) -> Collection[Node]:
        return [*self.nodes.values(), self.rest] if self.rest else self.nodes.values()

    def rows(self) -> Iterator[tuple[str | None, JournalStep]]:
        """Each with its node's id."""
        yield from ((event.id, event) for event in self.events)
        yield from (
            (key, step) for key, steps in self.steps.items() for step in steps if not isinstance(step, Received)
        )

    def shares_rest(self, node: Node) -> bool:
        """Whether the node may have spent some of the run's rest."""
        return self.rest is not None and not node.rests

    @property
    def rest_is_workers(self) -> bool:
        return self.rest is not None and not self.shares_rest(self.root)


class Steering(Struct):
    """Steers by the name of the worker they were sent to."""

    by_worker: list[tuple[str, list[Steer]]]
    messages_up: int
    why_partial: list[Reason]

    @property
    def steers(self) -> list[Steer]:
        return [steer for _, sent in self.by_worker for steer in sent]


class Traits(Struct, gc=False):
    """What a run can tell, beyond what follows from the artifacts that it has."""

    has_supervisor: bool
    # Whether spawning nobody deserves a finding.
    expects_workers: bool
    # Whether the supervisor passes or fails its workers, and gives its own verdict on the run.
    gives_verdicts: bool
    has_folder: bool
    is_graded: bool
    # Whether a score alone grades it, however it ended.
    needs_score: bool


class Account(Struct, kw_only=True):
    """What the run, its runner and its judge say of it, whichever files they said it in."""

    is_empty: bool
    state: State
    state_source: str
    instance_id: str | None
    arm: str | None
    status: Measured[str]
    verdict: Measured[str]
    delivered: Measured[bool]
    # Why the run broke off, if it did.
    fault: str | None
    timed_out: bool
    end_reason: str | None
    # Whether anything shows that the run's files are no longer being written.
    has_ended: bool
    # Still going, for all that is known, and so neither passed nor failed.
    is_pending: bool
    # What the runner or Runtime counted, to check the journal by.
    worker_count: int | None
    settled_count: int | None
    ended_nodes: list[str]
    runtime_total: Spend | None
    runner_finished: bool
    runner_wall_ms: Measured[int]
    worker_total: WorkerTotal | None
    worker_total_source: str
    steer_calls: Measured[int]
    verify_pass: Measured[bool]
    verify_rc: Measured[int]
    judge: Measured[Judge]
    judge_source: str | None


class Tree(Struct):
    bundle: Bundle
    traits: Traits
    account: Account
    journal: Measured[Journal]
    # Empty, where `workers` is unavailable.
    known_workers: list[Node]
    unmatched_files: list[WorkerFiles]
    steering: Steering
    evidence_bytes: Measured[int]
    cut_off_replies: Measured[int]
    judge_calls: Measured[list[Event]]
    notes: list[Note]

    @property
    def root(self) -> Measured[Node]:
        return self.journal if isinstance(self.journal, Unavailable) else self.journal.root

    @property
    def workers(self) -> Measured[list[Node]]:
        """Every node but the root, in spawn order."""
        return self.journal if isinstance(self.journal, Unavailable) else self.journal.workers
