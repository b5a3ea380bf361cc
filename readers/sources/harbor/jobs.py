"""A job's trials, each with its place in the round. Harbor records no repetition, so they are numbered here."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from hashlib import blake2b
from math import inf
from typing import NamedTuple

import msgspec

from supervise.base.measured import Unavailable, or_none
from supervise.base.text import encodable
from supervise.base.times import instant
from supervise.readers.kit.artifacts import for_each
from supervise.readers.source import RunCell
from supervise.readers.sources.harbor.plan import missing_trials
from supervise.readers.sources.harbor.records import Trial, read_trial_records
from supervise.readers.stores.base import Store


class _Place(NamedTuple):
    folder: str
    job: str
    task: str | None
    arm: str | None
    settings: str | None


def cells_of(store: Store, jobs: dict[str, list[str]]) -> dict[str, RunCell]:
    """From each job's trial folders to each trial's cell. A tag is given only where an arm's name would be shared."""
    places = [place for job, folders in jobs.items() for place in _places(store, job, folders)]
    settings: dict[str | None, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for place in places:
        settings[place.arm][place.job].update(filter(None, [place.settings]))
    job_names = {arm: _short_names(list(by_job)) for arm, by_job in settings.items()}
    cells, seen = {}, Counter[tuple[str | None, ...]]()
    for folder, job, task, arm, own in places:
        parts = job_names[arm].get(job), own if len(settings[arm][job]) > 1 else None
        tag = "-".join(filter(None, parts)) or None
        cells[folder] = RunCell(task, arm, seen[task, arm, tag], tag)
        seen[task, arm, tag] += 1
    return cells


def _places(store: Store, job: str, folders: list[str]) -> Iterator[_Place]:
    """In the order in which the trials began, then the unfinished ones, then the missing."""
    trials = sorted(for_each(store, folders, partial(read_trial_records, store)).values(), key=_order)
    trials += missing_trials(store, job, trials)
    # A config may call a task or an agent something other than its result will, so finished trials lend their names.
    finished = [trial for trial in trials if not isinstance(trial.result, Unavailable)]
    tasks = {trial.config.task: trial.task for trial in finished if trial.config.task.path or trial.config.task.name}
    arms = {_settings(trial): trial.arm for trial in finished if trial.config.agent}
    for trial in trials:
        task, arm, settings = trial.task, trial.arm, _settings(trial)
        if isinstance(trial.result, Unavailable):
            task, arm = tasks.get(trial.config.task, task), arms.get(settings, arm)
        yield _Place(trial.folder, job, task, arm, settings)


def _short_names(jobs: list[str]) -> dict[str, str]:
    """The folders' names, or their paths where those are alike. A job that is alone needs none."""
    if len(jobs) == 1:
        return {}
    names = [posixpath.basename(job) for job in jobs]
    if len(set(names)) < len(jobs):
        common = posixpath.commonpath(jobs)
        names = [job.removeprefix(common).lstrip("/") for job in jobs]
    return dict(zip(jobs, map(encodable, names), strict=True))


def _order(trial: Trial) -> tuple[float, str]:
    result = or_none(trial.result)
    return (instant(result.started_at) if result else None) or inf, trial.folder


def _settings(trial: Trial) -> str | None:
    """A short digest of the agent's settings."""
    agent = trial.config.agent
    return blake2b(msgspec.json.encode(agent, order="sorted"), digest_size=3).hexdigest() if agent else None
