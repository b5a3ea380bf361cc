"""The sessions on this machine, each with its summary."""

import os
from pathlib import Path

from msgspec import Struct

from supervise.base.errors import SuperviseError
from supervise.base.times import instant
from supervise.models.listings import SessionRow
from supervise.models.rollup import Cell
from supervise.parse.placeholders import path_placeholder
from supervise.pipeline.jobs import Job
from supervise.pipeline.results import cells_of
from supervise.pipeline.settings import Settings
from supervise.readers.discovery import local_sessions
from supervise.readers.source import Run, harnesses
from supervise.readers.stores.disk import DISK


class SessionFilter(Struct, frozen=True):
    since: int | None = None
    until: int | None = None
    harness: str | None = None
    cwd: str | None = None

    def admits(self, run: Run, cell: Cell, settings: Settings) -> bool:
        start, end = instant(cell.started_at), instant(cell.ended_at or cell.started_at)
        return (
            self.harness in (None, run.source)
            and (self.since is None or (end is not None and end >= self.since))
            and (self.until is None or (start is not None and start <= self.until))
            and (
                self.cwd is None
                or (
                    (folder := _folder_of(cell)) is not None and folder.is_relative_to(_as_recorded(self.cwd, settings))
                )
            )
        )


def _newest_first(settings: Settings) -> list[tuple[Run, Cell]]:
    runs = local_sessions(settings.reading)
    cells = cells_of(Job(DISK, os.sep, settings), runs, name="sessions")[0] if runs else []
    pairs = zip(runs, cells, strict=True)
    return sorted(pairs, key=lambda pair: pair[1].ended_at or pair[1].started_at or "", reverse=True)


def _folder_of(cell: Cell) -> Path | None:
    return Path(os.path.realpath(cell.cwd)) if cell.cwd and "\0" not in cell.cwd else None


def _as_recorded(folder: str, settings: Settings) -> Path:
    real = os.path.realpath(folder)
    return Path(path_placeholder(real) if settings.reading.no_text else real)


def list_sessions(settings: Settings, wanted: SessionFilter) -> list[SessionRow]:
    return [
        SessionRow(
            harness=run.source,
            session_id=cell.supervisor_id,
            path=DISK.ref(run.path),
            cwd=cell.cwd,
            title=cell.title,
            started_at=cell.started_at,
            ended_at=cell.ended_at,
            workers=cell.workers,
            all_in_usd=cell.all_in_usd,
            estimated_usd=cell.estimated_usd,
            status=cell.sup_status,
            unrecorded_calls=cell.unrecorded_calls,
        )
        for run, cell in _newest_first(settings)
        if wanted.admits(run, cell, settings)
    ]


def last_session(settings: Settings) -> tuple[str, str]:
    """The newest session of the current folder, or else of any, and a sentence that says which."""
    sessions = _newest_first(settings)
    if not sessions:
        homes = [home for source in harnesses() for home in source.homes()]
        raise SuperviseError(f"No session was found in {', '.join(homes)}")
    folder = _as_recorded(os.curdir, settings)
    here = next((pair for pair in sessions if _folder_of(pair[1]) == folder), None)
    run, cell = here or sessions[0]
    which = "The newest session of this folder" if here else f"This folder has no session. The newest, from {cell.cwd},"
    path = f"{run.path}#{run.session}" if run.session else run.path
    return path, f"{which} is {run.source} {cell.supervisor_id or run.path}."
