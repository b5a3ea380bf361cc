"""Which runs a set of logs holds, and which one a user means."""

from collections import Counter

from supervise.base.errors import SuperviseError, reading
from supervise.base.text import counted, listed
from supervise.readers.source import Run, RunCell
from supervise.readers.sources.inspect_ai.arms import arms_of
from supervise.readers.sources.inspect_ai.logs import Key, Log, open_log
from supervise.readers.sources.inspect_ai.tries import earlier_tries, found_at, logs_by_task, newest
from supervise.readers.stores.base import Store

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


def run_meant(source: str, store: Store, path: str, session: str | None) -> Run:
    with reading(store.ref(path)):
        with open_log(store, path) as opened:
            key = chosen(opened, session, store.ref(path))
        log = found_at(store, path)
    tried = earlier_tries(store, log, logs_by_task(store, [log])[log.task])
    return Run(source, path, str(key), tried.get(key, ()))


def runs_in_logs(source: str, store: Store, paths: list[str]) -> list[Run]:
    """A log that cannot be read stands as one run, whose report says why. `members` show earlier tries."""
    runs, found, given = [], [], set(paths)
    for path in paths:
        merged, is_shard, _ = path.rpartition(".shards/")
        if is_shard and f"{merged}.eval" in given:
            continue
        try:
            found.append(found_at(store, path))
        except OSError:
            runs.append(Run(source, path))
    logs, by_task = newest(found), logs_by_task(store, found)
    arms, has_many_tasks = arms_of(logs), len({log.spec.task for log in logs}) > 1
    # The same task run again with the same settings gives further repetitions.
    earlier = Counter[tuple[str, str]]()
    for log in logs:
        arm, taken = arms[log.path], Counter[tuple[str, str]]()
        tried = earlier_tries(store, log, by_task[log.task])
        for key in log.keys:
            instance = f"{log.spec.task}/{key.id}" if has_many_tasks else key.id
            rep = earlier[arm, instance] + key.epoch - 1
            taken[arm, instance] = max(key.epoch, taken[arm, instance])
            runs.append(Run(source, log.path, str(key), tried.get(key, ()), cell=RunCell(instance, arm, rep)))
        earlier.update(taken)
        if not log.keys:
            runs.append(Run(source, log.path))
    return runs
