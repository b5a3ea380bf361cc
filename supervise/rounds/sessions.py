"""The harness sessions on this machine."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from supervise.errors import SuperviseError
from supervise.readers.base import Reader, ReadOptions
from supervise.readers.codex.family import read_meta
from supervise.readers.discovery import Run, discover, sessions_among
from supervise.readers.homes import opencode_folder, transcript_folders
from supervise.readers.registry import try_reader
from supervise.readers.stores.disk import DISK
from supervise.rounds.engine import Effort
from supervise.rounds.jobs import Job
from supervise.rounds.whole import summarise
from supervise.settings import Settings
from supervise.text import listed
from supervise.times import instant

if TYPE_CHECKING:
    from supervise.models.listings import SessionRow
    from supervise.models.rollup import Cell

_UUID_LENGTH = 36
_SHORTEST_ID = 4


def _codex_files() -> list[str]:
    """From the live folder and the archive together: one session can be split between them."""
    walks = (step for folder in transcript_folders()[1:] for step in os.walk(folder))
    return [f"{folder}/{name}" for folder, _, names in walks for name in names if name.endswith(".jsonl")]


def _local_sessions(settings: Settings) -> list[Run]:
    runs = [run for run in discover(DISK, transcript_folders()[0], ReadOptions()) if not run.is_folder]
    return runs + sessions_among(DISK, _codex_files(), list(settings.reading.user_stores))


def codex_root_file(thread: str) -> str | None:
    """A thread's rollout; None if the thread is a worker."""
    for path in _codex_files():
        if path.endswith(f"{thread}.jsonl") and (meta := read_meta(DISK, path)):
            return None if meta.parent else path
    raise SuperviseError(f"No Codex rollout of the thread {thread} was found")


def _session_id(run: Run) -> str:
    """As its file's name gives it, which spares reading the file."""
    name = os.path.basename(run.path).removesuffix(".jsonl")
    return run.session or (name[-_UUID_LENGTH:] if run.reader == "codex" else name)


def _reader_for(run: Run, settings: Settings) -> Reader | None:
    return try_reader(run.reader, DISK, run.path, run.options(settings.reading))


def open_session(start_of_id: str, settings: Settings) -> Reader | None:
    if len(start_of_id) < _SHORTEST_ID:
        return None
    matches = {key: run for run in _local_sessions(settings) if (key := _session_id(run)).startswith(start_of_id)}
    if len(matches) > 1 and start_of_id not in matches:
        raise SuperviseError(f"{start_of_id} begins more than one session's id: {listed(sorted(matches))}")
    return _reader_for(matches.get(start_of_id) or next(iter(matches.values())), settings) if matches else None


def _list_sessions(settings: Settings, effort: Effort) -> "list[tuple[Run, Cell]]":
    """Newest recorded time first."""
    runs = _local_sessions(settings)
    cells, _ = summarise(Job(DISK, os.sep, settings), runs, effort, name="sessions") if runs else ([], [])
    pairs = zip(runs, cells, strict=True)
    return sorted(pairs, key=lambda pair: pair[1].ended_at or pair[1].started_at or "", reverse=True)


def _folder_of(cell: "Cell") -> Path | None:
    return Path(os.path.realpath(cell.cwd)) if cell.cwd and "\0" not in cell.cwd else None


def session_rows(
    settings: Settings, effort: Effort, since: int | None, until: int | None, harness: str | None, cwd: str | None
) -> "list[SessionRow]":
    from supervise.models.listings import SessionRow

    def is_wanted(run: Run, cell: "Cell") -> bool:
        start, end = instant(cell.started_at), instant(cell.ended_at or cell.started_at)
        return (
            harness in (None, run.reader)
            and (since is None or (end is not None and end >= since))
            and (until is None or (start is not None and start <= until))
            and (
                cwd is None
                or ((folder := _folder_of(cell)) is not None and folder.is_relative_to(os.path.realpath(cwd)))
            )
        )

    return [
        SessionRow(
            harness=run.reader,
            session_id=cell.supervisor_id,
            path=DISK.ref(run.path),
            cwd=cell.cwd,
            title=cell.title,
            started_at=cell.started_at,
            ended_at=cell.ended_at,
            workers=cell.workers,
            all_in_usd=cell.all_in_usd,
            estimated_usd=cell.estimated_usd,
        )
        for run, cell in _list_sessions(settings, effort)
        if is_wanted(run, cell)
    ]


def last_session(settings: Settings, effort: Effort) -> tuple[Reader, str]:
    """The newest session of the current folder, or else of any, and a sentence that says which."""
    sessions = _list_sessions(settings, effort)
    here = next((pair for pair in sessions if _folder_of(pair[1]) == Path.cwd()), None)
    run, cell = here or next(iter(sessions), (None, None))
    if not (run and cell and (reader := _reader_for(run, settings))):
        raise SuperviseError(f"No session was found in {', '.join([*transcript_folders(), opencode_folder()])}")
    which = "The newest session of this folder" if here else f"This folder has no session. The newest, from {cell.cwd},"
    return reader, f"{which} is {run.reader} {cell.supervisor_id or run.path}."
