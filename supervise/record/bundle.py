"""Everything the analyzer may know about a run: bytes that were already read, or why they were not."""

from collections.abc import Mapping
from typing import Literal, TypeAlias

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import astuple, force_setattr

from supervise.base.findings import Note
from supervise.base.measured import Unavailable, broken, missing, not_applicable
from supervise.base.prices import Price
from supervise.record.journal import JournalRows

Artifact: TypeAlias = bytes | Unavailable
Folder: TypeAlias = Mapping[str, Artifact] | Unavailable
RunKind: TypeAlias = Literal["supervised", "solo", "session"]


class StoredSession(Struct, frozen=True):
    """A session in a harness's store that may be a worker's, with its child sessions' rows in `journal`."""

    directory: str
    created_at: int
    transcript: str
    journal: bytes


class Bundle(Struct, frozen=True, kw_only=True):
    """One run's artifacts. An artifact that is left out is one this kind of run never has."""

    run_ref: str
    # Never `JournalRows` in a bundle that `read` gives, or that a plug-in makes.
    journal: Artifact | JournalRows
    journal_name: str = "journal.jsonl"
    # Shorthand for the four facts below it, each of which can also be stated alone.
    kind: RunKind = "supervised"
    has_supervisor: bool | UnsetType = UNSET
    expects_workers: bool | UnsetType = UNSET
    gives_verdicts: bool | UnsetType = UNSET
    has_folder: bool | UnsetType = UNSET
    # Only a score grades it: one counts however the run ended, and a run with none is ungraded even if it failed.
    needs_score: bool = False

    instance_id: str | None = None
    arm: str | None = None
    rep: int | None = None
    tag: str | None = None
    harness: str | None = None
    harness_version: str | None = None
    supervisor_id: str | None = None
    # Which run to take from a journal that holds several; by default the last to start.
    root_id: str | None = None

    state: Artifact = not_applicable("this run has no state.json")
    brain_log: Artifact = not_applicable("this run does not record cut-off replies")
    driver_log: Artifact = not_applicable("this run has no driver.log")
    worker_files: Folder = not_applicable("this run keeps no worker logs or patches")
    worker_files_ref: str | None = None
    # By file name, where text was masked or left out: the bytes that a patch, or the evidence in a log, had before.
    original_sizes: tuple[tuple[str, int], ...] = ()
    coordination_log: Artifact = not_applicable("this run has no coordination log")
    steer_files: Folder = not_applicable("this run has no steers/ folder")
    runtime_result: Artifact = not_applicable("this is no Runtime run")
    runtime_failure: Artifact = not_applicable("this is no Runtime run")
    result: Artifact = not_applicable("this run has no verify step")
    judge: Artifact = not_applicable("this run has no judge")
    judge_source: str | None = None
    # A grader's model calls, as `metered` rows.
    judge_calls: Artifact = not_applicable("this run records no grader's calls")
    patch: Artifact = not_applicable("this run delivers no patch")
    patch_ref: str | None = None
    stored_sessions: list[StoredSession] | Unavailable = not_applicable("no harness store was searched")
    # Node ids, each with where its transcript is. Not in the journal, which could then name any file or URL.
    transcripts: tuple[tuple[str, str], ...] = ()

    notes: tuple[Note, ...] = ()
    # None until prices have been looked up; after that, a model that is not here has no price.
    prices: dict[str, Price] | None = None
    read_at: int | None = None

    def __post_init__(self) -> None:
        """Plug-ins and earlier releases give a reason with no kind, and tell an absent file by their wording."""
        for name, value in zip(self.__struct_fields__, astuple(self), strict=True):
            if type(value) is Unavailable and value.kind is None:
                force_setattr(self, name, _with_kind(value))
        if isinstance(self.steer_files, dict):
            force_setattr(self, "steer_files", {name: _with_kind(file) for name, file in self.steer_files.items()})


def _with_kind(artifact: Artifact) -> Artifact:
    if not isinstance(artifact, Unavailable) or artifact.kind:
        return artifact
    return (missing if " is absent" in artifact.unavailable else broken)(artifact.unavailable)
