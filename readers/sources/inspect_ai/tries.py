"""A retry writes a new log with the same `task_id`. It copies the finished samples, and runs the others again."""

from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from supervise.base.times import instant
from supervise.readers.kit.artifacts import join
from supervise.readers.sources.inspect_ai.logs import Key, open_log
from supervise.readers.sources.inspect_ai.records import Header, Identity, Spec
from supervise.readers.stores.base import Store


class Found(NamedTuple):
    path: str
    header: Header
    spec: Spec
    keys: list[Key]
    samples_held: int

    @property
    def task(self) -> str:
        """What its retries and copies share."""
        task, (_, is_shard, name) = self.spec.task_id or self.spec.eval_id, self.path.rpartition(".shards/")
        return f"{task}/{name}" if task and is_shard else task or self.path

    @property
    def age(self) -> tuple[int, bool, bool, int, str]:
        is_recovered = self.path.rpartition(".")[0].endswith("-recovered")
        return (
            instant(self.spec.created) or 0,
            is_recovered,
            self.header.status != "started",
            self.samples_held,
            self.path,
        )


def found_at(store: Store, path: str) -> Found:
    with open_log(store, path) as log:
        return Found(path, log.index.header, log.index.spec, list(log.index.keys.values()), len(log.index.samples))


def newest(logs: list[Found]) -> list[Found]:
    return list({log.task: log for log in sorted(logs, key=lambda log: log.age)}.values())


def logs_by_task(store: Store, logs: list[Found]) -> dict[str, list[Found]]:
    """With the logs beside them that were not asked for. Inspect ends a log's name with its `task_id`."""
    by_task: dict[str, list[Found]] = defaultdict(list)
    for log in logs:
        by_task[log.task].append(log)
    given = {log.path for log in logs}
    for folder in sorted({path.rpartition("/")[0] for path in given}):
        for name in store.list(folder) or {}:
            stem, _, ending = name.rpartition(".")
            task = stem.removesuffix("-recovered").rpartition("_")[2]
            if task in by_task and ending in ("eval", "json") and (path := join(folder, name)) not in given:
                with suppress(OSError):
                    by_task[task].append(found_at(store, path))
    return by_task


def earlier_tries(store: Store, log: Found, of_its_task: list[Found]) -> dict[Key, tuple[str, ...]]:
    """For each sample that was or may have been run before, an older log that shows it."""
    # A killed log's recovered twin has all that it has, and the samples that were under way.
    older = {one.spec.created: one for one in sorted(of_its_task, key=lambda one: one.age) if one.age < log.age}
    if not older:
        return {}
    last, tried = _samples(store, log), dict[Key, tuple[str, ...]]()
    for one in older.values():
        samples = _samples(store, one)
        was_killed = one.header.status == "started" and one.spec.created != log.spec.created
        for key in one.keys:
            if _was_run_again(samples[key], last.get(key)) if key in samples else was_killed:
                tried[key] = (one.path,)
    return tried


def _was_run_again(sample: Identity, last: Identity | None) -> bool:
    if sample.uuid and last and last.uuid:
        return sample.uuid != last.uuid
    return bool(sample.error or sample.invalidation)


def _samples(store: Store, found: Found) -> dict[Key, Identity]:
    with suppress(OSError), open_log(store, found.path) as log:
        return {Key(str(sample.id), sample.epoch): sample for sample in log.identities()}
    return {}
