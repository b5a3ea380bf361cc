"""Removes sessions from all that we store. A harness's own files are never touched."""

import os
from collections.abc import Collection

from msgspec import Struct, field
from msgspec.structs import replace

from supervise.base.errors import UsageError
from supervise.base.secrets import mask_path
from supervise.commands.kit.local_sessions import is_inside
from supervise.commands.kit.looking import look
from supervise.commands.kit.session_ids import whole_ids
from supervise.commands.kit.settings import Settings
from supervise.documents.keeping import ForgottenSession
from supervise.readers.find.discovery import local_sessions
from supervise.readers.source import built_in
from supervise.readers.sources.logbook.database import entries_in
from supervise.readers.stores.disk import DISK
from supervise.readers.stores.kept import kept_store
from supervise.render.run.headline import is_headline_of
from supervise.storage.cache.emptying import empty_cache
from supervise.storage.hook_log import remove_entries
from supervise.storage.kept import kept_sessions, remove_sessions
from supervise.storage.logbook.removing import remove_logged
from supervise.storage.logbook.transactions import reading


class Known(Struct):
    """A session of which we may hold something, wherever it was found."""

    harness: str
    id: str
    # Its file's name and its transcript may each give it another.
    other_ids: set[str] = field(default_factory=set)
    title: str | None = None
    cwd: str | None = None
    project: str | None = None
    last_at: int | None = None
    still_at: str | None = None

    @property
    def ids(self) -> set[str]:
        return {self.id, *self.other_ids}

    def row(self) -> ForgottenSession:
        return ForgottenSession(
            harness=self.harness, session_id=self.id, title=self.title, cwd=self.cwd, still_at=self.still_at
        )


def to_forget(
    ids: Collection[str], until: int | None, harness: str | None, cwd: str | None, settings: Settings
) -> list[Known]:
    """Those that meet all that is given. A session that went on after `until` stays."""
    if not ids and until is None and not harness and not cwd:
        raise UsageError("Say what to forget: sessions' ids, --until WHEN, --harness NAME or --cwd DIR.")
    known = _all_known(replace(settings, execution=replace(settings.execution, saves_results=False)))
    names = {key for one in known for key in one.ids}
    wanted = whole_ids(ids, names)
    return [
        one
        for one in sorted(known, key=lambda one: one.last_at or 0, reverse=True)
        if (not ids or one.ids & wanted)
        and (until is None or (one.last_at is not None and one.last_at <= until))
        and harness in (None, one.harness)
        and (not cwd or any(is_inside(folder, cwd, settings) for folder in (one.cwd, one.project)))
    ]


def forget(sessions: list[Known]) -> None:
    """The logbook's figures go last, so that after a failure the same command still finds the sessions."""
    if not sessions:
        return
    keys = {(one.harness, key) for one in sessions for key in one.ids}
    remove_entries(is_headline_of({key for _, key in keys}, {(one.harness, one.cwd) for one in sessions if one.cwd}))
    empty_cache()
    remove_sessions(kept_store(), keys)
    remove_logged(keys)


def _all_known(settings: Settings) -> list[Known]:
    found: dict[tuple[str, str], Known] = {}

    def known(harness: str, key: str) -> Known:
        return found.setdefault((harness, key), Known(harness, key))

    with reading() as database:
        entries = entries_in(database) if database else []
    for entry in sorted(entries, key=lambda entry: entry.last_at or 0):
        one = known(entry.harness, entry.session)
        one.cwd, one.project, one.last_at = entry.cwd or one.cwd, entry.project or one.project, entry.last_at
        # The search below does not come upon the sessions of other harness folders.
        one.still_at = entry.path if entry.path and os.path.isfile(entry.path) else one.still_at
    holders: dict[bytes, set[str]] = {}
    for kept in kept_sessions(kept_store()):
        known(kept.harness, kept.id)
        for path in kept.files:
            holders.setdefault(path, set()).add(kept.id)
    seen = look(settings)
    for session in seen.sessions + seen.left_workers:
        run, usage = session.run, session.usage
        if run:
            one = known(run.source, built_in(run.source).session_id(run))
            # It may have been kept while a copy under another id stood for it.
            one.other_ids |= set() if run.session else holders.get(os.fsencode(run.path), set())
        elif session.entry:
            one = known(session.entry.harness, session.entry.session)
        else:
            continue
        one.other_ids |= set(filter(None, [usage.overview.supervisor_id]))
        one.title, one.cwd, one.project = usage.title, usage.cwd, usage.project
        one.last_at = max(filter(None, (one.last_at, usage.overview.last_active_at)), default=None)
    for run in local_sessions(settings.searching, store=DISK):
        known(run.source, built_in(run.source).session_id(run)).still_at = mask_path(run.ref(DISK))
    return list(found.values())
