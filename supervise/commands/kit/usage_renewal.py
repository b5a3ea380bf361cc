"""New results for `usage` and `sessions`, which need each run's spend and no report."""

from collections.abc import Sequence
from functools import partial

import msgspec

from supervise.commands.kit.analysis import prices_for
from supervise.commands.kit.jobs import Job, RunTask
from supervise.commands.kit.parsing import Parsed, analyse_each, parsed_groups
from supervise.metrics.facts import Facts
from supervise.metrics.spend.usage import run_usage
from supervise.readers.stores.threads import Map
from supervise.record.tree import Tree
from supervise.record.usage import RunUsage
from supervise.storage.cache.results import SavedResult


def renew(job: Job, tasks: list[RunTask], each: Map) -> None:
    for group in parsed_groups(job, tasks, each):
        renew_parsed(job, group, each)


def renew_parsed(job: Job, group: list[Parsed], each: Map) -> None:
    for run, usage in zip(group, analyse_each(partial(_usages, job, ()), group), strict=True):
        job.keep_result(run.task, SavedResult(b"", msgspec.msgpack.encode(usage)), run.store.inputs, {})
        if job.sights:
            _sight(job, run)


def _sight(job: Job, parsed: Parsed) -> None:
    from supervise.commands.kit.logbook import home_of, homes_of
    from supervise.storage.logbook.sightings import sight

    task, store, _, bundle = parsed
    # A link in a harness's folder may lead out of it.
    home, has_names = home_of(task.run) or homes_of(task.run.source)[0], not job.settings.reading.no_text
    task.sighting = sight(task.run, home, store, bundle, job.settings.now(), has_names=has_names) if bundle else None
    task.is_unreadable = task.sighting is None
    if task.sighting and task.result:
        task.sighting.entry.read_from = task.result.read_from


def usage_cut_at(job: Job, task: RunTask, cuts: Sequence[int]) -> RunUsage:
    """Reads a run again, for times that fall between the calls of one saved part."""
    (group,) = parsed_groups(job, [task], map)
    return analyse_each(partial(_usages, job, cuts), group)[0]


def _usages(job: Job, cuts: Sequence[int], trees: list[Tree]) -> list[RunUsage]:
    facts = [Facts(tree, prices_for(tree, job.settings)) for tree in trees]
    return [run_usage(one, cuts) for one in facts]
