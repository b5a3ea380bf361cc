"""From a source of any kind to its runs, for the commands that take many."""

import os
from functools import partial

from msgspec.structs import replace

from supervise.base.errors import reading
from supervise.commands.kit.jobs import Job
from supervise.commands.kit.session_ids import gone_sessions
from supervise.commands.kit.settings import Settings
from supervise.readers.find.discovery import find_runs, nothing_there, require_runs
from supervise.readers.find.recognition import find_run, piped_run
from supervise.readers.source import HARNESS_NAMES, ReadOptions, Run
from supervise.readers.stores import locate_file
from supervise.readers.stores.base import STDIN, STDIN_REF, Store
from supervise.readers.stores.kept import logbook_folder


def runs_named(
    source: str, settings: Settings, *, with_loose_spend: bool = False, for_text: bool = False
) -> tuple[Job, list[Run]]:
    """Takes all that `report` does, and rounds. Unless `for_text`, a session that has lost files is the logbook's."""
    options = replace(settings.searching, with_loose_spend=with_loose_spend)
    if source == STDIN:
        store, root, runs = _piped(options)
        return Job(store, root, _saving_nothing(settings)), runs
    store, root = locate_file(source)
    with reading(store.ref(root)):
        is_place = not nothing_there(store, root)
    if is_place:
        store, root, runs = require_runs(source, options)
    else:
        store, run = find_run(source, options, partial(gone_sessions, settings))
        root, runs = run.path, [run]
    if store.on_disk and not os.path.isdir(root) and len(runs) == 1 and runs[0].source in HARNESS_NAMES:
        runs = runs if for_text else [_as_logged(runs[0], settings, is_by_id=not is_place)]
        # Only a kept copy may be left.
        root = root if os.path.exists(root) else logbook_folder()
    is_whole = is_place and root != logbook_folder()
    return Job(store, root, settings if is_whole else _saving_nothing(settings)), runs


def _piped(options: ReadOptions) -> tuple[Store, str, list[Run]]:
    """Recognising it comes first, since that gives it the name by which its source knows it."""
    store, path, run = piped_run(options)
    if run is None:
        return require_runs(STDIN_REF, options)
    return store, path, find_runs(STDIN_REF, options)[2] or [run]


def _saving_nothing(settings: Settings) -> Settings:
    """The result of one run would push out those of the others in its file, and what was piped never comes again."""
    return replace(settings, execution=replace(settings.execution, saves_results=False))


def _as_logged(run: Run, settings: Settings, *, is_by_id: bool) -> Run:
    from supervise.commands.kit.logbook import Logbook, home_of
    from supervise.commands.kit.looking import look

    if home_of(run) is None:
        return run
    logbook = Logbook(settings, [run])
    logbook.load()
    if (entry := logbook.entry_of(run)) is None or not (is_by_id or entry.is_restored):
        return run
    return next((one.task.run for one in look(settings).sessions if one.entry and one.entry.id == entry.id), run)
