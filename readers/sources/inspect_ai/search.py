"""Which runs a set of logs holds, and which one a user means."""

from collections import Counter, defaultdict
from typing import NamedTuple

import msgspec

from supervise.base.errors import SuperviseError
from supervise.base.secrets import mask
from supervise.base.text import counted, listed
from supervise.base.times import instant
from supervise.readers.source import Run, RunCell
from supervise.readers.sources.inspect_ai.logs import Key, Log, open_log
from supervise.readers.sources.inspect_ai.records import Header, Spec
from supervise.readers.stores.base import Store


class _Found(NamedTuple):
    path: str
    header: Header
    spec: Spec
    keys: list[Key]


_SEE_ALL = "`supervise runs` lists them all"


def chosen(log: Log, session: str | None, ref: str) -> Key:
    """`ID@EPOCH`, an id that has one epoch, or a uuid. A log of one sample needs none."""
    keys = log.index.keys
    if session in keys:
        return keys[session]
    matches = [key for key in keys.values() if session in (None, key.id)]
    if session and not matches:
        named = (f"{row.id}@{row.epoch}" for row in log.identities() if row.uuid == session)
        matches = [keys[name] for name in set(named) if name in keys]
    if len(matches) == 1:
        return matches[0]
    if not keys:
        raise SuperviseError(f"{ref} holds no sample")
    if not matches:
        raise SuperviseError(f"{ref} has no sample {session}. It has {listed(list(keys), 5, _SEE_ALL)}")
    raise SuperviseError(
        f"{ref} holds {counted(len(matches), 'sample')}: {listed(list(map(str, matches)), 5, _SEE_ALL)}. "
        "Name one with --session, or use `supervise round`."
    )


def runs_in_logs(source: str, store: Store, paths: list[str]) -> list[Run]:
    """A log that cannot be read stands as one run, whose report says why."""
    runs, found, given = [], [], set(paths)
    for path in paths:
        merged, is_shard, _ = path.rpartition(".shards/")
        if is_shard and f"{merged}.eval" in given:
            continue
        try:
            with open_log(store, path) as opened:
                index = opened.index
            found.append(_Found(path, index.header, index.spec, list(index.keys.values())))
        except OSError:
            runs.append(Run(source, path))
    logs = _newest(found)
    arms, has_many_tasks = _arms(logs), len({log.spec.task for log in logs}) > 1
    # The same task run again with the same settings gives further repetitions.
    earlier = Counter[tuple[str, str]]()
    for log in logs:
        arm, taken = arms[log.path], Counter[tuple[str, str]]()
        for key in log.keys:
            instance = f"{log.spec.task}/{key.id}" if has_many_tasks else key.id
            rep = earlier[arm, instance] + key.epoch - 1
            taken[arm, instance] = max(key.epoch, taken[arm, instance])
            runs.append(Run(source, log.path, str(key), cell=RunCell(instance, arm, rep)))
        earlier.update(taken)
        if not log.keys:
            runs.append(Run(source, log.path))
    return runs


def _newest(logs: list[_Found]) -> list[_Found]:
    """A retry copies the finished samples into a new log with the same `task_id`."""

    def age(log: _Found) -> tuple[int, bool, bool, str]:
        is_recovered = log.path.rpartition(".")[0].endswith("-recovered")
        return instant(log.spec.created) or 0, is_recovered, log.header.status != "started", log.path

    def task(log: _Found) -> str:
        return log.path if ".shards/" in log.path else log.spec.task_id or log.path

    return list({task(log): log for log in sorted(logs, key=age)}.values())


def _arms(logs: list[_Found]) -> dict[str, str]:
    """By path: the model, and the settings that differ between the logs of its task."""
    by_task: dict[str, list[_Found]] = defaultdict(list)
    for log in logs:
        by_task[log.spec.task].append(log)
    arms = {}
    for same in by_task.values():
        settings = list(map(_settings, same))
        names = sorted({name for own in settings for name in own})
        differing = [name for name in names if len({own.get(name) for own in settings}) > 1]
        for log, own in zip(same, settings, strict=True):
            pairs = [f"{name[0]}={own[name]}" for name in differing if name in own]
            arms[log.path] = mask(" ".join([log.spec.model or "unknown", *pairs]))
    return arms


def _settings(log: _Found) -> dict[tuple[str, int], str]:
    """By name and group, since a task and its solver may each have an argument of one name."""
    spec, config = log.spec, log.spec.config
    groups = [
        {"solver": spec.solver},
        spec.solver_args,
        spec.task_args,
        (spec.model_generate_config or {}) | ((log.header.plan and log.header.plan.config) or {}),
        {name: role.model for name, role in (spec.model_roles or {}).items()},
        {"message_limit": config.message_limit, "token_limit": config.token_limit, "time_limit": config.time_limit},
    ]
    return {
        (name, number): value if isinstance(value, str) else msgspec.json.encode(value, order="sorted").decode()
        for number, group in enumerate(groups)
        for name, value in (group or {}).items()
        # These change how fast a task runs, and not what it does.
        if value is not None and name not in ("max_connections", "max_retries")
    }
