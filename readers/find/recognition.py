"""From what a user names to the one run that it stands for."""

import os
import shlex
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from msgspec.structs import replace

from supervise.base.errors import SuperviseError
from supervise.base.lines import as_utf8, decode_or
from supervise.base.text import counted, listed
from supervise.readers.find.discovery import (
    local_sessions,
    no_run_in,
    nothing_there,
    prefer_plugin,
    runs_at_top,
    sources_asked,
)
from supervise.readers.plugins import blaming, plugins, source_named
from supervise.readers.source import BUILT_IN, ReadOptions, Run, Source, built_in, built_in_sources
from supervise.readers.stores import is_url, locate_file, open_if_archive
from supervise.readers.stores.base import STDIN, Store
from supervise.readers.stores.kept import local_store

SHORTEST_ID = 4


# Given the sessions whose files are there, those whose files are gone, by their ids.
Gone: TypeAlias = Callable[[list[Run]], dict[str, Run]]


def find_run(name: str, options: ReadOptions, gone: Gone = lambda runs: {}) -> tuple[Store, Run]:
    """A path or URL, `<file>#<session>`, the id of a session on this machine, or `-`."""
    store, path, run = piped_run(options) if name == STDIN else _named(name, options)
    if run:
        return store, run
    if (unpacked := open_if_archive(store, path))[0] is not store:
        store, path = unpacked
        if run := recognise(store, path, options):
            return store, run
    # An archive of a run usually has the run's folder, or the path to it, at the top.
    while not store.on_disk and (only := _only_folder(store, path)):
        if run := recognise(store, path := only, options):
            return store, run
    if missing := nothing_there(store, path):
        file, _, session = path.rpartition("#")
        if file and (run := recognise(store, file, replace(options, session=session))):
            return store, run
        if not is_url(name) and name == os.path.basename(name) and (run := _session_called(name, options, gone)):
            return local_store(), run
        raise missing
    raise _not_one_run(name, store, path, options)


def _not_one_run(name: str, store: Store, path: str, options: ReadOptions) -> SuperviseError:
    listing, typed = store.list(path) or {}, shlex.quote(name)
    to_type = f"`supervise runs {typed}` lists them to choose from, and `supervise round {typed}` sums them up."
    if listing and (runs := runs_at_top(store, path, options)):
        files = listed(sorted({os.path.basename(run.path) for run in runs}), 3)
        return SuperviseError(
            f"{store.ref(path)} is a folder with {counted(len(runs), 'run')}, in {files}. "
            f"Name the file of one. {to_type}"
        )
    hint = f" If it holds many runs, {to_type}" if any(listing.values()) else ""
    return no_run_in(store, path, built_in_sources(), options, hint)


def _named(name: str, options: ReadOptions) -> tuple[Store, str, Run | None]:
    store, path = locate_file(name)
    return store, path, recognise(store, path, options)


def piped_run(options: ReadOptions) -> tuple[Store, str, Run | None]:
    """Standard input has no name, so where its content is not enough, each source may try the names that it knows."""
    from supervise.readers.stores.piped import FOLDER, standard_input

    store = standard_input()
    nameless = store.path
    if run := recognise(store, nameless, options):
        return store, nameless, run
    for source in sources_asked(options):
        for name in source.names_for(store, nameless):
            store.path = f"{FOLDER}/{name}"
            if run := source.recognise(store, store.path, options):
                return store, store.path, run
        store.path = nameless
    return store, nameless, None


def recognise(store: Store, path: str, options: ReadOptions) -> Run | None:
    def first_of(sources: Iterable[Source]) -> Run | None:
        for source in sources:
            with blaming(source.name, store.ref(path)):
                if run := source.recognise(store, path, options):
                    return run
        return None

    if options.reader:
        return first_of([source_named(options.reader)])
    run = first_of(map(built_in, BUILT_IN))
    return prefer_plugin(store, run, options)[0] if run else first_of(plugins())


def _only_folder(store: Store, path: str) -> str | None:
    names = [name for name, is_folder in (store.list(path) or {}).items() if is_folder and name != "patches"]
    return f"{path}/{names[0]}".lstrip("/") if len(names) == 1 else None


def _session_called(start: str, options: ReadOptions, gone: Gone) -> Run | None:
    if len(start) < SHORTEST_ID:
        return None
    runs = local_sessions(options)
    matches = {key: run for run in runs if (key := built_in(run.source).session_id(run)).startswith(start)}
    matches = {key: run for key, run in gone(runs).items() if key.startswith(start)} | matches
    # A copy under another id is no run of its own.
    matches = matches or {
        run.path: run for run in runs if any(os.path.basename(path).startswith(start) for path in run.members)
    }
    if len(matches) > 1 and start not in matches:
        raise SuperviseError(
            f"{start} begins more than one session's id: {listed(sorted(matches))}. Give more of the id."
        )
    return matches.get(start) or next(iter(matches.values()), None)


def paths_in_payload(data: bytes) -> list[str]:
    """What a hook's JSON asks to have reported."""
    payload = decode_or(as_utf8(data), dict[str, Any], {})
    for source in built_in_sources():
        if (paths := source.paths_in_hook(payload)) is not None:
            return paths
    raise SuperviseError("expected RUN, or a hook's JSON with a transcript_path or thread-id on standard input")
