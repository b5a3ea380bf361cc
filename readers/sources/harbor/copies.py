"""Which trials and trajectories are copies of others."""

import re
from collections.abc import Hashable
from functools import partial

import msgspec
from msgspec import Struct

from supervise.base.lines import read_document
from supervise.base.measured import Unavailable, or_none
from supervise.readers.kit.artifacts import for_each, join, read_artifact
from supervise.readers.kit.copies import Holding, find_copies, namesakes, nearest_first
from supervise.readers.sources.harbor.files import TRAJECTORY, has_trial_name, head
from supervise.readers.stores.base import Store

_TRIAL_NAME = re.compile(rb'"trial_name"\s*:\s*"([^"]+)"')
_SESSION_ID = re.compile(rb'"session_id"\s*:\s*"([^"]+)"')


class _Record(Struct):
    """What tells one trial from another, in its config or its result."""

    id: str | None = None
    job_id: str | None = None
    started_at: str | None = None
    agent: object = None


def copied_trials(store: Store, folders: list[str]) -> dict[str, str]:
    """From each copy to the trial that stands for it. Of two alike, the first stays."""
    names = {folder: _trial_name(store, folder) for folder in folders}
    return find_copies(for_each(store, namesakes(names), lambda folder: _held_by_trial(store, folder, names[folder])))


def _trial_name(store: Store, folder: str) -> str | None:
    if has_trial_name(name := folder.rpartition("/")[2]):
        return name
    named = (_TRIAL_NAME.search(head(store, join(folder, file))) for file in ("config.json", "result.json"))
    return next((found[1].decode(errors="replace") for found in named if found), None)


def _held_by_trial(store: Store, folder: str, name: str | None) -> Holding:
    """A copy that was made before the trial ended has only its config's marks."""
    marks: set[Hashable] = set()
    for file in ("config.json", "result.json"):
        record = or_none(read_document(read_artifact(store, join(folder, file), file), file, _Record))
        # A person may give two trials one name, so it proves nothing without an id.
        if record and (record.id or record.job_id or has_trial_name(name or "")):
            marks.add((name, file, msgspec.json.encode(record, order="sorted")))
    trajectory = or_none(read_artifact(store, join(folder, TRAJECTORY), TRAJECTORY))
    return Holding(marks, (len(trajectory or b""), len(store.list(join(folder, "agent")) or ())))


def copied_trajectories(store: Store, files: dict[str, int], trials: list[str]) -> set[str]:
    """Of the files that stand alone, each given with how many others it has beside it as its parts."""
    if not files:
        return set()
    # Of two alike, a trial's own stays, since the trial has the verdict.
    paths = [*(join(folder, TRAJECTORY) for folder in trials), *nearest_first(files)]
    alike = namesakes(for_each(store, paths, partial(session_of, store)))
    marks = for_each(store, alike, partial(_steps_in, store))
    held = {path: Holding(own, (path not in files, files.get(path, 0))) for path, own in marks.items()}
    return find_copies(held).keys() & files.keys()


def session_of(store: Store, path: str) -> str | None:
    """Empty if the trajectory does not begin with its session's id, and None if there is no such file."""
    start = head(store, path)
    return found[1].decode(errors="replace") if (found := _SESSION_ID.search(start)) else "" if start else None


def _steps_in(store: Store, path: str) -> set[Hashable]:
    from supervise.readers.sources.harbor.trajectory import load

    trajectory = load(store, path)
    if isinstance(trajectory, Unavailable):
        return set()
    # Some writers give every run the same word for an id, and a repetition may take the very same steps.
    has_id = any(character.isdigit() for character in trajectory.session_id or "")
    if not has_id and not any(step.timestamp for step in trajectory.steps):
        return set()
    run = trajectory.session_id, trajectory.trajectory_id, trajectory.agent.name, trajectory.agent.model_name
    return {hash((run, msgspec.json.encode(step))) for step in trajectory.steps}
