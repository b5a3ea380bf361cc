"""New results for `usage`, `sessions` and `profile`, which need each run's spend and no report."""

import zlib
from collections.abc import Sequence
from functools import partial

from msgspec.msgpack import encode

from supervise.commands.kit.analysis import prices_for
from supervise.commands.kit.jobs import Job, RunTask
from supervise.commands.kit.parsing import Parsed, analyse_each, parsed_groups
from supervise.metrics.facts import Facts
from supervise.metrics.spend.usage import run_usage
from supervise.readers.prices.lists import look_up
from supervise.readers.stores.threads import Map
from supervise.record.tree import Tree
from supervise.record.usage import RunUsage
from supervise.storage.cache.rates import listed_price
from supervise.storage.cache.results import SavedResult


def renew(job: Job, tasks: list[RunTask], each: Map) -> None:
    for group in parsed_groups(job, tasks, each):
        renew_parsed(job, group, each)


def renew_parsed(job: Job, group: list[Parsed], each: Map) -> None:
    for run, result in zip(group, analyse_each(partial(results_for, job), group), strict=True):
        job.keep_result(run.task, result, run.store.inputs, {})
        if job.sights:
            _sight(job, run)


def results_for(job: Job, trees: list[Tree]) -> list[SavedResult]:
    if (question := job.question) is None:
        return [SavedResult(b"", encode(usage)) for usage in _usages(job, (), trees)]
    from supervise.metrics.profile.run import run_profile

    # A saved bundle has no price for a model that it never used.
    listed = partial(listed_price, saves=job.settings.execution.saves_rates)
    others, found = look_up({model for _, model in question.changes.reprice}, job.settings.prices, listed), []
    for tree in trees:
        facts = Facts(tree, others | prices_for(tree, job.settings))
        profile = encode(run_profile(facts, question.changes, question.period))
        usage = encode(run_usage(facts, question.period.cuts))
        found.append(SavedResult(b"", usage, zlib.crc32(profile), report=profile))
    return found


def _sight(job: Job, parsed: Parsed) -> None:
    from supervise.commands.kit.logbook import home_of, homes_of
    from supervise.storage.logbook.sightings import outline_of, sight

    task, store, _, bundle = parsed
    # A link in a harness's folder may lead out of it.
    home, has_names = home_of(task.run) or homes_of(task.run.source)[0], not job.settings.reading.no_text
    outline = outline_of(task.run, home, store, bundle, job.settings.now()) if bundle else None
    task.sighting = sight(task.run, bundle, outline, has_names=has_names) if bundle and outline else None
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
