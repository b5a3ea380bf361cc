"""What the money bought, in a run, a round or this machine's sessions."""

import os
from collections.abc import Iterable, Iterator
from itertools import groupby
from numbers import Integral

from msgspec.structs import replace

from supervise.base import limits
from supervise.base.errors import ArgumentError
from supervise.commands.kit.jobs import Job, RunTask
from supervise.commands.kit.looking import Session, look
from supervise.commands.kit.results import results
from supervise.commands.kit.settings import Settings
from supervise.commands.kit.sources import runs_named
from supervise.commands.kit.usage_filter import (
    UsageFilter,
    has_part_across,
    keep_within,
    of_harness_and_folder,
    session_of_source,
    warn_of_unseen_past,
)
from supervise.documents.profile import Profile
from supervise.readers.source import HARNESS_NAMES, Run
from supervise.readers.stores.disk import DISK
from supervise.record.profile import Changes, Question, RunProfile, decode_profile
from supervise.record.usage import RunUsage
from supervise.stats.profile import profile_document


def changes_from(compact_at: Iterable[object], reprice: Iterable[object]) -> Changes:
    sizes, models = [], []
    for size in compact_at:
        if isinstance(size, bool) or not isinstance(size, Integral) or not 0 < int(size) <= limits.TOKENS:
            raise ArgumentError(f"Compact at a whole number of tokens above zero, such as 100000, not at {size!r}.")
        sizes.append(int(size))
    for change in reprice:
        who, _, model = (word.strip() for word in str(change).partition("="))
        if not (who and model):
            raise ArgumentError(
                f"Reprice takes WHO=MODEL, not {change!r}. WHO is supervisor, workers or an agent type."
            )
        models.append((who, model))
    return Changes(tuple(dict.fromkeys(sizes)), tuple(dict.fromkeys(models)))


def profile(
    source: str | None, settings: Settings, wanted: UsageFilter, changes: Changes, timezone: str | None = None
) -> Profile:
    question = Question(changes, wanted.period)
    if source is None:
        seen = look(settings, with_profiles=True)
        warn_of_unseen_past(seen, wanted, timezone, settings)
        sessions = _with_answers(of_harness_and_folder(seen.sessions, wanted, settings), question)
    else:
        sessions = of_harness_and_folder(_of_source(source, settings, question), wanted, settings)
    return profile_document(_within(sessions, question), changes)


def _of_source(source: str, settings: Settings, question: Question) -> Iterable[Session]:
    job, runs = runs_named(source, settings, with_loose_spend=True, for_text=True)
    if not (len(runs) == 1 and job.store.on_disk and runs[0].source in HARNESS_NAMES):
        return _read(replace(job, usage_only=True), runs, question)
    # As `report` reads a session: in parallel, and with what the logbook holds of its lost files.
    source = runs[0].ref(job.store) if os.path.isdir(source) else source
    from supervise.commands.kit.loading import load
    from supervise.commands.kit.usage_renewal import results_for

    job, (tree, _) = Job(DISK, source, settings, usage_only=True, question=question), load(source, settings)
    task = RunTask(0, Run(tree.bundle.harness or "", source), "", results_for(job, [tree])[0])
    return [session_of_source(job, task)]


def _read(job: Job, runs: list[Run], question: Question) -> Iterator[Session]:
    """Only answers to the plain question are saved."""
    if question != Question():
        execution = replace(job.settings.execution, force=True, saves_results=False)
        job = replace(job, settings=replace(job.settings, execution=execution))
    job = replace(job, question=question, sights=False)
    return (session_of_source(job, task) for task, _ in results(job, runs, with_reports=True))


def _with_answers(sessions: Iterable[Session], question: Question) -> Iterator[Session]:
    """A session is read again if its saved profile does not answer the question."""
    period, again = question.period, []
    for session in sessions:
        inside = [period.covers(part.at) for part in session.usage.parts]
        is_across = has_part_across(session.usage, period)
        if all(inside) and not is_across and _changes_nothing(question.changes, session):
            yield session
        elif is_across or any(inside) or not all(part.at for part in session.usage.parts):
            again.append(session)
    for _, same in groupby(again, lambda session: id(session.job)):
        group = list(same)
        yield from _read(group[0].job, [session.task.run for session in group], question)


def _changes_nothing(changes: Changes, session: Session) -> bool:
    """No compaction touches a session whose context never passed its size."""
    if changes.reprice or not changes.compact_at:
        return not changes.reprice
    saved = _profile_of(session.task)
    return saved.has_steps and saved.peak_tokens <= min(changes.compact_at)


def _profile_of(task: RunTask) -> RunProfile:
    assert task.result
    assert task.result.report
    return decode_profile(task.result.report)


def _within(sessions: Iterable[Session], question: Question) -> Iterator[tuple[RunUsage, RunProfile]]:
    for _, task, usage, _, _ in sessions:
        keep_within(usage, question.period)
        if usage.parts:
            yield usage, _profile_of(task)
