"""Finds text in conversations, with no index.

Runs whose bytes rule the text out are dropped. The rest are put in order by their figures, saved or read, and then
read for their text, the newest first, until there are enough hits.
"""

from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from functools import partial

from msgspec.structs import replace

from supervise.commands.kit.batches import in_batches
from supervise.commands.kit.jobs import Job
from supervise.commands.kit.local_sessions import is_inside, local_job
from supervise.commands.kit.logbook import Logbook
from supervise.commands.kit.queries import Query, SearchTask
from supervise.commands.kit.results import saved_results
from supervise.commands.kit.settings import ExecutionOptions, Settings
from supervise.commands.kit.sources import runs_named
from supervise.readers.find.discovery import local_sessions
from supervise.readers.kit.sieve import may_hold, telling_words
from supervise.readers.plugins import source_named
from supervise.readers.source import Run
from supervise.readers.sources.logbook.entries import Entry
from supervise.record.hits import RunHits, SearchEnd

# The hits of this many steps may be held at once.
_STEPS_AT_ONCE = 100_000


class Search:
    """Iterate over it once, for each run that has hits. After that, `end` is whole."""

    def __init__(self, query: Query, source: str | None, settings: Settings, limit: int | None = None) -> None:
        if source is None:
            job, self.runs = local_job(settings), local_sessions(settings.searching)
        else:
            job, self.runs = runs_named(source, settings, for_text=True)
        self._query, self._limit, self._execution = query, limit, settings.execution
        # A worker reads with one process, and cannot be sent a progress bar.
        self._job = replace(job, settings=replace(settings, execution=ExecutionOptions()))
        self.end = SearchEnd()
        self._gone, self._shortened = _lost(query, settings, self.runs) if source is None else (0, set())

    def __iter__(self) -> Iterator[RunHits]:
        tasks = self._newest_first()
        self.end.not_searched = self._gone + sum(task.lacks_text for task in tasks)
        given = 0
        first_seen_in: dict[bytes, int] = {}
        for task in self._searched(tasks):
            if not task.found:
                continue
            hits = [
                hit
                for hit in task.found.hits
                if hit.identity is None or first_seen_in.setdefault(hit.identity, task.index) == task.index
            ]
            if kept := hits[: None if self._limit is None else self._limit - given]:
                given += len(kept)
                yield replace(task.found, hits=kept)
            task.found = None
            if len(kept) < len(hits):
                self.end.more = True
                return

    def _newest_first(self) -> list[SearchTask]:
        # A file that was named by itself may lead to others that only a reading finds.
        words = telling_words(self._query.text) if len(self.runs) > 1 else []
        tasks = [SearchTask(index, run, lacks_text=run in self._shortened) for index, run in enumerate(self.runs)]
        if self._job.usage_only and not self._execution.force:
            as_saved = replace(self._job, settings=replace(self._job.settings, masks_transcripts=True))
            for task, saved in zip(tasks, saved_results(as_saved, self.runs), strict=True):
                task.saved = saved
        progress, wanted = self._execution.progress, []
        with progress(len(tasks)) if progress else nullcontext(lambda count: None) as advance:
            for batch in self._in_batches(partial(_sift, self._job, self._query, words), tasks):
                advance(len(batch))
                wanted += [task for task in batch if task.is_wanted]
        return sorted(wanted, key=lambda task: (-(task.last_at or 0), task.index))

    def _searched(self, tasks: list[SearchTask]) -> Iterator[SearchTask]:
        for group in _groups(tasks, 1 if self._limit else len(tasks)):
            from supervise.commands.kit.searching import find_hits

            # In the order in which they were found, so that the runs of one file are read together.
            by_path = sorted(group, key=lambda task: task.index)
            counted = sum(task.lacks_text for task in group)
            batches = self._in_batches(partial(find_hits, self._job, self._query), by_path)
            done = {task.index: task for batch in batches for task in batch}
            self.end.not_searched += sum(task.lacks_text for task in done.values()) - counted
            yield from (done.pop(task.index) for task in group)

    def _in_batches(
        self, work: Callable[[list[SearchTask]], list[SearchTask]], tasks: list[SearchTask]
    ) -> Iterator[list[SearchTask]]:
        files = [task.run.path for task in tasks]
        return in_batches(work, _give_up, iter(tasks), files, len(tasks), self._execution)


def _lost(query: Query, settings: Settings, runs: list[Run]) -> tuple[int, set[Run]]:
    """What only the logbook knows: how many of the sessions asked for are gone, and which have lost a part."""
    logbook = Logbook(settings, runs)
    logbook.load()
    gone = sum(files != "present" and _is_asked_for(query, entry, settings) for _, entry, files in logbook.runs())
    return gone, {run for run in runs if (known := logbook.entry_of(run)) and known.is_restored}


def _is_asked_for(query: Query, entry: Entry, settings: Settings) -> bool:
    """A session with no time was only a warm-up. One that was saved without its folder may have been in any."""
    folders = entry.cwd, entry.project
    return (
        entry.last_at is not None
        and query.harness in (None, entry.harness)
        and query.overlaps(entry.started_at, entry.last_at)
        and (not (query.cwd and entry.cwd) or any(is_inside(folder, query.cwd, settings) for folder in folders))
    )


def _groups(tasks: list[SearchTask], size: int) -> Iterator[list[SearchTask]]:
    """Each may be four times as long as the last, so that a search that soon has enough reads little."""
    group: list[SearchTask] = []
    steps = 0
    for task in tasks:
        group.append(task)
        steps += task.steps
        if len(group) == size or steps >= _STEPS_AT_ONCE:
            yield group
            group, steps, size = [], 0, 4 * len(group)
    if group:
        yield group


def _sift(job: Job, query: Query, words: list[str], tasks: list[SearchTask]) -> list[SearchTask]:
    if likely := [task for task in tasks if task.lacks_text or not words or _may_hold(job, task.run, words)]:
        from supervise.commands.kit.searching import place

        place(job, query, likely)
    return tasks


def _may_hold(job: Job, run: Run, words: list[str]) -> bool:
    with suppress(OSError):
        files = source_named(run.source).text_files(job.store, run)
        return files is None or may_hold(job.store, files, words)
    return True


def _give_up(task: SearchTask) -> SearchTask:
    return replace(task, is_wanted=True, lacks_text=True)
