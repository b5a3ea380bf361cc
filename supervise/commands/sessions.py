"""The sessions on this machine, each with its summary."""

import os
from typing import TYPE_CHECKING

from supervise.base.errors import SuperviseError
from supervise.base.secrets import mask_path
from supervise.base.times import iso_or_none
from supervise.commands.kit.local_sessions import SessionFilter as SessionFilter
from supervise.commands.kit.local_sessions import as_recorded, real_folder
from supervise.commands.kit.looking import Session, look
from supervise.commands.kit.settings import Settings
from supervise.readers.source import harnesses
from supervise.readers.stores.disk import DISK

if TYPE_CHECKING:
    from supervise.documents.listings import SessionRow


def _newest_first(settings: Settings) -> list[Session]:
    found = look(settings).sessions
    return sorted(found, key=lambda one: iso_or_none(one.usage.overview.last_active_at) or "", reverse=True)


def find_sessions(settings: Settings, wanted: SessionFilter) -> list[Session]:
    """Newest first."""
    return [session for session in _newest_first(settings) if wanted.admits(session.usage, settings)]


def _path_of(session: Session) -> str:
    """Where its files are, or were."""
    if session.run:
        return mask_path(DISK.ref(session.run.path))
    return (session.entry and session.entry.path) or session.task.run.path


def session_rows(sessions: list[Session]) -> "list[SessionRow]":
    from supervise.documents.listings import SessionRow

    return [
        SessionRow(
            harness=usage.harness,
            session_id=usage.overview.supervisor_id,
            path=_path_of(session),
            cwd=usage.cwd,
            project=usage.project,
            title=usage.title,
            started_at=iso_or_none(usage.overview.started_at),
            ended_at=iso_or_none(usage.overview.ended_at),
            workers=usage.overview.workers,
            all_in_usd=usage.overview.all_in_usd,
            estimated_usd=usage.overview.estimated_usd,
            status=usage.overview.status,
            unrecorded_calls=usage.unrecorded_calls,
            files=usage.files,
        )
        for session in sessions
        for usage in [session.usage]
    ]


def no_session_words(*, is_filtered: bool, command: str = "round") -> str:
    if is_filtered:
        return "No session was found. Try without --since, --until, --harness or --cwd."
    homes = ", ".join(home for source in harnesses() for home in source.homes())
    return f"No session was found in {homes}. If yours are elsewhere, give their folder to `supervise {command}`."


def last_session(settings: Settings) -> tuple[str, str]:
    """The newest session of the current folder, or else of any, and a sentence that says which."""
    sessions = _newest_first(settings)
    if not sessions:
        raise SuperviseError(no_session_words(is_filtered=False))
    folder = as_recorded(os.curdir, settings)
    here = next((one for one in sessions if real_folder(one.usage.cwd) == folder), None)
    _, _, usage, run, entry = here or sessions[0]
    which = (
        "The newest session of this folder" if here else f"This folder has no session. The newest, from {usage.cwd},"
    )
    name = run.ref(DISK) if run else entry.session if entry else ""
    return name, f"{which} is {usage.harness} {usage.overview.supervisor_id or name}."
