"""What a source saw: a session, its agents and their steps. Times are epoch milliseconds, or None if not recorded."""

from typing import Literal, TypeAlias, final

from msgspec import Struct
from msgspec.structs import asdict, replace

from supervise.readers.kit.streaming import FileFaults
from supervise.record.journal import Spend, Tokens
from supervise.record.run_files import WorkerCounts
from supervise.record.steps import Compaction, Received, Stamp, TaggedStep, ToolUse
from supervise.record.text import Said

Ending: TypeAlias = Literal["done", "down", "cancelled"]

UNFINISHED_REPLY = "a reply was dropped or unfinished, so its usage is missing"
UNKNOWN_USAGE = "a line of unknown type has usage"


@final
class ModelCall(TaggedStep):
    at: Stamp
    tokens: Tokens | None = None
    model: str | None = None
    provider: str | None = None
    usd: float | None = None
    # Records with one id are one call, which counts for the first agent that has it.
    id: str | None = None
    cut_off: bool = False
    # False if the output count was written before the reply was over.
    is_final: bool = True
    # What changes its price: the service tier or speed, the region, and searches that the provider ran.
    tier: str | None = None
    region: str | None = None
    searches: int | None = None
    # Why `tokens` is missing or partial.
    incomplete: str | None = None
    ended_at: Stamp = None
    # It was not sent the agent's own context, as with an advisor's or a summariser's call.
    is_internal: bool = False
    # It stands for several calls, of which only the total is known.
    is_sum: bool = False
    # What went wrong, if the call failed. It is "" for a failure with no text.
    error: str | None = None

    # The characters of its text and reasoning.
    chars: int | None = None
    said: Said | None = None
    # A gateway gave its id to other calls too, so records with that id are not one call.
    id_is_reused: bool = False
    # The harness ran nothing of the reply, because of its form.
    is_rejected: bool = False
    # Where it says that tests pass. It is "" if it mentions a failure.
    claim: str | None = None

    @property
    def is_marker(self) -> bool:
        """Whether it stands for spend, or for a doubt about spend, and not for one call."""
        if self.is_sum or self.at is not None or self.model is not None:
            return self.is_sum
        return not (self.tokens and (self.tokens.input or self.tokens.output))

    def merged_with(self, later: "ModelCall") -> "ModelCall":
        """The call as two of its records tell it. The output count grows while a reply is written."""
        fullness = _fullness(later)
        counted = later if fullness >= _fullness(self) else self
        # A last record whose count is unreadable leaves the earlier count as it was: unfinished.
        is_final = self.is_final or (later.is_final and (counted is later or fullness[0] >= 0))
        cut_off = later.cut_off if later.is_final else self.cut_off
        merged = replace(counted, at=self.at, model=self.model, is_final=is_final, cut_off=cut_off)
        merged.chars, merged.said = self.chars or later.chars, self.said or later.said
        merged.claim = later.claim if self.claim is None else self.claim
        return merged


def _fullness(call: ModelCall) -> tuple[int, bool]:
    if call.tokens is None or call.tokens.output is None:
        return -1, call.tokens is not None
    return call.tokens.output, call.tokens.input is not None and not call.incomplete


# A step, or a message between steps.
Item: TypeAlias = ModelCall | ToolUse | Compaction | Received


class End(Struct, gc=False):
    at: int | None
    how: Ending
    # The answer, or the error.
    text: str | None = None


class Turn(Struct):
    started_at: int | None
    end: End | None = None
    # False if something other than a prompt began it, such as a worker's answer.
    has_prompt: bool = True


class Instruction(Struct):
    """A message to a worker after its task: a steer if the worker was busy, else a follow-up."""

    at: int | None
    text: str | None
    delivered: bool | None = None
    # Whether it began a new turn; None if the format does not say.
    resumes: bool | None = None
    # False if a worker that had finished would never read it.
    wakes: bool = True


class Agent(Struct):
    id: str = ""
    parent: str | None = None
    label: str | None = None
    task: str | None = None
    cwd: str | None = None
    agent_type: str | None = None
    # The id of the parent's tool call that started it.
    call_id: str | None = None
    # For the calls that name none.
    model: str | None = None
    provider: str | None = None
    started_at: int | None = None
    last_at: int | None = None
    steps: list[Item] = []
    # By its own transcript.
    turns: list[Turn] = []
    # The ends that its parent was told of.
    told: list[End] = []
    instructions: list[Instruction] = []
    # From when to when it waited for a person.
    waits: list[tuple[int | None, int | None]] = []
    # Where its messages were read, as `harness:path#agent`.
    transcript: str | None = None
    transcript_missing: bool = False
    # Its steps were read, although there are no messages to go back to.
    has_steps: bool = False
    # Its transcript stops where a model call must follow.
    awaits_reply: bool = False
    # The harness says that it is over, but not how or when.
    is_finished: bool = False
    # The harness's own doing, such as a summariser. It is no worker, and its calls are its parent's.
    is_internal: bool = False
    # Why it may have spent more than its calls show.
    losses: list[str] = []
    # Why lines of its transcript, of any kind, must be missing although none is damaged.
    lost_lines: list[str] = []
    # Why its steps are not shown, where its spawn, its end and its own workers still are.
    hidden_steps: str | None = None
    # False if it cannot have workers, so that its missing transcript hides none.
    may_spawn: bool = True
    # What its format never tells of it: for each reason, the `hides` of a `lost` row.
    unrecorded: dict[str, tuple[str, ...]] = {}

    @property
    def calls(self) -> list[ModelCall]:
        return [step for step in self.steps if type(step) is ModelCall]

    @property
    def end(self) -> End | None:
        return self.turns[-1].end if self.turns else None

    @property
    def was_read(self) -> bool:
        return self.has_steps or bool(self.transcript)

    def copy(self) -> "Agent":
        """One that can be changed without harm to this one. The steps themselves are shared."""
        lists = {name: list(value) for name, value in asdict(self).items() if isinstance(value, list)}
        turns = [replace(turn, end=turn.end and replace(turn.end)) for turn in self.turns]
        return replace(self, **lists | {"turns": turns})


class Rest(Struct):
    """What a harness's total for one model has beyond the calls that were read."""

    # None for the run's total, whose rest is then of the agents that have no total of their own.
    agent: str | None
    at: Stamp
    model: str | None
    tokens: Tokens
    # Why the total is a floor, if `tokens` is marked as one. What its agents' calls lack makes it none.
    reason: str | None = None
    provider: str | None = None
    usd: float | None = None


class Session(Struct):
    harness: str
    # The root comes first.
    agents: list[Agent]
    version: str | None = None
    title: str | None = None
    # The harness's own closing figure for all the calls.
    total_usd: float | None = None
    # That figure by model, with the tokens that it paid for.
    model_totals: dict[str, Spend] | None = None
    rests: list[Rest] = []
    # The run went on after that figure, or a part of it is lost. A loss or a rest must say why.
    total_is_floor: bool = False
    # Where the workers are not among the agents.
    worker_counts: WorkerCounts | None = None
    records_steers: bool = True
    records_cut_offs: bool = True
    # If not, a worker that ends as `done` may have failed or been cancelled.
    records_failures: bool = True
    # If not, a cancelled worker looks like one that finished, and a follow-up like a new worker.
    records_cancels: bool = True
    # If not, a tool call may have edited a file without saying so.
    records_edits: bool = True
    # If not, the run began some time before the root's `started_at`, and its wall is a floor.
    records_start: bool = True
    # If not, a worker's turns are found from the instructions sent to it.
    records_turn_starts: bool = True
    # Calls that this harness is known to make and never record, in a few words: "Crew's routing calls".
    unrecorded_calls: str | None = None
    # What could not be read of each file, with the id of the agent whose spend it may hide, or "" for any agent.
    faults: list[tuple[str, FileFaults]] = []


def latest(*times: int | None) -> int | None:
    return max((at for at in times if at is not None), default=None)


def version_of(text: str | None) -> tuple[int, ...]:
    """`2.1.75-beta` as (2, 1, 75); empty if it is no version."""
    parts = (text or "").partition("-")[0].split(".")
    return tuple(map(int, parts)) if all(part.isdecimal() and len(part) < 10 for part in parts) else ()
