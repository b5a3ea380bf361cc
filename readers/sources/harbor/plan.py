"""The trials that a job planned and does not hold, because it was killed or their folders were removed."""

from collections import Counter
from itertools import chain, count, cycle, islice
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from supervise.base.errors import SuperviseError
from supervise.base.findings import Note
from supervise.base.lines import read_document
from supervise.base.measured import missing, or_none
from supervise.readers.kit.agents import Agent, Session
from supervise.readers.kit.artifacts import join, read_artifact
from supervise.readers.kit.attempts import Attempt, graded
from supervise.readers.kit.journal import session_bundle, with_status
from supervise.readers.source import ReadOptions, Run
from supervise.readers.sources.harbor.files import MISSING_TRIAL
from supervise.readers.sources.harbor.records import AgentConfig, Config, Task, Trial
from supervise.readers.stores.base import Store
from supervise.record.bundle import Bundle

T = TypeVar("T")

_MOST_MISSING = 100_000
_WHY = "the trial was planned, but is not in the job"


class _Result(Struct):
    n_total_trials: int = 0
    finished_at: str | None = None


class _Config(Struct):
    n_attempts: int = 1
    agents: list[AgentConfig] = []


class _Lock(Struct):
    trials: list[Config] = []


def _read(store: Store, job: str, name: str, shape: type[T]) -> T:
    return or_none(read_document(read_artifact(store, join(job, name), name), name, shape)) or shape()


def missing_trials(store: Store, job: str, found: list[Trial]) -> list[Trial]:
    """Each agent tries each task equally often. Their folders do not exist, and are called `missing-trial-N`."""
    planned = _read(store, job, "result.json", _Result).n_total_trials
    if 0 < planned <= len(found):
        return []
    locked, config = _read(store, job, "lock.json", _Lock).trials, _read(store, job, "config.json", _Config)
    planned = planned or len(locked)
    if planned - len(found) > _MOST_MISSING:
        raise SuperviseError(f"{store.ref(job)} lacks more than the limit of {_MOST_MISSING:,} of its planned trials")
    if planned <= len(found):
        return []
    agents: dict[bytes, AgentConfig | None] = {
        _key(trial.config.agent): trial.config.agent for trial in found if trial.config.agent
    }
    if len(agents) < len(config.agents):
        agents |= {_key(agent): agent for agent in config.agents}
    each = max(config.n_attempts, 1)
    tasks = _tasks(found, locked, max(planned // (each * (len(agents) or 1)), 1))
    tried = Counter((trial.config.task, _key(trial.config.agent)) for trial in found)
    pairs = [(task, agent) for task in tasks for agent in [*agents.values()] or [None]]
    due = (pair for pair in pairs for _ in range(each - tried[pair[0], _key(pair[1])]))
    # The count holds even where the job's files do not agree on whose they are.
    lacking = islice(chain(due, cycle(pairs)), planned - len(found))
    return [Trial(join(job, f"{MISSING_TRIAL}{n}"), missing(_WHY), Config(*pair)) for n, pair in enumerate(lacking, 1)]


def _tasks(found: list[Trial], locked: list[Config], planned: int) -> list[Task]:
    """Those that were tried, then those that only the lock file names, then as many unnamed ones as are still due."""
    tasks = list(dict.fromkeys(trial.config.task for trial in found if trial.task))
    names = {name for trial in found for name in (trial.task, trial.config.task.name, trial.config.task.path) if name}
    tasks += dict.fromkeys(one.task for one in locked if names.isdisjoint((one.task.name, one.task.path)))
    return tasks + list(islice((Task(f"missing-task-{n}") for n in count(1)), max(planned - len(tasks), 0)))


def _key(agent: AgentConfig | None) -> bytes:
    return msgspec.json.encode(agent, order="sorted")


def read_missing(store: Store, run: Run, options: ReadOptions) -> Bundle:
    """An attempt that counts, and of which nothing is known. It is pending until the job has finished."""
    job, _, name = run.path.rpartition("/")
    root = Agent(name)
    root.lost_lines.append(_WHY)
    status = "cancelled" if _read(store, job, "result.json", _Result).finished_at else "running"
    bundle = with_status(session_bundle(run.ref(store), Session("harbor", [root])), status)
    if status == "cancelled":
        lost = Note("missing-attempt", "The job has finished without this trial, which it had planned.")
        bundle = replace(bundle, notes=(*bundle.notes, lost))
    return graded(bundle, Attempt(why_ungraded=_WHY), options)
