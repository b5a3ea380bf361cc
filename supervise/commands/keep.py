"""Copies sessions' files into the logbook."""

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeAlias

from supervise.base.errors import SuperviseError, cannot_read
from supervise.commands.kit.loading import by_path
from supervise.commands.kit.local_sessions import SessionFilter
from supervise.commands.kit.session_ids import whole_ids
from supervise.commands.kit.settings import Settings
from supervise.documents.keeping import Kept
from supervise.readers.find.discovery import local_sessions
from supervise.readers.find.recognition import find_run
from supervise.readers.source import HARNESS_NAMES, Run, built_in
from supervise.readers.stores.kept import Extract, KeptStore, kept_store
from supervise.storage.kept import Outcome, announce, changing, finish_writing, keep_extract, keep_file

_Files: TypeAlias = Sequence[str | Extract]

# They mostly wait for the disk, or compress without holding the interpreter's lock.
_THREADS = 4


def to_keep(ids: Collection[str], wanted: SessionFilter, settings: Settings) -> list[Run]:
    """Those that have files. They are read only if a filter needs their times or folders."""
    if (wanted.since, wanted.until, wanted.cwd) == (None, None, None):
        runs = local_sessions(settings.searching, [built_in(wanted.harness)] if wanted.harness else None)
    else:
        from supervise.commands.kit.looking import look

        seen = look(settings)
        runs = [one.run for one in seen.sessions + seen.left_workers if one.run and wanted.admits(one.usage, settings)]
    named = [(built_in(run.source).session_id(run), run) for run in runs] if ids else []
    chosen = whole_ids(ids, {key for key, _ in named}, "session with files")
    return [run for key, run in named if key in chosen] if ids else runs


def keep_sessions(runs: list[Run]) -> Kept:
    """One session that cannot be kept does not stop the others."""
    store = kept_store()
    done: list[dict[str, Outcome]] = []
    failures: list[str] = []
    written: dict[str, int] = {}
    waiting: deque[Future[dict[str, Outcome]]] = deque()

    def wait(leaving: int) -> None:
        while len(waiting) > leaving:
            try:
                done.append(waiting.popleft().result())
            except SuperviseError as error:
                failures.append(str(error))

    with changing(store), ThreadPoolExecutor(_THREADS) as threads:
        for run, files in _with_files(store, runs, failures):
            waiting.append(threads.submit(_keep, store, run, files, written))
            # Rows taken from a database are in memory until they are written.
            wait(leaving=2 * _THREADS)
        wait(leaving=0)
        copied = {path for one in done for path, outcome in one.items() if outcome == "copied"}
        finish_writing(store, copied, written)
    return Kept(
        folder=store.ref(store.folder),
        sessions=len(done),
        changed=sum("copied" in one.values() for one in done),
        files_copied=len(copied),
        files_shorter=sum(outcome == "shorter" for one in done for outcome in one.values()),
        failures=failures,
    )


def keep_session_at(path: str, settings: Settings) -> Kept:
    """For a hook. Only a search finds all of a session's files, such as its teammates'."""
    store, run = find_run(path, settings.reading)
    if not store.on_disk or run.source not in HARNESS_NAMES:
        raise SuperviseError(f"Cannot keep {run.ref(store)}: it is not a session on this machine")
    found = local_sessions(settings.reading, [built_in(run.source)])
    return keep_sessions([one for one in found if (one.path, one.session) == (run.path, run.session)] or [run])


def _with_files(store: KeptStore, runs: list[Run], failures: list[str]) -> Iterator[tuple[Run, _Files]]:
    for same in by_path(sorted(runs, key=lambda run: (run.source, run.path))):
        try:
            yield from zip(same, built_in(same[0].source).own_files(store, same), strict=True)
        except OSError as error:
            failures.append(str(cannot_read(store.ref(same[0].path), error)))


def _keep(store: KeptStore, run: Run, files: _Files, written: dict[str, int]) -> dict[str, Outcome]:
    by_name = {file if isinstance(file, str) else file.path: file for file in files}
    announce(store, run.source, built_in(run.source).session_id(run), list(by_name))
    return {
        path: keep_file(store, file, written) if isinstance(file, str) else keep_extract(store, file)
        for path, file in by_name.items()
    }
